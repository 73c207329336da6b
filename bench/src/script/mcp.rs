//! A tool call through the MCP proxy.

use super::Script;
use crate::agent::CLAUDE_CODE;
use crate::json::json;
use crate::protocol::BEARER;
use crate::reply::{Framing, Reply};
use crate::template::{Slot, Template};
use crate::text::Writer;

/// The same at the gateway and at the mock.
pub const PATH: &str = "/mcp/tracker";

pub fn script(result_bytes: usize) -> Script {
    let mut writer = Writer::new(0);
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
        "name": "search", "arguments": { "query": (format!("{} {}", writer.prose(200), Slot::MESSAGE)) },
        "_meta": { "claudecode/toolUseId": (format!("toolu_{}", Slot::MESSAGE)) },
    } });
    let text = format!("{} {}", Slot::MESSAGE, writer.source(result_bytes));
    let result =
        json!({ "jsonrpc": "2.0", "id": 1, "result": { "content": [{ "type": "text", "text": text }] } });
    let reply = Reply::stream(Framing::SSE, vec![format!("event: message\ndata: {result}\n\n").into()], None);
    let headers = format!("{}mcp-protocol-version: 2025-11-25\r\n{BEARER}", CLAUDE_CODE.headers());
    Script {
        stored: ("mcp-calls", 1),
        ..Script::new(PATH, headers, vec![Template::new(call.to_string())], reply)
    }
}
