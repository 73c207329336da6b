//! The smallest valid requests and responses.

pub const PROMPT: &str =
    r#"{"model":"claude-sonnet-4-6","max_tokens":64,"messages":[{"role":"user","content":"hi"}]}"#;

/// 100 × $3 + 1,000 × $0.30 + 200 × $3.75 + 50 × $15, per million: $0.0021.
pub const MESSAGE: &str = r#"{"id":"msg_1","type":"message","model":"claude-sonnet-4-6","content":[],"stop_reason":"end_turn",
"usage":{"input_tokens":100,"cache_read_input_tokens":1000,"cache_creation_input_tokens":200,"output_tokens":50,
"cache_creation":{"ephemeral_5m_input_tokens":200,"ephemeral_1h_input_tokens":0}}}"#;

pub const MESSAGE_EVENTS: [&str; 4] = [
    "event: message_start\ndata: {\"type\":\"message_start\",\"message\":{\"id\":\"msg_2\",\"model\":\"claude-sonnet-4-6\",\
     \"usage\":{\"input_tokens\":100,\"cache_read_input_tokens\":1000,\"cache_creation_input_tokens\":0,\"output_tokens\":1}}}\n\n",
    "event: ping\ndata: {\"type\": \"ping\"}\n\n",
    "event: message_delta\ndata: {\"type\":\"message_delta\",\"delta\":{\"stop_reason\":\"end_turn\"},\"usage\":{\"output_tokens\":50}}\n\n",
    "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n",
];

pub const CHAT_EVENTS: [&str; 3] = [
    "data: {\"id\":\"c1\",\"model\":\"gpt-5.4\",\"choices\":[{\"delta\":{\"content\":\"a\"},\"finish_reason\":\"stop\"}]}\n\n",
    "data: {\"id\":\"c1\",\"model\":\"gpt-5.4\",\"choices\":[],\"usage\":{\"prompt_tokens\":7,\"completion_tokens\":3}}\n\n",
    "data: [DONE]\n\n",
];

pub const RESPONSE: &str = r#"{"id":"resp_1","model":"gpt-5.4","status":"completed","output":[],
"usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":0},"output_tokens":100}}"#;

pub const OVERLOADED: &str = r#"{"type":"error","error":{"type":"overloaded_error","message":"Busy."}}"#;

pub const CHAT: &str = r#"{"id":"c1","model":"gpt-5.4","choices":[{"message":{"content":"a"},"finish_reason":"stop"}],
"usage":{"prompt_tokens":7,"completion_tokens":3}}"#;

pub const GEMINI_CHUNKS: [&str; 2] = [
    r#"{"candidates":[{"content":{"parts":[{"text":"a"}]}}],"usageMetadata":{"promptTokenCount":120,"candidatesTokenCount":1},"modelVersion":"gemini-3.5-flash","responseId":"g1"}"#,
    r#"{"candidates":[{"content":{"parts":[{"functionCall":{"name":"look","args":{}}}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":60,"candidatesTokenCount":5,"thoughtsTokenCount":7,"totalTokenCount":112},"modelVersion":"gemini-3.5-flash","responseId":"g1"}"#,
];

pub const CONVERSE: &str = r#"{"output":{"message":{"content":[{"toolUse":{"toolUseId":"t1","name":"look","input":{}}}]}},
"stopReason":"tool_use","usage":{"inputTokens":1000,"outputTokens":100}}"#;
