//! Bad input gets a clear error, and nothing is lost.

use std::io::Write;
use std::net::TcpListener;

use serde_json::json;

use crate::support::*;

const LIMIT: usize = 64 << 20;

#[test]
fn a_declared_length_above_the_limit_is_refused_before_the_body_is_sent() {
    let gateway = Gateway::start();
    let response =
        gateway.post("/v1/messages", "{").header("content-length", &(LIMIT + 1).to_string()).send();
    assert_eq!((response.status(), &response.json()["error"]["type"]), (413, &json!("request_too_large")));
    assert!(response.text().contains("64 MiB"));
}

#[test]
fn a_client_that_sends_all_of_an_oversized_body_still_gets_its_answer() {
    let gateway = Gateway::start();
    let mut client = gateway
        .anonymous("POST", "/v1/responses")
        .header("x-api-key", KEY)
        .header("transfer-encoding", "chunked")
        .open();
    let chunk = [b"100000\r\n", &[b' '; 1 << 20][..], b"\r\n"].concat();
    (0..70).for_each(|_| client.get_mut().write_all(&chunk).unwrap());
    client.get_mut().write_all(b"0\r\n\r\n").unwrap();
    assert_eq!(read_message(&mut client).unwrap().status(), 413);
    assert_eq!(gateway.provider.connections(), 0);
}

#[test]
fn the_limit_holds_after_decompression() {
    let gateway = Gateway::start();
    let inflating_to = |bytes: usize| {
        let call = gateway.post("/v1/messages", compress("zstd", &vec![b'x'; bytes]));
        call.header("content-encoding", "zstd").send().status()
    };
    assert_eq!(inflating_to(LIMIT + 1), 413);
    gateway.provider.will(Reply::json(MESSAGE));
    assert_eq!(inflating_to(LIMIT), 200);
}

#[test]
fn a_request_that_cannot_be_read_is_relayed_and_its_usage_counted() {
    let gateway = Gateway::start();
    let bodies: [(&[u8], &str); 5] = [
        (b"", "identity"),
        (b"\xff\xfe{", "identity"),
        (&PROMPT.as_bytes()[..60], "identity"),
        (b"not gzip", "gzip"),
        (b"?", "lzma"),
    ];
    for (body, encoding) in bodies {
        gateway.provider.will(Reply::json(MESSAGE));
        let call = gateway.post("/v1/messages", body).header("content-encoding", encoding);
        let log = gateway.log_of(&call.header("x-claude-code-session-id", "s1").send());
        assert_eq!(gateway.provider.received().body, body);
        assert_eq!(
            json!([log["data_limits"], log["cost_usd"], log["external_session_id"]]),
            json!([["request_unreadable"], "0.0021", "s1"])
        );
    }
    assert_eq!(gateway.sessions()[0]["report"]["coverage"]["payload"], 0.0);
}

#[test]
fn a_response_that_cannot_be_read_is_relayed_and_is_unknown() {
    let gateway = Gateway::start();
    for (body, encoding) in [
        ("<html>Sign in to the Wi-Fi</html>", "identity"),
        ("{}", "identity"),
        ("", "identity"),
        (MESSAGE, "gzip"),
    ] {
        gateway.provider.will(Reply::whole(200, body).header("content-encoding", encoding));
        let response = gateway.post("/v1/messages", PROMPT).send();
        assert_eq!(response.text(), body);
        let log = gateway.log_of(&response);
        assert_eq!(json!([log["outcome"], log["usage"], log["cost_usd"]]), json!(["unknown", null, null]));
        assert_eq!(log["data_limits"], json!(["response_unreadable", "usage_missing"]));
    }
    let session = &gateway.sessions()[0];
    assert_eq!(json!([session["usage"], session["cost_usd"]]), json!([null, null]));
    assert_eq!(session["report"]["sections"]["tokens"], json!({"state": "unknown"}));
}

#[test]
fn an_unreachable_provider_is_named_and_costs_nothing() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let gateway = Gateway::with(&format!(
        "providers: [{{ id: eu-west, type: anthropic, base_url: 'http://{closed}' }}]"
    ));
    let response = gateway.post("/v1/messages", PROMPT).send();
    let message = response.json()["error"]["message"].as_str().unwrap().to_owned();
    assert_eq!(response.status(), 502);
    assert!(message.contains("`eu-west`") && message.contains("refused"), "{message}");
    let log = gateway.log_of(&response);
    assert_eq!(json!([log["status"], log["outcome"], log["cost_usd"]]), json!([502, "failed", "0"]));
}

#[test]
fn a_provider_that_takes_the_request_and_hangs_up_may_have_billed_it() {
    let gateway = Gateway::start();
    gateway.provider.will(Reply::default().then_close());
    let log = gateway.log_of(&gateway.post("/v1/messages", PROMPT).send());
    assert_eq!(json!([log["status"], log["outcome"], log["cost_usd"]]), json!([502, "failed", null]));
}

#[test]
fn faults_in_wakelines_own_headers_and_paths_are_named() {
    let gateway = Gateway::with("providers: [{ id: anthropic, type: anthropic, base_url: '{provider}' }]");
    let answer = |call: Call| {
        let response = call.send();
        format!("{} {}", response.status(), response.json()["error"]["message"].as_str().unwrap())
    };
    assert_eq!(
        answer(gateway.post("/v1/messages", PROMPT).header("x-wakeline-tags", "a=1; urgent")),
        "400 The x-wakeline-tags header is invalid: tag 2 is not written as key=value."
    );
    assert_eq!(
        answer(gateway.post("/p/nobody/v1/messages", PROMPT)),
        "404 Wakeline has no provider `nobody`."
    );
    assert_eq!(
        answer(gateway.post("/v1/responses", "{}")),
        "404 Wakeline has no provider of type `openai` for this request."
    );
}
