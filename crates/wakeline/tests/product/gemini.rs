//! Gemini's `generateContent`.

use serde_json::json;

use crate::support::*;

const MODEL: &str = "/v1beta/models/gemini-3.5-flash";
const QUESTION: &str = r#"{"contents":[{"role":"user","parts":[{"text":"hi"}]}]}"#;

fn gateway() -> Gateway {
    Gateway::with(&format!("providers:\n{GEMINI}"))
}

#[test]
fn every_framing_gives_the_last_counts_and_the_call() {
    let (gateway, [first, last]) = (gateway(), GEMINI_CHUNKS);
    for (action, body) in [
        ("generateContent", last.into()),
        ("streamGenerateContent?alt=sse", format!("data: {first}\r\n\r\ndata: {last}\r\n\r\n")),
        ("streamGenerateContent", format!("[{first}\n,\r\n{last}\n]")),
    ] {
        gateway.provider.will(Reply::stream(body.as_bytes().chunks(50)));
        let response = gateway.post(&format!("{MODEL}:{action}"), QUESTION).send();
        let received = gateway.provider.received();
        assert_eq!(received.line, format!("POST {MODEL}:{action} HTTP/1.1"));
        assert_eq!((received.text(), response.text()), (QUESTION, &*body));
        assert_eq!(
            pick(&gateway.log_of(&response), "outcome finish usage streamed tool_calls/0/name cost_usd"),
            json!([
                "succeeded", "tool_use",
                {"fresh_input": 40, "cache_read": 60, "cache_write": null, "output": 12, "reasoning": 7},
                action != "generateContent", "look", "0.000177"
            ])
        );
    }
}

#[test]
fn a_cut_array_keeps_its_input_and_leaves_its_output_unknown() {
    let gateway = gateway();
    gateway.provider.will(Reply::stream(["[", GEMINI_CHUNKS[0], ",", &GEMINI_CHUNKS[1][..90]]).then_close());
    let response = gateway.post(&format!("{MODEL}:streamGenerateContent"), QUESTION).send();
    assert!(response.cut);
    assert_eq!(
        pick(&gateway.log_of(&response), "outcome usage/fresh_input usage/output"),
        json!(["unknown", 120, null])
    );
}

#[test]
fn a_wakeline_key_in_the_query_is_taken_out_and_the_clients_own_stays() {
    let own = Gateway::with("providers: [{ id: gemini, type: gemini, base_url: '{provider}/v1beta/' }]");
    let held = gateway();
    let path = |key: &str| format!("{MODEL}:streamGenerateContent?key={key}&alt=sse");
    held.anonymous("POST", &path(KEY)).body(QUESTION).send();
    own.post(&path("mine"), QUESTION).send();

    let [held, own] = [held, own].map(|gateway| gateway.provider.received());
    assert_eq!(held.line, format!("POST {MODEL}:streamGenerateContent?alt=sse HTTP/1.1"));
    assert_eq!(own.line, format!("POST {} HTTP/1.1", path("mine")));
    assert_eq!([&held, &own].map(|sent| sent.header("x-goog-api-key")), [Some("sk-google"), None]);
}

#[test]
fn a_route_changes_the_model_in_the_path() {
    let gateway = Gateway::with(&format!(
        "providers:\n{GEMINI}models:
  - id: gemini-3.5-flash
    routes: [{{ provider: gemini }}, {{ provider: gemini, upstream_model: gemini-2.5-flash }}]"
    ));
    gateway.provider.will(Reply::whole(429, "{}"));
    gateway.provider.will(Reply::json(GEMINI_CHUNKS[1]));
    assert_eq!(gateway.post(&format!("{MODEL}:generateContent"), QUESTION).send().status(), 200);
    let second = &gateway.provider.all_received()[1];
    assert_eq!(
        (&*second.line, second.text()),
        ("POST /v1beta/models/gemini-2.5-flash:generateContent HTTP/1.1", QUESTION)
    );
}

#[test]
fn counts_and_lists_pass_but_an_endpoint_that_cannot_be_accounted_for_does_not() {
    let gateway = gateway();
    for (method, path) in [("POST", &*format!("{MODEL}:countTokens")), ("GET", "/v1beta/models")] {
        gateway.provider.will(Reply::json("{}"));
        assert_eq!(gateway.anonymous(method, path).header("x-goog-api-key", KEY).send().status(), 200);
    }
    let refused = gateway.post(&format!("{MODEL}:embedContent"), "{}").send();
    assert_eq!(pick(&refused.json(), "error/code error/status"), json!([404, "NOT_FOUND"]));
    assert_eq!((gateway.provider.all_received().len(), gateway.sessions().len()), (2, 0));
}

#[test]
fn a_result_finds_its_call_in_either_spelling() {
    for spelling in ["functionResponse", "function_response"] {
        let gateway = gateway();
        let asked = json!({"role": "user", "parts": [{"text": "hi"}]});
        let called = json!({"role": "model", "parts": [{"functionCall": {"name": "look", "args": {}}}]});
        let answered =
            json!({"role": "user", "parts": [{spelling: {"name": "look", "response": {"error": "no"}}}]});
        for contents in [json!([asked]), json!([asked, called, answered])] {
            gateway.provider.will(Reply::json(GEMINI_CHUNKS[1]));
            gateway
                .post(&format!("{MODEL}:generateContent"), json!({"contents": contents}).to_string())
                .send();
        }
        assert_eq!(pick(&gateway.sessions()[0], "activity/0/tool activity/0/failed"), json!(["look", true]));
    }
}
