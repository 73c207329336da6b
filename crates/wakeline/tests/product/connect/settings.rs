//! What happens to the user's files.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

const OWN: [(&str, &str, &str); 7] = [
    (
        "claude",
        CLAUDE,
        "{\n\t\"model\":   \"opus\",\n\t\"env\": {\n\t\t\"ANTHROPIC_API_KEY\": \"sk-own-secret\"\n\t}\n}\n",
    ),
    (
        "codex",
        CODEX,
        "# Mine\nmodel   = 'gpt-5.5' # fast\nfeatures.apps = false\n\n[tui]\ntheme = \"dark\"\n",
    ),
    ("codex", CODEX_HOOKS, "{\n  \"hooks\": {\n    \"Stop\": [\n      { \"hooks\": [] }\n    ]\n  }\n}\n"),
    ("gemini", ".gemini/settings.json", "// Mine\n{\n    \"ui\": { \"theme\": \"dark\" } /* é */\n}\n"),
    (
        "gemini",
        ".env",
        "# Mine\nexport GEMINI_API_KEY=\"sk-own-secret\"\nGEMINI_CLI_CUSTOM_HEADERS=a:sk-own-secret\n",
    ),
    ("opencode", ".config/opencode/opencode.json", "{}\n"),
    ("pi", ".pi/agent/models.json", "{}\n"),
];

