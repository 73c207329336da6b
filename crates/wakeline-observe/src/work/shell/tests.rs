//! Effects are compared in a short written form, such as `Read a.rs, Test`.

mod checks;
mod exits;
mod files;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Effect, Exit, MAX_FOUND, read, read_words};

fn written(effects: &[Effect]) -> String {
    let each = effects.iter().map(|effect| match effect {
        Effect::File { op, path, .. } => format!("{op:?} {path}"),
        Effect::Check { kind, .. } => format!("{kind:?}"),
    });
    each.collect::<Vec<_>>().join(", ")
}

fn exits(command: &str) -> Vec<Exit> {
    read(command).iter().map(|(Effect::File { exit, .. } | Effect::Check { exit, .. })| *exit).collect()
}

#[track_caller]
fn assert_effects<'a>(cases: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let found = cases.into_iter().map(|(command, expected)| (command, expected, written(&read(command))));
    let wrong: Vec<_> = found.filter(|(_, expected, found)| expected != found).collect();
    assert!(wrong.is_empty(), "(command, expected, found): {wrong:#?}");
}

#[test]
fn only_commands_are_read_as_commands() {
    assert_effects([
        ("echo 'a; pytest' \"b && pytest\" c\\;pytest # ; pytest", ""),
        ("# it's a comment\ncargo \\\n  test 2>&1", "Test"),
        ("cargo build\r\ncargo test\r\n", "Build, Test"),
        ("python - <<'PY'\npytest\nit's\nPY\nmypy .", "TypeCheck"),
        ("cat <<-A <<B\n\tpytest\n\tA\npytest\nB\nmake", "Build"),
        ("git commit -m \"$(cat <<'EOF'\nDon't \"break :)\npytest\nEOF\n)\" && make", "Build"),
        ("echo $((1 << 2)) $'it\\'s; pytest' `a; pytest` ${x:-;pytest}\nmake", "Build"),
        ("tools=(pytest mypy); diff <(sort a) <(sort b); grep x <<< pytest.ini | wc", ""),
        ("for tsc in a b; do pytest; done; if make; then cat a; fi", "Test, Build, Read a"),
        ("case $1 in pytest) make;; esac", "Build"),
        ("bash <<'EOF'\ncargo test\nEOF", "Test"),
    ]);
}

#[test]
fn words_are_read_without_a_shell() {
    let effects = |words: &[&str]| written(&read_words(words.iter().map(|word| (*word).into()).collect()));
    assert_eq!(effects(&["/bin/bash", "-lc", "cd a && cat b && go test"]), "Read a/b, Test");
    assert_eq!(effects(&["echo", ";", "pytest"]), "");
    assert_eq!(effects(&["apply_patch", "*** Begin Patch\n*** Delete File: a\n*** End Patch"]), "Delete a");
    assert_eq!(effects(&[]), "");
}

#[test]
fn work_is_bounded() {
    assert_eq!(read(&"cat a b;".repeat(1000)).len(), MAX_FOUND);
    for piece in ["( ", "{ ", "\"$(", "env ", "cd a;", "a|", "<<a ", "bash <<a\n", "$(<<a\n"] {
        assert!(read(&piece.repeat(100_000)).is_empty(), "{piece}");
    }
    assert_eq!(exits(&format!("pytest {}; true", "a ".repeat(60_000))), [Exit::Hidden]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_read_without_panic(
        text in r#"((cat|cd|sh -c|npm|sed|cp|if|fi|make) |<<|\$\(|[-2 '"`\\(){}<>|&;#\n]|.){0,60}"#
    ) {
        prop_assert!(read(&text).len() <= MAX_FOUND);
    }
}
