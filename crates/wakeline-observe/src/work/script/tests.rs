use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{MAX_FOUND, calls};

fn names(script: &str) -> Vec<String> {
    calls(script).into_iter().map(|call| call.name).collect()
}

fn argument(script: &str) -> Option<Value> {
    calls(script).pop().unwrap().argument
}

#[test]
fn calls_are_found_in_source_order() {
    let script = r#"
        // @exec: {"yield_time_ms": 1000}
        const r = await tools.exec_command({cmd: "cargo test", workdir: '/x'}); text(r.output)
        const [a, b] = await Promise.all([tools.mcp__issue_tracker__get_issue({key: "A"}), tools["my-tool"]()]);
        text(`got ${(await tools.inner({a: `${1}`})).output} tools.no()`); f(...tools
            .spread())
    "#;
    assert_eq!(
        names(script),
        ["exec_command", "mcp__issue_tracker__get_issue", "my-tool", "inner", "spread"]
    );
    assert_eq!(calls(script)[0].argument, Some(json!({"cmd": "cargo test", "workdir": "/x"})));
}

#[test]
fn a_mention_is_not_a_call() {
    for script in [
        r#"text("tools.a(\" tools.b(")"#,
        "text('tools.a()'); text(`\\` tools.b() \\${tools.c()}`)",
        "// tools.a()\n/* tools.b()\n */",
        r"x.match(/[/']tools.a(\/)/)",
        "config.tools.a(); mytools.b(); tools.c; tools[name]()",
        "n = i++ / 2; m = (a) / b",
    ] {
        assert_eq!(names(&format!("{script}; tools.real()")), ["real"], "{script}");
    }
}

#[test]
fn literals_are_read() {
    for (source, expected) in [
        (r#""a\n\t\"\\\x41\u00e9\u{1F600}\ud83d\ude00\q""#, json!("a\n\t\"\\Aé😀😀q")),
        ("'a\\\nb'", json!("ab")),
        ("`a\n\\`$b`", json!("a\n`$b")),
        (r"String.raw`a\n`", json!(r"a\n")),
        ("[1, -2.5, 10_000, true, false, null,]", json!([1, -2.5, 10000, true, false, null])),
        (r#"{a: {"b-c": ['d']}, /* why */ 'e': 1,}, 2"#, json!({"a": {"b-c": ["d"]}, "e": 1})),
        (r#"["a", 'b'].join("\n") + "c" + ` d `.trim()"#, json!("a\nbcd")),
    ] {
        assert_eq!(argument(&format!("tools.t({source})")), Some(expected), "{source}");
    }
}

#[test]
fn anything_computed_is_not_a_literal() {
    for source in
        ["", "x", "`a${b}`", "'a' + b", "'a'.repeat(2)", "['a', b]", "1 + 2", "true ? 'a' : 'b'", "{a: 1"]
    {
        assert_eq!(argument(&format!("tools.t({source})")), None, "{source}");
    }
}

#[test]
fn a_member_that_is_not_a_literal_is_left_out() {
    let script = "tools.t({a: f(1, {b: 2}), ...rest, [k]: 1, c: `${x, y}`, m() { return 1 }, z, cmd: 'ls'})";
    assert_eq!(argument(script), Some(json!({"cmd": "ls"})));
}

#[test]
fn names_bound_earlier_resolve() {
    let script = "const base = 'cargo'\nlet cmd = base + ' test'; var workdir = '/x'\nawait tools.t({cmd, dir: workdir})";
    assert_eq!(argument(script), Some(json!({"cmd": "cargo test", "dir": "/x"})));
    assert_eq!(argument("const l = ['a', 'b']; const p = l.join('\\n'); tools.t(p)"), Some(json!("a\nb")));
}

#[test]
fn a_name_that_may_have_changed_does_not_resolve() {
    for change in
        ["c = f()", "c += 'x'", "const c = f()", "for (const c of all)", "c.push('x')", "all.map(c =>"]
    {
        assert_eq!(argument(&format!("let c = 'a'; {change} tools.t(c)")), None, "{change}");
    }
}

#[test]
fn work_is_bounded() {
    assert_eq!(calls(&"tools.t();".repeat(1000)).len(), MAX_FOUND);
    for growth in ["a + a", "[a, a]", "[a]", "{a}"] {
        let script = format!("var a = 'xx'; {} tools.t(a)", format!("var a = {growth};").repeat(5000));
        assert!(argument(&script).is_none_or(|value| value.to_string().len() < 1000), "{growth}");
    }
    for piece in ["[", "{a:", "`${", "const a = {b: (", "/[", "'\\u{"] {
        assert_eq!(argument(&format!("tools.t({}", piece.repeat(100_000))), None, "{piece}");
    }
}

#[test]
fn a_patch_of_megabytes_resolves() {
    let patch = "+line\\n".repeat(400_000);
    let value = argument(&format!("const patch = \"{patch}\"; await tools.apply_patch(patch)")).unwrap();
    assert_eq!(value.as_str().unwrap().len(), 2_400_000);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_read_without_panic(text in r#"(tools\.t\(|const a = |\$\{|\\u|[-+a1'"`/*\\\[\]{}(),:.\n]|.){0,60}"#) {
        prop_assert!(calls(&text).len() <= MAX_FOUND);
    }
}

#[test]
fn a_call_after_a_branch_may_not_have_run() {
    let conditional = |script| calls(script).iter().map(|call| call.is_conditional).collect::<Vec<_>>();
    assert_eq!(
        conditional("r = await tools.a(); if (r.code) await tools.b(); tools.c()"),
        [false, true, true]
    );
    assert_eq!(conditional("r?.ok && await tools.a(); r?.x; tools.b()"), [true, false]);
}
