//! Which files the usual text tools read, search and write.

use std::borrow::Cow;

use wakeline_core::FileOp::{self, Create, Delete, Edit, Read, Search};

use super::MAX_FOUND;
use super::arguments::{Arguments, is_assignment, is_one_of};
use super::syntax::Command;

/// Their redirected output is a file being written. Any other program's is a log. The empty name is a bare
/// `> file`.
const WRITERS: &[&str] = &["cat", "echo", "printf", "sed", "awk", "jq", ""];

/// Programs that do one thing to every operand, with their options that take a value.
const PLAIN: &[(&str, FileOp, &str)] = &[
    ("cat less more wc", Read, ""),
    ("head tail", Read, "-n -c --lines --bytes"),
    ("nl", Read, "-b -w -s -v -i -n"),
    ("bat batcat", Read, "-r -l -H --line-range --language --style --paging --color"),
    ("touch", Create, "-d -t -r"),
    ("rm unlink", Delete, ""),
];

const GREP_OPTIONS: &str = "-e -f -A -B -C -m -d --regexp --file --include --exclude --exclude-dir --context \
    --after-context --before-context --max-count";
const RG_OPTIONS: &str = "-e -f -A -B -C -m -g -t -T -r -j -M -d -E --regexp --file --glob --iglob --type \
    --type-not --replace --context --after-context --before-context --max-count --max-depth --max-columns \
    --max-filesize --color --sort";
const FD_OPTIONS: &str = "-e -t -d -E -S --extension --type --max-depth --exclude --size --changed-within";
const SED_OPTIONS: &str = "-e -f -l --expression --file";

type Touched<'a> = Vec<(FileOp, Cow<'a, str>)>;

/// Paths are as written, and may still hold variables or globs.
pub fn touched<'a>(
    program: &str,
    words: &'a [&'a str],
    command: &'a Command<'_>,
    piped: bool,
) -> Touched<'a> {
    if matches!(words, ["--help" | "--version"]) {
        return Vec::new();
    }
    let redirected = command.input.as_deref();
    let is_filter = piped || command.heredoc.is_some();
    // What a search looks through when it is given no path.
    let unnamed = redirected.or((!is_filter).then_some("."));
    let with = |valued| Arguments::new(words, valued);
    let mut touched = match program {
        "grep" | "egrep" | "fgrep" => each(Search, after_pattern(with(GREP_OPTIONS)), unnamed),
        "rg" if with("").has("--files") => each(Search, with(RG_OPTIONS).operands(), Some(".")),
        "rg" => each(Search, after_pattern(with(RG_OPTIONS)), unnamed),
        "find" => each(Search, find_roots(words), Some(".")),
        "fd" | "fdfind" => {
            let own =
                words.split(|word| is_one_of(word, "-x -X --exec --exec-batch")).next().unwrap_or(words);
            each(Search, Arguments::new(own, FD_OPTIONS).operands().skip(1), Some("."))
        }
        "ls" => each(Search, with("-I --ignore").operands(), Some(".")),
        "tree" => each(Search, with("-L -I -P -o --filelimit").operands(), Some(".")),
        "git" => git(with("-C -c")),
        "sed" | "gsed" => sed(with(SED_OPTIONS), redirected),
        "perl" if with("-e -E -M -I").has_letter('i') => each(Edit, perl_files(with("-e -E -M -I")), None),
        "awk" => {
            let files = after_pattern(with("-F -v -f")).filter(|word| !is_assignment(word));
            each(Read, files, redirected)
        }
        "tee" => {
            let appends = with("").has_letter('a') || with("").has("--append");
            each(if appends { Edit } else { Create }, with("").operands(), None)
        }
        "cp" | "mv" => copies(with("-t --target-directory")),
        _ => match PLAIN.iter().find(|(programs, ..)| is_one_of(program, programs)) {
            Some(&(_, op, valued)) => {
                // The `+5` of `less +5` is a line.
                let files = with(valued).operands().filter(|word| !word.starts_with('+'));
                each(op, files, redirected.filter(|_| op == Read))
            }
            None => Vec::new(),
        },
    };
    if WRITERS.contains(&program) {
        let outputs = command.outputs.iter();
        touched.extend(
            outputs.map(|output| (if output.appends { Edit } else { Create }, (&*output.path).into())),
        );
    }
    touched
}