fn mode(home: &Home, name: &str) -> u32 {
    home.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn each_file_keeps_its_lines_and_comes_back_byte_for_byte() {
    let gateway = Gateway::with(VENDORS);
    let savers: [fn(&str) -> String; 3] = [
        str::to_owned,
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.trim_end().into(),
    ];
    for save in savers {
        let home = Home::new();
        OWN.iter().for_each(|(_, name, own)| drop(home.write(name, save(own))));
        for agent in ["claude", "codex", "gemini", "opencode", "pi"] {
            let files =
                || OWN.iter().filter(|file| file.0 == agent).map(|file| (text(&home, file.1), save(file.2)));
            let shown = connect(&home, &[agent, "--server", &gateway.url()]);
            assert!(shown.contains("  + ") && !shown.contains("sk-own-secret"), "{shown}");
            for (now, own) in files() {
                let mut kept = now.lines().map(|line| line.replace(',', ""));
                assert!(own.lines().all(|line| kept.any(|same| same == line.replace(',', ""))), "{now}");
                assert_eq!(
                    now.matches("\r\n").count(),
                    if own.contains('\r') { now.matches('\n').count() } else { 0 }
                );
            }

            let first: Vec<_> = files().collect();
            assert!(connect(&home, &[agent]).starts_with("No setting needed changing."), "{agent}");
            assert_eq!(files().collect::<Vec<_>>(), first);
            connect(&home, &[agent, "--undo"]);
            files().for_each(|(now, own)| assert_eq!(now, own));
        }
        assert!(!String::from_utf8_lossy(&home.all_bytes("none")).contains(KEY));
    }
}

#[test]
fn undo_keeps_later_edits_and_leaves_no_key_among_them() {
    let (gateway, home) = (Gateway::with(VENDORS), Home::new());
    let base_url = "https://api.anthropic.com/";
    home.write(CLAUDE, json!({"env": {"ANTHROPIC_BASE_URL": base_url}}).to_string());
    connect(&home, &["claude", "--server", &gateway.url()]);
    let own_hook = json!({"hooks": [{"type": "command", "command": "say done"}]});
    edit(&home, CLAUDE, |settings| {
        settings["model"] = "opus".into();
        settings["env"]["ENABLE_TOOL_SEARCH"] = "auto".into();
        settings["env"]["ANTHROPIC_CUSTOM_HEADERS"] = format!("x-wakeline-key: {KEY}\nx-team: a, b").into();
        settings["hooks"]["Stop"].as_array_mut().unwrap().push(own_hook.clone());
    });
    let env = json!({"ANTHROPIC_BASE_URL": base_url, "ENABLE_TOOL_SEARCH": "auto", "ANTHROPIC_CUSTOM_HEADERS": "x-team: a, b"});
    for connects_again in [false, true] {
        let edited =
            [text(&home, CLAUDE), text(&home, ".local/share/wakeline/connections/claude/connection.json")];
        if connects_again {
            connect(&home, &["claude"]);
        }
        connect(&home, &["claude", "--undo"]);
        assert_eq!(
            settings(&home, CLAUDE),
            json!({"model": "opus", "env": env, "hooks": {"Stop": [own_hook]}})
        );
        home.write(CLAUDE, &edited[0]);
        home.write(".local/share/wakeline/connections/claude/connection.json", &edited[1]);
    }
}

#[test]
fn another_tools_hook_stays_whatever_its_path() {
    let home = Home::new();
    let own = json!({"hooks": [{"type": "command", "command": "/src/wakeline/bin/notify hook claude"}]});
    home.write(CLAUDE, json!({"hooks": {"Stop": [own]}}).to_string());
    connect(&home, &["claude"]);
    assert_eq!(settings(&home, CLAUDE)["hooks"]["Stop"][0], own);
    edit(&home, CLAUDE, |settings| settings["model"] = "opus".into());
    connect(&home, &["claude", "--undo"]);
    assert_eq!(settings(&home, CLAUDE), json!({"model": "opus", "hooks": {"Stop": [own]}}));
}

#[test]
fn settings_that_outlive_their_connection_are_taken_over_or_named() {
    const SCRIPT: &str = ".pi/agent/extensions/wakeline.js";
    let (gateway, home) = (Gateway::with(VENDORS), Home::new());
    let connect_both = || ["pi", "claude"].map(|agent| connect(&home, &[agent, "--server", &gateway.url()]));
    connect_both();
    let script = text(&home, SCRIPT);
    fs::remove_dir_all(home.path(".local/share/wakeline/connections")).unwrap();

    assert!(connect_both()[1].contains("has no record of"));
    assert!(script.contains(KEY) && text(&home, SCRIPT) == script);
    assert!(!connect(&home, &["pi", "--undo"]).contains("has no record of") && !home.path(SCRIPT).exists());
    for _ in 0..2 {
        assert!(connect(&home, &["claude", "--undo"]).contains("remove the base URL"));
    }
    assert_eq!(settings(&home, CLAUDE).get("hooks"), None);
}

#[test]
fn undo_moves_none_of_the_hooks_that_codex_trusts_by_their_place() {
    let (gateway, home) = (Gateway::with(VENDORS), Home::new());
    home.write(CODEX, "model_provider = \"openai\" # mine\n");
    connect(&home, &["codex", "--server", &gateway.url()]);
    let own = json!({"hooks": [{"type": "command", "command": "say done"}]});
    edit(&home, CODEX_HOOKS, |file| file["hooks"]["Stop"].as_array_mut().unwrap().push(own.clone()));
    let later = "\n[hooks.state.\"hooks.json:stop:1:0\"]\ntrusted_hash = \"mine\"\n";
    let edited =
        text(&home, CODEX).replace("name = \"OpenAI\"", "name = \"OpenAI\"\nrequest_max_retries = 9");
    home.write(CODEX, edited + later);

    connect(&home, &["codex", "--undo"]);
    assert_eq!(settings(&home, CODEX_HOOKS), json!({"hooks": {"Stop": [{"hooks": []}, own]}}));
    assert_eq!(text(&home, CODEX), format!("model_provider = \"openai\" # mine\n{later}"));
}

#[test]
fn only_a_file_that_gets_the_key_becomes_private_and_a_link_stays_a_link() {
    let (gateway, home) = (Gateway::with(VENDORS), Home::new());
    for name in [CODEX_HOOKS, "dotfiles/codex.toml"] {
        fs::set_permissions(home.write(name, ""), fs::Permissions::from_mode(0o644)).unwrap();
    }
    symlink(home.path("dotfiles/codex.toml"), home.path(CODEX)).unwrap();

    assert!(
        connect(&home, &["codex", "--server", &gateway.url()]).contains("is a link, and now holds your key")
    );
    assert!(home.path(CODEX).is_symlink() && text(&home, "dotfiles/codex.toml").contains(KEY));
    let saved = ".local/share/wakeline/connections/codex/connection.json";
    assert_eq!([CODEX, saved, CODEX_HOOKS].map(|name| mode(&home, name)), [0o600, 0o600, 0o644]);
}

#[test]
fn a_file_that_cannot_be_edited_is_named_and_nothing_changes() {
    for (agent, name, content, problem) in [
        ("claude", CLAUDE, "{\n\"env\": {\"K\": \"sk-secret\" ]", "line 2 is not valid JSON"),
        ("claude", CLAUDE, "{} // mine", "no comments"),
        ("claude", CLAUDE, "[]", "does not hold a JSON object"),
        ("claude", CLAUDE, r#"{"hooks": {"Stop": "sk-secret"}}"#, "`hooks.Stop` is not a list"),
        ("claude", CLAUDE, r#"{"hooks": 1}"#, "is of another type"),
        ("claude", CLAUDE, r#"{"hooks": {}, "hooks": {}}"#, "given twice"),
        ("codex", CODEX, "a = 1\nkey = sk-secret", "line 2 is not valid TOML"),
    ] {
        let home = Home::new();
        home.write(name, content);
        let Output { code, stderr, .. } = connect_with(&home, &[agent], &[]);
        assert!(
            code == 1 && stderr.contains(name) && stderr.contains(problem) && !stderr.contains("sk-"),
            "{stderr}"
        );
        assert_eq!(text(&home, name), content);
        assert!(!home.path(CODEX_HOOKS).exists() && !home.path(".local/share/wakeline/connections").exists());
    }
}

#[test]
fn with_no_server_only_hooks_are_added() {
    let home = Home::new();
    let env = json!({"ANTHROPIC_BASE_URL": "https://llm.example.com"});
    home.write(CLAUDE, json!({"env": env}).to_string());
    assert!(connect(&home, &["claude-code"]).contains("the local database as admin@localhost"));
    assert_eq!(settings(&home, CLAUDE)["env"], env);

    connect(&home, &["pi"]);
    assert!(text(&home, ".pi/agent/extensions/wakeline.js").contains("const ROUTES = [];"));
    connect(&home, &["pi", "--undo"]);
    assert!(!home.path(".pi/agent/extensions/wakeline.js").exists());
}

#[test]
fn telemetry_takes_the_place_of_the_gateway_but_not_of_another_collector() {
    let (gateway, home) = (Gateway::with(VENDORS), Home::new());
    connect(&home, &["claude", "--server", &format!("{}/admin/account", gateway.url())]);
    // As in a shell that the connected agent started.
    let inherited = settings(&home, CLAUDE)["env"].clone();
    let inherited: Vec<_> = inherited
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, value)| (&**name, value.as_str().unwrap()))
        .collect();
    assert!(connect_with(&home, &["claude"], &inherited).stdout.starts_with("No setting"));

    let elsewhere = [("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "https://otel.example.com")];
    assert!(connect_with(&home, &["claude", "--telemetry"], &elsewhere).stderr.contains("already exports"));
    assert!(connect(&home, &["claude", "--telemetry"]).contains("- env.ANTHROPIC_BASE_URL"));
    let env = &settings(&home, CLAUDE)["env"];
    assert_eq!(
        pick(env, "OTEL_EXPORTER_OTLP_ENDPOINT OTEL_EXPORTER_OTLP_HEADERS OTEL_LOG_USER_PROMPTS"),
        json!([format!("{}/otlp", gateway.url()), format!("x-wakeline-key={KEY}"), "0"])
    );
    assert!(!env.to_string().contains("ANTHROPIC"), "{env}");
    let refused = connect_with(&home, &["pi", "--telemetry", "--server", &gateway.url()], &[]);
    assert!(refused.code == 1 && refused.stderr.contains("only Claude Code, Codex and Gemini CLI"));
}

#[test]
fn printing_needs_no_server_and_writes_nothing() {
    let home = Home::new();
    home.write(CLAUDE, r#"{"env": {"MINE": "1"}}"#);
    let before = home.all_bytes("none");
    let printed = home.run(&["connect", "claude", "--print", "--server", "http://127.0.0.1:9"]).stdout;
    for part in [
        "==> {{HOME}}/.claude/settings.json <==",
        "x-wakeline-key: {{WAKELINE_KEY}}",
        "\"wakeline hook claude\"",
        ":9/p/anthropic",
    ] {
        assert!(printed.contains(part), "no {part} in {printed}");
    }
    assert!(!printed.contains("MINE") && home.all_bytes("none") == before);
}
