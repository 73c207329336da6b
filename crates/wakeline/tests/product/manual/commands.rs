//! The manual against the command line's own definition.

use std::collections::{BTreeMap, BTreeSet};

use clap::Command;
use clap::error::ErrorKind;

use super::{Page, blocks, code_spans, first_cells, pages};

const SESSION: &str = "01a56b3e-7c00-7d2e-9a41-5f0c8e6b2d17";
/// What stands in for the placeholders whose form is checked.
const PLACEHOLDERS: [(&str, &str); 4] = [
    ("AGENT", "claude"),
    ("URL", "https://wakeline.example.com"),
    ("SESSION...", SESSION),
    ("DATE", "2027-01-31"),
];

/// The options of `command` and of each below it, by the words that call it.
fn add_options(command: &Command, path: &str, all: &mut BTreeMap<String, BTreeSet<String>>) {
    let options = command.get_arguments().filter_map(|option| Some(format!("--{}", option.get_long()?)));
    if !command.is_subcommand_required_set() || path.is_empty() {
        all.insert(path.trim().into(), options.collect());
    }
    command
        .get_subcommands()
        .for_each(|below| add_options(below, &format!("{path} {}", below.get_name()), all));
}

#[test]
fn it_lists_exactly_the_commands_and_their_options() {
    let (page, mut defined) = (Page::read("docs/commands.md"), BTreeMap::new());
    add_options(&wakeline::cli::command(), "", &mut defined);
    let mut listed = BTreeMap::<_, BTreeSet<_>>::new();
    for synopsis in first_cells(&page.prose).flat_map(code_spans) {
        let path =
            synopsis.split(' ').take_while(|word| word.starts_with(|first: char| first.is_lowercase()));
        let options =
            synopsis.split([' ', '[', ']', '(', ')']).filter(|word| word.starts_with("--") && *word != "--");
        listed.entry(Vec::from_iter(path).join(" ")).or_default().extend(options.map(String::from));
    }
    assert_eq!(listed, defined);
}

/// The words of the call of `wakeline` in a line of shell, if it has one.
fn call_in(line: &str) -> Option<Vec<String>> {
    let mut words = shlex::split(line.trim_start_matches("$ "))?;
    // As a user's or a container's name, it comes just before.
    let is_program = |at: usize| {
        words[at] == "wakeline"
            && (words[..at].iter().all(|word| word.contains('=')) || words[at - 1] == "wakeline")
    };
    let words = words.split_off((0..words.len()).find(|at| is_program(*at))?);
    let filled =
        |word: String| PLACEHOLDERS.iter().find(|pair| pair.0 == word).map_or(word, |pair| pair.1.into());
    Some(words.into_iter().take_while(|word| !["|", "<", ">"].contains(&word.as_str())).map(filled).collect())
}

#[test]
fn every_call_in_it_parses() {
    let (blocks, pages, command) = (blocks(&["sh", ""]), pages(), wakeline::cli::command());
    let lines = blocks.iter().flat_map(|block| block.lines()).map(|line| (line, false));
    let mentions = pages.iter().flat_map(|page| code_spans(&page.prose)).map(|span| (span, true));
    let calls = Vec::from_iter(
        lines.chain(mentions).filter_map(|(text, is_mention)| Some((call_in(text)?, is_mention))),
    );
    assert!(calls.len() > 50, "{calls:?}");
    let faults = calls.iter().filter_map(|(words, is_mention)| {
        let error = command.clone().try_get_matches_from(words).err()?;
        let is_fine = match error.kind() {
            ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => true,
            // A sentence may name a command, and leave out what it needs.
            ErrorKind::MissingRequiredArgument | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
                *is_mention
            }
            _ => false,
        };
        (!is_fine).then(|| format!("{}\n{error}", words.join(" ")))
    });
    assert_eq!(faults.collect::<String>(), "");
}
