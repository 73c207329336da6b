//! Azure OpenAI, for OpenAI's clients and for Azure's own.

use serde_json::json;

use crate::support::*;

const QUESTION: &str = r#"{"model":"prod","messages":[]}"#;

#[test]
fn each_kind_of_client_reaches_each_kind_of_api() {
    let gateway = Gateway::with(
        "providers:
  - { id: v1, type: azure, base_url: '{provider}/openai/v1/', api_key: sk-azure }
  - { id: dated, type: azure, base_url: '{provider}', api_key: sk-azure, api_version: '2025-04-01' }",
    );
    let dated = "/openai/deployments/prod/chat/completions?api-version=2025-04-01";
    for (asked, sent) in [
        ("/v1/chat/completions", "/openai/v1/chat/completions"),
        ("/v1/responses", "/openai/v1/responses"),
        ("/openai/v1/responses", "/openai/v1/responses"),
        (dated, dated),
        ("/p/dated/v1/chat/completions", dated),
        ("/p/dated/v1/chat/completions?api-version=2025-04-01", dated),
        ("/p/dated/v1/responses?a=b", "/openai/responses?api-version=2025-04-01&a=b"),
        ("/p/dated/openai/deployments/prod/chat/completions", dated),
    ] {
        gateway.provider.will(Reply::json(if asked.contains("chat") { CHAT } else { RESPONSE }));
        let response = gateway.anonymous("POST", asked).header("api-key", KEY).body(QUESTION).send();
        let received = gateway.provider.received();
        assert_eq!(received.line, format!("POST {sent} HTTP/1.1"), "{asked}");
        assert_eq!((received.header("api-key"), received.text()), (Some("sk-azure"), QUESTION));
        assert_eq!(
            pick(&gateway.log_of(&response), "requested_model model pricing"),
            json!(["prod", "gpt-5.4", "priced"])
        );
    }
}

#[test]
fn a_stream_fails_over_from_openai_to_a_deployment() {
    let gateway = Gateway::with(&format!(
        "{PROVIDERS}  - {{ id: azure, type: azure, base_url: '{{provider}}', api_key: sk-azure, api_version: '2025-04-01' }}
models: [{{ id: gpt-5.4, routes: [{{ provider: openai }}, {{ provider: azure, upstream_model: eu prod }}] }}]"
    ));
    let filter = "data: {\"id\":\"\",\"model\":\"\",\"choices\":[],\"prompt_filter_results\":[]}\n\n";
    gateway.provider.will(Reply::whole(503, "{}"));
    gateway.provider.will(Reply::stream([filter]).then(CHAT_EVENTS));
    let response = gateway.post("/v1/chat/completions", r#"{"model":"gpt-5.4","stream":true}"#).send();

    let second = &gateway.provider.all_received()[1];
    assert_eq!(
        second.line,
        "POST /openai/deployments/eu%20prod/chat/completions?api-version=2025-04-01 HTTP/1.1"
    );
    assert_eq!((second.header("authorization"), second.header("api-key")), (None, Some("sk-azure")));
    assert_eq!(response.text(), [filter, CHAT_EVENTS[0], CHAT_EVENTS[2]].concat());
    assert_eq!(
        pick(&gateway.log_of(&response), "provider model usage/output attempts/0/status"),
        json!(["azure", "gpt-5.4", 3, 503])
    );
}
