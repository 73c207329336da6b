//! MCP's messages.

use serde_json::{Value, json};

pub const MCP_SERVERS: &str = "
mcp_servers:
  - { id: tracker, url: '{provider}/rpc/', api_key: sk-tracker }
  - { id: wiki, url: '{provider}/wiki' }
";

pub fn tool_call(id: impl Into<Value>, name: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": {"name": name, "arguments": arguments}})
}

pub fn tool_result(id: impl Into<Value>, result: Value) -> String {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result}).to_string()
}