/// Whether it is a patch or a formatter, which changes files that the command line need not name.
pub fn rewrites_files(program: &str, words: &[&str]) -> bool {
    let has = |options: &str| words.iter().any(|word| is_one_of(word, options));
    let rewrites = match (program, words.first().copied()) {
        ("patch" | "black" | "isort" | "rustfmt", _)
        | ("git", Some("apply"))
        | ("cargo" | "go" | "deno", Some("fmt"))
        | ("ruff", Some("format")) => true,
        ("prettier" | "gofmt" | "biome", _) => has("-w --write"),
        ("eslint" | "ruff" | "cargo", _) => has("--fix"),
        _ => false,
    };
    rewrites && !has("--check --check-only --diff --dry-run --stat --help --version")
}

fn each<'a>(op: FileOp, paths: impl Iterator<Item = &'a str>, otherwise: Option<&'a str>) -> Touched<'a> {
    let mut paths = paths.peekable();
    let otherwise = otherwise.filter(|_| paths.peek().is_none());
    paths.chain(otherwise).map(|path| (op, path.into())).collect()
}

/// The first operand is a pattern or a script, unless an option gave one.
fn after_pattern(arguments: Arguments<'_>) -> impl Iterator<Item = &str> {
    let given = arguments.has_letter('e')
        || arguments.has_letter('f')
        || arguments.has("--regexp --expression --file");
    arguments.operands().skip(usize::from(!given))
}

fn find_roots<'a>(words: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let roots = words.iter().copied().skip_while(|word| is_one_of(word, "-H -L -P"));
    roots.take_while(|word| !word.starts_with(['-', '(', '!']))
}

fn sed<'a>(arguments: Arguments<'a>, redirected: Option<&'a str>) -> Touched<'a> {
    let in_place = arguments.has_letter('i') || arguments.has("--in-place");
    let given = arguments.has(SED_OPTIONS) || (!in_place && arguments.has_letter('e'));
    // BSD's `-i ''` takes an empty suffix as a word.
    let files = arguments.operands().filter(|word| !word.is_empty()).skip(usize::from(!given));
    each(if in_place { Edit } else { Read }, files, redirected)
}

fn perl_files(arguments: Arguments<'_>) -> impl Iterator<Item = &str> {
    let has_code = arguments.has_letter('e') || arguments.has_letter('E');
    arguments.operands().skip(usize::from(!has_code))
}

fn git(arguments: Arguments<'_>) -> Touched<'_> {
    let (options, rest) = arguments.split_at_operand();
    let touched = match rest {
        ["grep", words @ ..] => match words.iter().position(|word| *word == "--") {
            // What comes before `--` may be a revision.
            Some(at) => each(Search, words.iter().copied().skip(at + 1), Some(".")),
            None => each(Search, after_pattern(Arguments::new(words, GREP_OPTIONS)), Some(".")),
        },
        ["ls-files", words @ ..] => each(Search, Arguments::new(words, "-x").operands(), Some(".")),
        ["rm", words @ ..] if !words.contains(&"--cached") => {
            each(Delete, Arguments::new(words, "").operands(), None)
        }
        ["mv", words @ ..] => copies(Arguments::new(words, "")),
        _ => Vec::new(),
    };
    let Some(directory) = options.value("-C") else { return touched };
    let moved = touched.into_iter().filter_map(|(op, path)| match path.as_ref() {
        "." => Some((op, directory.into())),
        _ if path.starts_with('/') => Some((op, path)),
        _ => Some((op, inside(directory, &path)?)),
    });
    moved.take(MAX_FOUND).collect()
}

fn copies(arguments: Arguments<'_>) -> Touched<'_> {
    let mut sources: Vec<&str> = arguments.operands().collect();
    let named_directory = arguments.value("-t --target-directory");
    let Some(target) = named_directory.or_else(|| sources.pop()).filter(|_| !sources.is_empty()) else {
        return Vec::new();
    };
    let is_directory =
        named_directory.is_some() || sources.len() > 1 || target.ends_with('/') || is_one_of(target, ". ..");
    if !is_directory {
        return vec![(Create, target.into())];
    }
    let names = sources.into_iter().filter_map(|source| source.trim_end_matches('/').rsplit('/').next());
    names.filter_map(|name| Some((Create, inside(target, name)?))).take(MAX_FOUND).collect()
}

/// The directory is copied for every name, so its length is bounded.
fn inside(directory: &str, name: &str) -> Option<Cow<'static, str>> {
    const MAX_DIRECTORY_BYTES: usize = 512;
    (directory.len() <= MAX_DIRECTORY_BYTES)
        .then(|| format!("{}/{name}", directory.trim_end_matches('/')).into())
}
