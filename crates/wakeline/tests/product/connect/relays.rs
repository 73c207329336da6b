//! Where an agent's requests go afterwards. No provider here is called.

use super::*;

const PASSES: &str = "{ id: own, type: anthropic }";
const HOLDS: &str = "{ id: paid, type: anthropic, api_key: sk-company }";
const CORP: &str = "{ id: corp, type: anthropic, base_url: 'https://llm.example.com/claude/v1' }";
const CORP_URL: (&str, &str) = ("ANTHROPIC_BASE_URL", "https://llm.example.com/claude/");
const SUBSCRIPTION: (&str, &str) = ("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01");

/// The path of Claude Code's new base URL, or else what `connect` says.
fn outcome(providers: &[&str], variables: &[(&str, &str)], args: &[&str]) -> Result<String, String> {
    let (gateway, home) = (Gateway::with(&format!("providers: [{}]", providers.join(", "))), Home::new());
    let output = connect_with(&home, &[&["claude", "--server", &gateway.url()], args].concat(), variables);
    if output.code != 0 {
        return Err(output.stderr);
    }
    let settings = settings(&home, CLAUDE);
    assert!(settings["hooks"]["SessionStart"].is_array());
    let url = settings["env"]["ANTHROPIC_BASE_URL"].as_str().ok_or(output.stdout);
    assert_eq!(url.is_ok(), settings.to_string().contains(KEY));
    url.map(|url| url.replace(&gateway.url(), ""))
}

#[test]
fn a_credential_that_passes_through_reaches_only_the_host_that_it_did() {
    assert_eq!(outcome(&[CORP, PASSES], &[], &[]).unwrap(), "/p/own");
    assert_eq!(outcome(&[PASSES, CORP], &[CORP_URL], &[]).unwrap(), "/p/corp");
    assert!(outcome(&[CORP], &[], &[]).unwrap_err().contains("base URL at api.anthropic.com"));
}

#[test]
fn a_base_url_that_the_server_lacks_stays_unless_a_provider_is_named() {
    assert!(outcome(&[HOLDS, PASSES], &[CORP_URL], &[]).unwrap_err().contains("base URL at llm.example.com"));
    assert_eq!(outcome(&[HOLDS, PASSES], &[CORP_URL], &["--provider", "paid"]).unwrap(), "/p/paid");
    assert!(outcome(&[HOLDS], &[], &["--provider", "payd"]).unwrap_err().contains("It has: paid"));
    assert!(outcome(&[HOLDS], &[("CLAUDE_CODE_USE_VERTEX", "1")], &[]).unwrap_err().contains("Only hooks"));
}

#[test]
fn the_servers_key_pays_by_its_routes_but_not_in_place_of_a_subscription() {
    assert_eq!(outcome(&[HOLDS, PASSES], &[], &[]).unwrap(), "");
    assert_eq!(outcome(&[HOLDS, PASSES], &[SUBSCRIPTION], &[]).unwrap(), "/p/own");
    assert!(outcome(&[HOLDS], &[SUBSCRIPTION], &[]).unwrap_err().contains("its subscription"));
}

#[test]
fn a_key_holder_learns_no_providers_url() {
    let gateway = Gateway::with(&format!("providers: [{CORP}]"));
    let listed = gateway.anonymous("GET", "/api/v1/agents/providers").header("x-api-key", KEY).send();
    assert_eq!(
        pick(&listed.json()["items"][0], "id protocol holds_key"),
        json!(["corp", "anthropic", false])
    );
    assert!(!listed.text().contains("example.com"));
}

#[test]
fn gemini_clis_key_is_not_parted_from_its_url_by_the_shell() {
    let (gateway, home) = (Gateway::with(VENDORS), Home::new());
    let shell =
        [("GEMINI_API_KEY", "own"), ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com")];
    assert!(
        connect_with(&home, &["gemini", "--server", &gateway.url()], &shell)
            .stdout
            .contains("your shell sets")
    );
    assert!(!home.path(".gemini/.env").exists());
}
