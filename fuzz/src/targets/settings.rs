//! Agents' settings. Connecting twice is connecting once, and undoing it gives the file back, without the key.

use std::fs;

use wakeline_launch::{Agent, Receipt, Relay, Rewrite, Setup, Traffic, Wanted};

use crate::Target;
use crate::input::{Input, seed};

pub static TARGET: Target = Target {
    name: "settings",
    sources: &["launch/src"],
    seeds: || (0..FILES.len() * 3).map(|index| seed(&[index / 3, index % 3], [FILES[index / 3].2])).collect(),
    check,
    mebibytes: 32,
};

const KEY: &str = "wl_0123456789";
const HOOKS: &str = r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say 'done'"}]}]},
  "env":{"ANTHROPIC_BASE_URL":"https://a.test","ANTHROPIC_CUSTOM_HEADERS":"a: b","HTTPS_PROXY":"http://b.test"}}"#;

/// An agent, one of its files, and what that may hold.
const FILES: [(&str, &str, &str); 7] = [
    ("claude", ".claude/settings.json", HOOKS),
    ("codex", ".codex/hooks.json", HOOKS),
    (
        "codex",
        ".codex/config.toml",
        "# a\nmodel_provider = 'a'\notel = { b = 1 }\n[model_providers.a]\nbase_url = 'https://a.test'\n",
    ),
    (
        "gemini",
        ".gemini/settings.json",
        "{ // a\n\"security\":{\"auth\":{\"selectedType\":\"gateway\"}},\"telemetry\":{},}",
    ),
    (
        "gemini",
        ".gemini/.env",
        "export GEMINI_API_KEY='a' # b\r\nGEMINI_CLI_CUSTOM_HEADERS=\"a:b\"\nHTTP_PROXY: c",
    ),
    (
        "opencode",
        ".config/opencode/opencode.json",
        r#"{"provider":{"a":{"npm":"@ai-sdk/openai","options":{"baseURL":"https://a.test/{env:B}"},"models":{"b":{}}}}}"#,
    ),
    (
        "pi",
        ".pi/agent/models.json",
        r#"{"providers":{"a":{"baseUrl":"https://a.test","api":"anthropic-messages","models":[{"id":"b"}]}}}"#,
    ),
];

fn check(mut input: Input<'_>) {
    let ((agent, file, _), mode) = (input.pick(&FILES), input.pick(&[0, 1, 2]));
    let (agent, text) = (Agent::named(agent).unwrap(), String::from_utf8_lossy(input.rest()));
    // It would read a file outside the scratch folder, or take the user's own settings for Wakeline's.
    if text.contains("file:") || text.to_lowercase().contains("wakeline") || text.contains(KEY) {
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join(file);
    fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, &*text)).unwrap();
    let setup = Setup {
        cwd: home.path().into(),
        home: home.path().into(),
        root: home.path().into(),
        ..Setup::default()
    };
    if let Ok(survey) = (agent.survey)(&setup) {
        (survey.redirect)("http://127.0.0.1:1").unwrap();
    }

    let server = "http://127.0.0.1:1";
    let relay = |_: &_| Ok(Relay { url: server.into(), holds_key: true, is_vendor: true });
    let traffic = match mode {
        0 => Traffic::Gateway { server, key: KEY, relay: &relay },
        1 => Traffic::Telemetry { server, key: KEY },
        _ => Traffic::Untouched,
    };
    let wanted = Wanted { hook: ["wakeline", "hook", agent.name].map(String::from).into(), traffic };
    let Ok(first) = agent.connect(&setup, &wanted, &Receipt::default()) else { return };
    apply(&first.rewrites);
    let second = agent.connect(&setup, &wanted, &first.receipt).unwrap();
    second.rewrites.iter().for_each(|file| assert_eq!(file.new, file.old));
    for undone in second.receipt.undo().unwrap() {
        assert_eq!(undone.new.as_deref(), (undone.path == file).then_some(&*text));
    }

    // Once the user has touched the file, the changes are taken back one by one.
    fs::write(&file, fs::read_to_string(&file).unwrap() + "\n").unwrap();
    let mut undone = second.receipt.undo().unwrap().into_iter().filter_map(|file| file.new);
    assert!(undone.all(|text| !text.contains(KEY) && !text.contains("wakeline hook")));
}

fn apply(rewrites: &[Rewrite]) {
    for Rewrite { path, new, .. } in rewrites {
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(path, new.as_ref().unwrap()))
            .unwrap();
    }
}
