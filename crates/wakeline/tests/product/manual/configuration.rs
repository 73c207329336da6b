//! The manual against the configuration's own parser.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use wakeline::config::Config;

use super::{Page, blocks, code_spans, first_cells};
use crate::operations::tls::issue;
use crate::support::*;

/// Every key below `path`, with dots between its names. The parser lists a section's keys when it meets an unknown
/// one. `nest` puts a value at `path`.
fn keys_below(home: &Home, path: &str, nest: &dyn Fn(Value) -> Value) -> BTreeSet<String> {
    let shapes: [fn(Value) -> Value; 2] = [|section| section, |entry| json!([entry])];
    let mut keys = BTreeSet::new();
    for shape in shapes {
        let file = home.write("probe.yaml", nest(shape(json!({"?": 0}))).to_string());
        let fault = Config::load(&file).err().map(|fault| fault.to_string()).unwrap_or_default();
        for name in fault.split_once("unknown field `?`").into_iter().flat_map(|(_, known)| code_spans(known))
        {
            let below =
                keys_below(home, &format!("{path}{name}."), &|value| nest(shape(json!({name: value}))));
            keys.extend(below.is_empty().then(|| format!("{path}{name}")).into_iter().chain(below));
        }
    }
    keys
}

/// `a.{b, c}` stands for `a.b` and `a.c`.
fn expand(pattern: &str) -> Vec<String> {
    let Some((before, (choices, after))) =
        pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return vec![pattern.replace("[]", "")];
    };
    choices.split(", ").flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}

#[test]
fn it_lists_exactly_the_keys_that_the_parser_takes() {
    let (page, mut listed) = (Page::read("docs/configuration.md"), BTreeSet::new());
    for table in page.prose.split("\n\n").filter(|part| part.starts_with("| Key")) {
        let mut cells = first_cells(table);
        // The head may name what all its keys are under.
        let parent = cells
            .next()
            .into_iter()
            .flat_map(code_spans)
            .map(|parent| format!("{parent}."))
            .collect::<String>();
        listed.extend(cells.flat_map(code_spans).flat_map(|key| expand(&format!("{parent}{key}"))));
    }
    let taken = keys_below(&Home::new(), "", &|value| value);
    assert_eq!((&taken - &listed, &listed - &taken), Default::default(), "the missing, and the unknown");
}

#[test]
fn every_block_of_yaml_passes_the_check() {
    let (home, blocks) = (Home::new(), blocks(&["yaml"]));
    issue(&home, "site");
    for (from, to) in [("site.crt", "fullchain.pem"), ("site.key", "privkey.pem")] {
        std::fs::rename(home.path(from), home.path(to)).unwrap();
    }
    assert!(blocks.len() > 10);
    for yaml in blocks {
        let mut check = home.command(&["config", "check"]);
        check
            .env("WAKELINE_CONFIG", home.write("gateway.yaml", &yaml))
            .env("AWS_EC2_METADATA_DISABLED", "true");
        for secret in yaml.split([' ', ',', '\n', '[', ']']) {
            match secret.split_once('.') {
                Some(("env", "DATABASE_URL")) => {
                    _ = check.env("DATABASE_URL", "postgres://127.0.0.1:1/wakeline")
                }
                Some(("env", name)) if name.ends_with("URL") => _ = check.env(name, "http://127.0.0.1:1"),
                Some(("env", name)) => _ = check.env(name, secret),
                Some(("file", name)) => _ = home.write(name, secret),
                _ => {}
            }
        }
        let output = Output::of(check.spawn().unwrap());
        assert!(output.stdout.contains("is valid") && output.stderr.is_empty(), "{yaml}\n{output:?}");
    }
}
