//! The manual is whole, its links lead somewhere, and its examples work.

mod commands;
mod configuration;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

struct Page {
    path: PathBuf,
    /// All but the fenced blocks.
    prose: String,
    /// Each fenced block's language and text.
    blocks: Vec<(String, String)>,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn docs() -> impl Iterator<Item = PathBuf> {
    let files = root().join("docs").read_dir().unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
}

fn pages() -> Vec<Page> {
    docs().chain(["README.md", "CHANGELOG.md"].map(PathBuf::from)).map(Page::read).collect()
}

/// The text of each fenced block in one of `languages`, on any page.
fn blocks(languages: &[&str]) -> Vec<String> {
    let all = pages().into_iter().flat_map(|page| page.blocks);
    all.filter(|(language, _)| languages.contains(&language.as_str())).map(|(_, text)| text).collect()
}

fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The first cell of each row of the tables in `text`.
fn first_cells(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.strip_prefix("| ")?.split(" |").next())
}

impl Page {
    fn read(path: impl AsRef<Path>) -> Self {
        let path = root().join(path);
        let text = fs::read_to_string(&path).unwrap();
        let parts = || text.split("\n```");
        let blocks = parts().skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
        let blocks = blocks.map(|(language, text)| (language.into(), text.into())).collect();
        Self { path, prose: parts().step_by(2).collect(), blocks }
    }

    /// Those within the repository, each as a file and an anchor.
    fn links(&self) -> impl Iterator<Item = (PathBuf, &str)> {
        let targets = self.prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        targets.filter(|target| !target.starts_with("https://")).map(|target| {
            match target.split_once('#').unwrap_or((target, "")) {
                ("", anchor) => (self.path.clone(), anchor),
                (file, anchor) => (self.path.with_file_name(file), anchor),
            }
        })
    }

    /// As GitHub makes them of headings.
    fn has_anchor(&self, anchor: &str) -> bool {
        self.prose.lines().filter(|line| line.starts_with('#')).any(|heading| {
            let mut words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
            words.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
            words == anchor
        })
    }
}

#[test]
fn every_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for page in pages() {
        let resolves = |file: &Path, anchor: &str| {
            file.exists() && (anchor.is_empty() || Page::read(file).has_anchor(anchor))
        };
        let dead = page.links().filter(|(file, anchor)| !resolves(file, anchor));
        broken.extend(
            dead.map(|(file, anchor)| format!("{}: {}#{anchor}", page.path.display(), file.display())),
        );
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md");
    let index = Page { prose: first_cells(&readme.prose).collect(), ..readme };
    assert_eq!(BTreeSet::from_iter(index.links().map(|(file, _)| file)), docs().collect());
}

/// Sends what `curl` would. `$ID` is the id in the answer before.
fn curl(gateway: &Gateway, line: &str, id: &str) -> Message {
    let line = line.replace("$ADMIN_TOKEN", ADMIN_TOKEN).replace("$WAKELINE_KEY", KEY).replace("$ID", id);
    let words = shlex::split(&line).unwrap();
    let after = |flag: &str| words.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1].as_str());
    let path = words.iter().find_map(|word| word.strip_prefix("http://127.0.0.1:8080")).unwrap();
    let (name, value) = after("-H").unwrap().split_once(": ").unwrap();
    let call = gateway.anonymous(after("-X").or(after("-d").map(|_| "POST")).unwrap_or("GET"), path);
    match after("-d") {
        Some(body) => call.header("content-type", "application/x-www-form-urlencoded").body(body),
        None => call,
    }
    .header(name, value)
    .send()
}

#[test]
fn the_examples_of_the_apis_run() {
    let governed =
        "ai_governance: { dashboard_enabled: true }\nteams: [{ id: payments, groups: [acme/payments] }]";
    let (gateway, mut id) = (Gateway::with(governed), String::new());
    let blocks = blocks(&["sh"]);
    let lines = Vec::from_iter(blocks.iter().flat_map(|block| block.split("curl ").skip(1)));
    assert!(lines.len() >= 5);
    for line in lines {
        let answer = curl(&gateway, line, &id);
        // GraphQL answers 200 whatever happens.
        let is_empty =
            line.contains("graphql") && (answer.text().contains("null") || answer.text().contains("errors"));
        assert!(answer.status() == 200 && !is_empty, "{line}: {}", answer.text());
        id = answer.json()["id"].as_str().unwrap_or_default().into();
    }
}
