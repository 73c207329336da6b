use serde_json::{Value, json};
use wakeline_launch::Obstacle;

use wakeline_launch::{Agent, ConnectError, Proposal, Receipt, Relay, Setup, Traffic, Wanted};

use crate::{GATEWAY, Machine};

const SETTINGS: &str = "home/.gemini/settings.json";
const HEADERS: &str = "GEMINI_CLI_CUSTOM_HEADERS";

fn sign_in(kind: &str) -> Value {
    json!({"security": {"auth": {"selectedType": kind}}})
}

fn signed_in() -> Machine {
    Machine::new().with(SETTINGS, sign_in("gemini-api-key"))
}

fn with_trust(machine: Machine, rules: &[(&str, &str)]) -> Machine {
    let path = |folder| machine.0.path().join(folder).to_str().unwrap().to_owned();
    let rules: Value = rules.iter().map(|(folder, level)| (path(folder), *level)).collect();
    machine.with("home/.gemini/trustedFolders.json", rules)
}

#[test]
fn its_upstream_comes_from_the_shell_or_else_the_nearest_env_file() {
    let mut machine = with_trust(signed_in(), &[("home/sibling", "TRUST_PARENT")]);
    assert_eq!(machine.upstream(&["gemini"]), "vendor");
    for file in [".env", ".gemini/.env", "repo/.env"] {
        let text = format!(
            "A='\nB=1'\nexport GOOGLE_GEMINI_BASE_URL = \"{file}\" # note\r\nC=\"\nGOOGLE_GEMINI_BASE_URL=no\""
        );
        machine = machine.with(&format!("home/{file}"), text);
        assert_eq!(machine.upstream(&["gemini"]), file);
    }
    assert_eq!(machine.upstream(&["gemini", "--ignore-env"]), ".gemini/.env");
    let survey = machine.survey(&["gemini"], &[("GOOGLE_GEMINI_BASE_URL", "shell")]).unwrap();
    assert_eq!(survey.upstreams[0].base_url.as_deref(), Some("shell"));
}

#[test]
fn an_untrusted_folder_cannot_choose_the_upstream_or_the_proxy() {
    for line in ["GOOGLE_GEMINI_BASE_URL=elsewhere", "https_proxy=http://elsewhere"] {
        let machine = signed_in().with("home/repo/.env", line);
        assert_eq!(machine.upstream(&["gemini"]), "Untrusted");
        assert!(machine.survey(&["gemini", "--skip-trust"], &[]).is_ok());
        let machine = with_trust(machine, &[("home", "TRUST_FOLDER"), ("home/repo", "DO_NOT_TRUST")]);
        assert_eq!(machine.upstream(&["gemini"]), "Untrusted");
    }
}

#[test]
fn only_an_api_key_outside_a_sandbox_can_be_relayed() {
    for kind in ["oauth-personal", "vertex-ai"] {
        assert!(
            Machine::new().with(SETTINGS, sign_in(kind)).upstream(&["gemini"]).starts_with("Unsupported")
        );
    }
    assert_eq!(Machine::new().upstream(&["gemini"]), "NotSignedIn");
    assert!(signed_in().upstream(&["gemini", "-s"]).starts_with("Unsupported"));
    let recorded = signed_in().survey(&["gemini"], &[(HEADERS, "X-Wakeline-Key:k")]);
    assert_eq!(recorded.err(), Some(Obstacle::AlreadyRecorded));
}

#[test]
fn the_base_url_does_not_change_how_it_signs_in() {
    let env = |machine: Machine| machine.launch(&["gemini", "-p", "hi"], &[("GEMINI_API_KEY", "k")]).env;
    let (chosen, implied) = (env(signed_in()), env(Machine::new()));
    assert_eq!(chosen["GOOGLE_GEMINI_BASE_URL"], format!("{GATEWAY}/p/gemini"));
    assert_eq!(Vec::from_iter(chosen.keys()), [HEADERS, "GOOGLE_GEMINI_BASE_URL"]);
    assert_eq!(Vec::from_iter(implied.keys()), [HEADERS, "NODE_OPTIONS"]);
}

