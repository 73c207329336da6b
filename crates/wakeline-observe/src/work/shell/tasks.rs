//! Checks that a project names for itself: package scripts, targets, tasks and script files.

use wakeline_core::CheckKind::{self, Build, Lint, Test, TypeCheck};

use super::arguments::{Arguments, is_assignment, is_one_of, program_name};
use super::checks;
use super::wrappers::PACKAGE_MANAGER_OPTIONS;

const MAX_NAME_BYTES: usize = 128;

/// A task with one of these in its name works around a check, like `clean-build` or `test:setup`.
const CHORES: &str =
    "clean install setup generate gen seed deploy publish serve start prepare fixtures apply";
const NAMES: &[(&str, CheckKind)] = &[
    ("test tests spec specs unittest pytest jest vitest e2e coverage verify", Test),
    ("build compile assemble", Build),
    ("lint eslint clippy vet rubocop ktlint detekt checkstyle shellcheck", Lint),
    ("typecheck tsc mypy pyright", TypeCheck),
];

const MAKE_OPTIONS: &str = "-C -f -I -o -W --directory --file";
const MAVEN_OPTIONS: &str = "-D -P -T -f -s -pl -rf --projects --file --settings";
const GRADLE_OPTIONS: &str = "-D -P -p -x --tests --exclude-task --project-dir --console";
const XCODE_OPTIONS: &str = "-scheme -project -workspace -target -destination -configuration -sdk";
const RUNNER_OPTIONS: &str = "-f -d -t -C --justfile --working-directory --dir --taskfile --filter";

/// `None` when the program does not run tasks.
pub fn kinds(program: &str, words: &[&str]) -> Option<Vec<CheckKind>> {
    let operands = |valued| Arguments::new(words, valued).operands();
    let has = |options| Arguments::new(words, "").has(options);
    Some(match program {
        "npm" | "pnpm" | "yarn" | "bun" | "composer" => package_script(program, words).into_iter().collect(),
        "make" | "gmake" | "ninja" if has("-n -q -t --just-print") => Vec::new(),
        "make" | "gmake" | "ninja" => {
            // The numbers are values of `-j`, which may also stand alone.
            targets(
                operands(MAKE_OPTIONS).filter(|word| !is_assignment(word) && word.parse::<u32>().is_err()),
            )
        }
        "cmake" if has("--build") => targets(Arguments::new(words, "").value("--target -t").into_iter()),
        "xcodebuild" => targets(operands(XCODE_OPTIONS).filter(|word| !is_assignment(word))),
        "mvn" | "mvnw" => distinct(operands(MAVEN_OPTIONS).filter_map(|goal| match goal {
            "verify" if has("-DskipTests") => Some(Build),
            "package" | "install" | "test-compile" => Some(Build),
            _ => kind_of_task(goal, Test),
        })),
        "gradle" | "gradlew" => {
            // The parts before the last colon name a project.
            named(operands(GRADLE_OPTIONS).filter_map(|task| task.rsplit(':').next()))
        }
        "sbt" | "rake" | "task" | "turbo" | "ant" => named(operands(RUNNER_OPTIONS)),
        // The words after the task are its arguments.
        "just" | "mise" | "nx" | "lerna" | "poe" => named(
            operands(RUNNER_OPTIONS).filter(|word| !is_one_of(word, "run r") && !is_assignment(word)).take(1),
        ),
        _ => return None,
    })
}

/// Only the plainest file names count, since a script can do anything.
pub fn kind_of_script(path: &str) -> Option<CheckKind> {
    let name = program_name(path);
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    // This leaves out the shell's `test`, however it is spelled.
    let is_in_project = path.contains('/') && !path.ends_with("bin/test");
    match (stem, extension) {
        (_, "py") if stem.starts_with("test_") || stem.ends_with("_test") => Some(Test),
        ("runtests" | "run_tests" | "run-tests", "" | "sh" | "py") => Some(Test),
        ("test" | "build" | "lint" | "typecheck", "" | "sh") if is_in_project => kind_of_task(stem, Test),
        _ => None,
    }
}

fn package_script(manager: &str, words: &[&str]) -> Option<CheckKind> {
    let from_operand = |words| Arguments::new(words, PACKAGE_MANAGER_OPTIONS).split_at_operand();
    let (options, mut rest) = from_operand(words);
    // npm's `-w` names a workspace, while pnpm's takes no value.
    if manager == "npm" && options.words().last() == Some(&"-w") {
        rest = from_operand(rest.get(1..)?).1;
    }
    if let ["workspace", _, after @ ..] = rest {
        rest = after;
    }
    if let ["run" | "run-script", after @ ..] = rest {
        rest = from_operand(after).1;
    }
    match rest.split_first()? {
        (&"t", _) => Some(Test),
        // `bun build.ts` runs a file.
        (script, _) if script.contains(['.', '/']) => None,
        (script, rest) => checks::kind_of_program(script, rest).or_else(|| kind_of_task(script, Lint)),
    }
}

/// A build tool builds when it is given no target.
fn targets<'a>(names: impl Iterator<Item = &'a str>) -> Vec<CheckKind> {
    let mut names = names.map(|name| if name == "all" { "build" } else { name }).peekable();
    if names.peek().is_none() { vec![Build] } else { named(names) }
}

fn named<'a>(names: impl Iterator<Item = &'a str>) -> Vec<CheckKind> {
    distinct(names.filter_map(|name| kind_of_task(name, Test)))
}

fn distinct(kinds: impl Iterator<Item = CheckKind>) -> Vec<CheckKind> {
    let mut seen = Vec::new();
    for kind in kinds {
        if !seen.contains(&kind) {
            seen.push(kind);
        }
    }
    seen
}

/// A bare `check` runs the tests in make and Gradle, and static checks in a package: `check_means` says which.
fn kind_of_task(name: &str, check_means: CheckKind) -> Option<CheckKind> {
    if name.len() > MAX_NAME_BYTES {
        return None;
    }
    let words = words_of(name);
    let has = |names| words.split(' ').any(|word| is_one_of(word, names));
    let first_named = words
        .split(' ')
        .find_map(|word| NAMES.iter().find(|(names, _)| is_one_of(word, names)).map(|(_, kind)| *kind));
    match first_named {
        _ if has(CHORES) => None,
        _ if has("type types") && has("check test lint") => Some(TypeCheck),
        _ if has("format fmt prettier spotless") && has("check") => Some(Lint),
        None if is_one_of(name, "check check-all check:all") => Some(check_means),
        kind => kind,
    }
}

/// `test debug unit` for `testDebugUnit` or `test:debug-unit`.
fn words_of(name: &str) -> String {
    let mut words = String::new();
    let mut after_lowercase = false;
    for letter in name.chars() {
        if after_lowercase && letter.is_ascii_uppercase() {
            words.push(' ');
        }
        words.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        after_lowercase = letter.is_ascii_lowercase();
    }
    words
}
