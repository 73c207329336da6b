//! Shell commands, patches, scripts, and the signs in prompts and results. No word of a command or a patch is kept.

use serde_json::{Value, json};
use wakeline_core::{BlockKind, ConversationId, Record, Request};
use wakeline_observe::{Interpreter, Json};

use crate::facts::{self, CALLER, NOW};
use crate::input::{Input, seed};
use crate::{Target, samples};

pub static TARGET: Target = Target {
    name: "work",
    sources: &["observe/src/work", "observe/src/agent", "observe/src/findings.rs"],
    seeds,
    check: |mut input| input.pick(&[command as fn(Input<'_>), words, patch, script, signs])(input),
    mebibytes: 32,
};

const AGENTS: [&str; 5] = ["claude-code", "codex", "gemini-cli", "opencode", "pi"];

fn seeds() -> Vec<Vec<u8>> {
    let commands =
        samples::literals(&["observe/src/work/shell/tests"]).into_iter().filter(|text| text.contains(' '));
    let patch = "*** Begin Patch\n*** Update File: a.py\n*** Move to: C:\\b.py\n@@\n-a\n+b\n*** Add File: c\n*** End Patch";
    let script = r#"const p = ["*** Add File: a", '+\u{e9}\x41'].join("\n"); await tools.apply_patch(p + `\n`); // a
        if (/[/]/.test(`${p}`)) text(await tools.exec_command({cmd: String.raw`cat a`.trim(), n: -1_0, ...p}));"#;
    let own = [
        seed(&[0], [format!("git commit -m \"$(cat <<'E'\na\nE\n)\"; apply_patch <<E\n{patch}\nE")]),
        seed(&[1], ["bash", "-lc", "cd a && cat b | tail"]),
        seed(&[2], [patch]),
        seed(&[3], [script]),
    ];
    let mut texts = std::collections::BTreeSet::new();
    for run in samples::runs("captures") {
        let last = samples::items(&run["exchanges"]).iter().max_by_key(|it| samples::text(&it["body"]).len());
        long_texts(&serde_json::from_str(samples::text(&last.unwrap()["body"])).unwrap(), &mut texts);
    }
    let signs = texts.into_iter().map(|text| seed(&[4], [text]));
    commands.map(|command| seed(&[0], [command])).chain(own).chain(signs).collect()
}

fn long_texts(value: &Value, texts: &mut impl Extend<String>) {
    match value {
        Value::String(text) => texts.extend((60..4000).contains(&text.len()).then(|| text.clone())),
        Value::Array(items) => items.iter().for_each(|item| long_texts(item, texts)),
        Value::Object(members) => members.values().for_each(|member| long_texts(member, texts)),
        _ => {}
    }
}

fn command(input: Input<'_>) {
    assert_nameless(&call("shell", &json!({"command": String::from_utf8_lossy(input.rest())})));
}

fn words(input: Input<'_>) {
    let words: Vec<_> = input.parts().map(String::from_utf8_lossy).collect();
    assert_nameless(&call("shell", &json!({"command": words, "workdir": words[0]})));
}

fn patch(input: Input<'_>) {
    assert_nameless(&call("apply_patch", &String::from_utf8_lossy(input.rest()).into()));
}

/// It names the tools that it calls.
fn script(input: Input<'_>) {
    facts::assert_sound(&[call("exec", &String::from_utf8_lossy(input.rest()).into())]);
}

fn call(tool: &str, arguments: &Value) -> Record {
    let mut prompt = Interpreter::new("codex", &CALLER);
    prompt.enter("/project");
    prompt.skill_at("skill", "skills/skill");
    let mut facts = Box::new((Request::default(), prompt.log()));
    prompt.call("id", tool, Json::new(arguments.to_string().as_bytes()), &mut facts);
    Record::Request(facts)
}

/// It is one call, of which only the tool and the skill have a name.
fn assert_nameless(record: &Record) {
    let shown = format!("{record:?}");
    let mut names = shown.split('"').skip(1).step_by(2);
    assert!(names.all(|name| ["", "shell", "apply_patch", "skill"].contains(&name)), "{shown}");
    assert!(matches!(record, Record::Request(facts) if facts.1.calls.as_ref().unwrap().len() == 1));
}

fn signs(input: Input<'_>) {
    let text = String::from_utf8_lossy(input.rest());
    let quoted = json!(text).to_string();
    let heard = |agent| {
        let mut prompt = Interpreter::new(agent, &CALLER);
        [BlockKind::System, BlockKind::User].into_iter().for_each(|kind| prompt.text(kind, &text));
        prompt.result("id", vec![Json::new(quoted.as_bytes())], None);
        wakeline_core::Block { notes: prompt.take().notes, ..Default::default() }
    };
    let (conversation, blocks) = (ConversationId::default(), AGENTS.map(heard).into());
    facts::assert_sound(&[Record::Blocks { owner: CALLER.owner, conversation, seen_at: NOW, blocks }]);
}
