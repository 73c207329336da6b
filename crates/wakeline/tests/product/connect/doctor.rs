//! Each fault is found, and the fix that is given mends it.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn connecting_again_mends_what_the_doctor_says_it_does() {
    let gateway = Gateway::with(VENDORS);
    const SAVED: &str = ".local/share/wakeline/connections/claude/connection.json";
    type Harm = fn(&Home);
    let cases: [(&str, Harm, &str); 7] = [
        (
            "claude",
            |home| edit(home, CLAUDE, |file| file["hooks"]["Stop"] = json!([])),
            "has changed hooks.Stop",
        ),
        ("claude", |home| edit(home, CLAUDE, |file| file["env"] = json!({})), "env.ANTHROPIC_BASE_URL"),
        (
            "claude",
            |home| edit(home, SAVED, |file| file["program"] = "/gone/wakeline".into()),
            "does not start",
        ),
        (
            "claude",
            |home| edit(home, SAVED, |file| file["target"]["server"]["key"] = "wl_old".into()),
            "no longer accepts",
        ),
        (
            "codex",
            |home| fs::set_permissions(home.path(CODEX), fs::Permissions::from_mode(0o644)).unwrap(),
            "other users can read",
        ),
        (
            "codex",
            |home| {
                edit(home, CODEX_HOOKS, |file| {
                    file["hooks"]["Stop"].as_array_mut().unwrap().insert(0, json!({"hooks": []}))
                })
            },
            "not trusted: Stop",
        ),
        ("pi", |home| fs::remove_file(home.path(".pi/agent/extensions/wakeline.js")).unwrap(), "the script"),
    ];
    for (agent, harm, problem) in cases {
        let home = Home::new();
        connect(&home, &[agent, "--server", &gateway.url()]);
        harm(&home);
        let Output { code, stdout, .. } = home.run(&["doctor"]);
        assert!(code == 1 && stdout.contains(problem) && !stdout.contains(KEY), "{stdout}");
        assert!(stdout.contains(&format!("Fix: Run `wakeline connect {agent}`.")), "{stdout}");

        connect(&home, &[agent]);
        let mended = home.run(&["doctor", agent]);
        assert_eq!(mended.code, 0, "{mended:?}");
    }
}

#[test]
fn it_finds_that_the_machine_is_revoked() {
    let (gateway, home) = (Gateway::with(VENDORS), Home::new());
    connect(&home, &["claude", "--server", &gateway.url()]);
    clone(&home, "work", "https://git.example.com/acme/calc.git");
    fire(&home, hook_input(&home, "SessionStart", "s1", "work"));
    let doctor = || Output::of(home.command(&["doctor"]).current_dir(home.path("work")).spawn().unwrap());
    assert_eq!((doctor().code, gateway.sessions().len()), (0, 1));

    let admin = |method, path: &str| {
        let call = gateway.anonymous(method, &format!("/api/v1/admin/identities{path}"));
        call.header("authorization", &format!("Bearer {ADMIN_TOKEN}")).send().json()
    };
    let id = admin("GET", "")["items"][0]["id"].as_str().unwrap().to_owned();
    admin("POST", &format!("/{id}/revoke"));
    assert!(doctor().stdout.contains("FAULT  its identity on this machine"));
    admin("DELETE", &format!("/{id}"));
    assert_eq!(doctor().code, 0);
}

#[test]
fn it_finds_what_a_folder_does_to_a_sound_setup() {
    let (gateway, home) = (Gateway::with(VENDORS), Home::new());
    assert!(home.run(&["doctor"]).code == 1);
    home.write(".gemini/.env", "GEMINI_API_KEY=own");
    for agent in ["claude", "gemini"] {
        connect(&home, &[agent, "--server", &gateway.url()]);
    }
    clone(&home, "work", "https://git.example.com/ada/diary.git");
    let finds = |agent, code, text: &str| {
        let output =
            Output::of(home.command(&["doctor", agent]).current_dir(home.path("work")).spawn().unwrap());
        assert!(output.code == code && output.stdout.contains(text), "{output:?}");
    };

    finds("claude", 0, "ada/diary is under none of the teams' groups");
    home.write("work/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    finds("claude", 1, "`disableAllHooks`");
    home.write(
        ".claude.json",
        json!({"projects": {home.path("work").to_str().unwrap(): {"hasTrustDialogAccepted": true}}})
            .to_string(),
    );
    home.write("work/.claude/settings.json", r#"{"env": {"ANTHROPIC_BASE_URL": "https://llm.example.com"}}"#);
    finds("claude", 1, "to another base URL");

    finds("gemini", 1, "does not trust this folder");
    home.write(
        ".gemini/trustedFolders.json",
        json!({home.path("work").to_str().unwrap(): "TRUST_FOLDER"}).to_string(),
    );
    finds("gemini", 0, "the server relays");
    home.write("work/.env", "PORT=1");
    finds("gemini", 1, "go around the gateway");
    finds("codex", 1, "Codex is not connected");
}