#[test]
fn a_new_session_is_given_the_id_in_the_header() {
    let launch = signed_in().launch(&["gemini", "-p", "hi"], &[(HEADERS, "x-team:a")]);
    let id = launch.args[1].to_str().unwrap();
    assert_eq!(launch.args, ["--session-id", id, "-p", "hi"]);
    assert_eq!(launch.env[HEADERS], format!("x-wakeline-session-id:{id},x-team:a"));
    assert_eq!(signed_in().launch(&["gemini", "mcp", "list"], &[]).args, ["mcp", "list"]);
}

#[test]
fn a_resumed_session_keeps_its_id() {
    let machine = signed_in();
    let projects = json!({"projects": {machine.0.path().join("home/repo").to_str().unwrap(): "repo"}});
    let mut machine = machine.with("home/.gemini/projects.json", projects);
    for (id, started, updated, prompt) in
        [("a", "1", "5", "hi"), ("b", "2", "3", "hi"), ("c", "6", "7", "/quit")]
    {
        let log = [
            json!({"sessionId": id, "startTime": started, "lastUpdated": started}),
            json!({"id": "m", "type": "user", "content": [{"text": prompt}]}),
            json!({"$set": {"lastUpdated": updated}}),
        ];
        let path = format!("home/.gemini/tmp/repo/chats/session-{id}.jsonl");
        machine = machine.with(&path, log.map(|record| record.to_string()).join("\n"));
    }
    for (command, id) in [
        (&["gemini", "--resume", "latest"][..], "a"),
        (&["gemini", "-r", "-p", "hi"], "a"),
        (&["gemini", "--resume=2"], "b"),
        (&["gemini", "-r", "other"], "other"),
        (&["gemini", "--session-id", "own"], "own"),
    ] {
        let launch = machine.launch(command, &[]);
        assert_eq!(launch.env[HEADERS], format!("x-wakeline-session-id:{id}"));
        assert_eq!(launch.args, command[1..]);
    }
}

/// Connects it to a gateway, in a home folder whose `.env` holds `text`.
fn connect_with(home: &std::path::Path, text: &str) -> Result<Proposal, ConnectError> {
    std::fs::write(home.join(".env"), text).unwrap();
    let server = "https://wakeline.test";
    let setup = Setup { cwd: home.into(), home: home.into(), root: home.into(), ..Setup::default() };
    let relay = |_: &_| Ok(Relay { url: server.into(), holds_key: true, is_vendor: true });
    let wanted = Wanted { hook: Vec::new(), traffic: Traffic::Gateway { server, key: "key", relay: &relay } };
    Agent::named("gemini").unwrap().connect(&setup, &wanted, &Receipt::default())
}

#[test]
fn a_key_is_not_added_to_a_value_of_several_lines() {
    let home = tempfile::tempdir().unwrap();
    let refusal = connect_with(home.path(), "GEMINI_CLI_CUSTOM_HEADERS='a:b,\nc:d'\n").err().unwrap();
    assert!(refusal.to_string().contains("`GEMINI_CLI_CUSTOM_HEADERS` runs over several lines"), "{refusal}");
}

#[test]
fn a_key_is_taken_out_again_beside_a_value_that_ends_in_a_line_break() {
    let (home, text) = (tempfile::tempdir().unwrap(), "GEMINI_CLI_CUSTOM_HEADERS='a:b\n'\n");
    let proposal = connect_with(home.path(), text).unwrap();
    let file = proposal.rewrites.iter().find(|file| file.path.ends_with(".env")).unwrap();
    assert!(file.new.as_ref().unwrap().contains("x-wakeline-key"));
    std::fs::write(&file.path, format!("{}LATER=1\n", file.new.as_ref().unwrap())).unwrap();
    let undone = proposal.receipt.undo().unwrap().into_iter().find(|undone| undone.path == file.path);
    assert_eq!(undone.unwrap().new, Some(format!("{text}LATER=1\n")));
}
