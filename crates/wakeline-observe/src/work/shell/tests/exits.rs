use super::Exit::{self, Hidden, Own, SharedInChain};
use super::exits;

#[track_caller]
fn assert_exits(expected: &[Exit], commands: &[&str]) {
    for command in commands {
        assert_eq!(exits(command), expected, "{command}");
    }
}

#[test]
fn the_only_command_that_can_fail_owns_the_exit() {
    assert_exits(
        &[Own],
        &[
            "pytest > log 2>&1;\n# done\n",
            "cd a && export A=1 && source env && pytest && echo ok",
            "git pull; pytest",
            "yes | pytest",
            "(cd a &&\n pytest)",
            "set -o pipefail; pytest | tail",
            "set -euo pipefail\ncd a && pytest | tail\necho ok",
            "bash -eo pipefail -c 'pytest | tail; echo ok'",
        ],
    );
}

#[test]
fn a_chain_shares_its_exit() {
    assert_exits(&[SharedInChain], &["git pull && pytest", "pytest && git push", "a || b && pytest"]);
    assert_exits(&[SharedInChain; 2], &["make && pytest", "set -e; make; pytest", "make lint test"]);
}

#[test]
fn what_follows_can_hide_the_exit() {
    assert_exits(
        &[Hidden],
        &[
            "pytest 2>&1 | tail -5",
            "pytest || true",
            "pytest && echo ok || echo failed",
            "pytest; echo $?",
            "pytest\ngit status",
            "pytest &",
            "{ pytest; } | tail",
            "bash -c pytest | tail",
            "set -e; pytest | tail",
            "set -e; set +e; pytest; echo",
            "set -e; pytest && echo ok; echo done",
            "(set -o pipefail); pytest | tail",
            "set -o pipefail; bash -c 'pytest | tail'",
        ],
    );
    assert_exits(&[Hidden, Own], &["make; pytest"]);
}

#[test]
fn a_command_that_is_negated_or_may_not_run_has_no_exit() {
    assert_exits(&[Hidden], &["! pytest", "a || pytest", "set -e; if pytest; then a; fi", "f() { pytest; }"]);
}
