//! Whose key goes where.

use serde_json::json;

use crate::support::*;

fn credentials_in(message: &Message) -> Vec<String> {
    let is_credential = |name: &str| name.contains("key") || name == "authorization";
    message
        .headers
        .iter()
        .filter(|(name, _)| is_credential(name))
        .map(|(name, value)| format!("{name}: {value}"))
        .collect()
}

#[test]
fn the_providers_key_replaces_a_wakeline_key_in_any_header() {
    let gateway = Gateway::start();
    for (name, value) in
        [("x-api-key", KEY), ("Authorization", &format!("bearer  {KEY}")), ("x-wakeline-key", KEY)]
    {
        for (path, upstream) in
            [("/v1/messages", "x-api-key: sk-company"), ("/v1/responses", "authorization: Bearer sk-company")]
        {
            gateway.provider.will(Reply::json(MESSAGE));
            let call = gateway
                .anonymous("POST", path)
                .header("x-api-key", "sk-own")
                .header("authorization", "Bearer sk-own");
            let response = call.header(name, value).body(PROMPT).send();
            assert_eq!(credentials_in(&gateway.provider.received()), [upstream]);
            let log = gateway.log_of(&response);
            assert_eq!(json!([log["owner"], log["billing"]]), json!(["ada@example.com", "metered"]));
        }
    }
}

#[test]
fn no_wakeline_token_passes_through() {
    let gateway = Gateway::with(PASS_THROUGH);
    for token in [KEY, "wl_bob_key", "wl_eve_key", ADMIN_TOKEN] {
        let response =
            gateway.turn(&[("authorization", &format!("Bearer {token}")), ("x-api-key", "sk-own")]);
        assert_eq!(credentials_in(&gateway.provider.received()), ["x-api-key: sk-own"]);
        assert_eq!(gateway.log_of(&response)["owner"], "ada@example.com");
    }
}

#[test]
fn a_missing_or_wrong_key_gets_401_in_the_protocols_own_shape() {
    let gateway = Gateway::start();
    for key in [None, Some("wrong"), Some("wl_eve_key"), Some(ADMIN_TOKEN)] {
        let send = |path| {
            let call = gateway.anonymous("POST", path).body(PROMPT);
            let response = key.into_iter().fold(call, |call, key| call.header("x-api-key", key)).send();
            assert_eq!(response.status(), 401);
            response.json()
        };
        let anthropic = send("/v1/messages");
        assert_eq!(
            json!([anthropic["type"], anthropic["error"]["type"]]),
            json!(["error", "authentication_error"])
        );
        for path in ["/v1/chat/completions", "/v1/responses"] {
            let error = &send(path)["error"];
            assert_eq!(
                json!([error["type"], error["code"]]),
                json!(["invalid_request_error", "invalid_api_key"])
            );
            assert!(error["message"].as_str().unwrap().contains("x-wakeline-key"));
        }
    }
    assert_eq!(gateway.provider.connections(), 0);
}

#[test]
fn subscriptions_reach_their_own_host_and_are_totalled_apart() {
    let gateway = Gateway::with(PASS_THROUGH);
    gateway.provider.will(Reply::json(RESPONSE));
    let call = gateway
        .post("/v1/responses", "{}")
        .header("authorization", "Bearer eyJ.x.y")
        .header("chatgpt-account-id", "a");
    assert_eq!(gateway.log_of(&call.header("x-wakeline-agent", "other").send())["billing"], "subscription");
    assert_eq!(gateway.provider.received().line, "POST /backend-api/codex/responses HTTP/1.1");

    for credential in
        ["Bearer sk-ant-oat01-x", "Bearer sk-ant-api03-x", "Bearer sk-ant-api03-x", "Bearer opaque"]
    {
        gateway.turn(&[("authorization", credential)]);
        assert_eq!(gateway.provider.received().header("authorization"), Some(credential));
    }
    let session = gateway.sessions().into_iter().find(|session| session["harness"].is_null()).unwrap();
    let spend = json!({"metered": "0.0042", "api_equivalent": "0.0021", "billing_unknown": "0.0021", "priced_requests": 4});
    assert_eq!(session["spend"], spend);
}

#[test]
fn the_companys_key_is_used_only_for_endpoints_that_can_be_accounted_for() {
    let gateway = Gateway::start();
    for (method, path, status) in [
        ("POST", "/v1/messages/batches", 404),
        ("GET", "/v1/files", 404),
        ("GET", "/v1/models/../files", 400),
        ("GET", "/v1/models/%2e%2E%2Ffiles", 400),
    ] {
        assert_eq!(
            gateway.anonymous(method, path).header("x-api-key", KEY).send().status(),
            status,
            "{path}"
        );
    }
    assert_eq!(gateway.provider.connections(), 0);

    let open = Gateway::with(PASS_THROUGH);
    open.provider.will(Reply::json("{}"));
    let log = open.log_of(&open.post("/v1/embeddings", "{}").send());
    assert_eq!(json!([log["status"], log["operation"], log["cost_usd"]]), json!([200, "other", null]));
}
