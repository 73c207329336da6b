//! How calls went. The events tell it also where the result that the model sees does not.

use wakeline_core::ToolResult;
use wakeline_observe::Json;
use xxhash_rust::xxh3::xxh3_64;

const MAX_WAITING: usize = 256;

#[derive(Default)]
pub struct Outcomes {
    ended: Vec<Ended>,
    /// A script runs steps side by side, so they may end in another order than it names them.
    is_concurrent: bool,
}

/// A call that has ended, and has no result yet.
struct Ended {
    /// The hash of its id.
    id: u64,
    step: Step,
    failed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Command,
    Mcp,
    Patch,
}

impl Outcomes {
    pub fn issued(&mut self, item: Json<'_>, kind: &str) {
        if kind == "custom_tool_call" {
            self.is_concurrent = memchr::memmem::find(item.raw(), b"Promise.").is_some();
        }
    }

    pub fn event(&mut self, event: Json<'_>, kind: &str) {
        let (kind, event, id) = match kind {
            "item_completed" => {
                let item = event.get("item");
                (item.get("type").lossy_text(), item, "id")
            }
            _ => (kind.into(), event, "call_id"),
        };
        let step = match &*kind {
            "CommandExecution" | "exec_command_end" => Step::Command,
            "McpToolCall" | "mcp_tool_call_end" => Step::Mcp,
            "FileChange" | "patch_apply_end" => Step::Patch,
            _ => return,
        };
        let [id, status, code, success, result] =
            event.fields([id, "status", "exit_code", "success", "result"]);
        let failed = match step {
            Step::Command if code.is_set() => code.raw() != b"0",
            _ if status.is_text() => !status.is("completed"),
            Step::Mcp => result.get("Err").is_set() || result.get("Ok").get("isError").is_true(),
            _ => success.raw() == b"false",
        };
        if self.ended.len() == MAX_WAITING {
            self.ended.remove(0);
        }
        let id = xxh3_64(id.raw());
        self.ended.retain(|earlier| earlier.id != id);
        self.ended.push(Ended { id, step, failed });
    }

    /// Adds what the events told to the result in `item`, and says whether that was news.
    pub fn amend(&mut self, item: Json<'_>, result: &mut ToolResult) -> bool {
        if self.ended.is_empty() {
            return false;
        }
        let id = xxh3_64(item.get("call_id").raw());
        if let Some(index) = self.ended.iter().position(|ended| ended.id == id) {
            let failed = self.ended.remove(index).failed;
            let is_news = result.failed.is_none() && result.still_running.is_none();
            if is_news {
                result.failed = Some(failed);
            }
            return is_news;
        }
        if !item.get("type").is("custom_tool_call_output")
            || memchr::memmem::find(item.raw(), b"\"Script ").is_none()
        {
            return false;
        }
        // The steps of a script have ids of their own, and end before it does.
        let (ended, mut is_news) = (std::mem::take(&mut self.ended), false);
        for (step, printed) in
            [(Step::Command, &mut result.printed_commands), (Step::Mcp, &mut result.printed_mcp_calls)]
        {
            let failures: Vec<_> =
                ended.iter().filter(|ended| ended.step == step).map(|ended| ended.failed).collect();
            let is_ordered = !self.is_concurrent || failures.iter().all(|failed| *failed == failures[0]);
            if failures.len() > printed.len() && is_ordered {
                (*printed, is_news) = (failures, true);
            }
        }
        is_news
    }
}
