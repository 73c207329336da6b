//! The `tools` section: what was offered, what was used, and what offering it cost.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{CallKind, Money, Name, add_known};

use super::count;
use crate::trace::{Trace, Turn};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tools {
    pub calls: u64,
    pub failed: u64,
    /// Calls whose result the agent did not reveal.
    pub unknown: u64,
    pub truncated: u64,
    pub mcp_calls: u64,
    /// The MCP calls that went through Wakeline's proxy.
    pub direct_mcp_calls: u64,
    pub sub_agent_calls: u64,
    /// `None` when no prompt with its tools was read.
    pub offered: Option<u64>,
    /// The agent's own tools first, as a server with no name.
    pub servers: Vec<ToolServer>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolServer {
    pub name: Option<Name>,
    /// `None` when its tools were never listed.
    pub tools_offered: Option<u64>,
    pub tools_deferred: Option<u64>,
    pub tools_used: u64,
    pub calls: u64,
    pub failed: u64,
    /// Estimates: its schemas in the prompt that held the most of them, and their cost over all requests.
    pub schema_tokens: Option<u64>,
    pub schema_cost_usd: Option<Money>,
    /// The part of that cost which was not read from the cache.
    pub uncached_schema_cost_usd: Option<Money>,
}

impl Tools {
    pub(super) fn of(trace: &Trace<'_>) -> Option<Self> {
        if !trace.sees_calls() {
            return None;
        }
        let mut servers: BTreeMap<Option<&Name>, ToolServer> =
            trace.announced_servers.iter().map(|name| (Some(*name), ToolServer::default())).collect();
        for (tool, offer) in &trace.tools {
            let server = servers.entry(tool.server.as_ref()).or_default();
            *server.tools_offered.get_or_insert(0) += 1;
            *server.tools_deferred.get_or_insert(0) += u64::from(offer.deferred);
        }
        let mut used = BTreeSet::new();
        for call in &trace.calls {
            let server = servers.entry(call.tool.server.as_ref()).or_default();
            server.tools_used += u64::from(used.insert(&call.tool));
            server.calls += 1;
            server.failed += u64::from(call.failed == Some(true));
        }
        trace.turns.iter().for_each(|turn| add_schema_costs(turn, &mut servers).unwrap_or_default());
        let lists_tools = trace.turns.iter().any(Turn::has_whole_prompt)
            || trace.tools.iter().any(|(tool, offer)| tool.server.is_none() && !offer.deferred);
        Some(Self {
            calls: trace.calls.len() as u64,
            failed: count(&trace.calls, |call| call.failed == Some(true)),
            unknown: count(&trace.calls, |call| call.failed.is_none()),
            truncated: count(&trace.calls, |call| call.truncated == Some(true)),
            mcp_calls: count(&trace.calls, |call| call.kind() == CallKind::Mcp),
            direct_mcp_calls: count(&trace.calls, |call| call.direct.is_some()),
            sub_agent_calls: count(&trace.calls, |call| call.kind() == CallKind::SubAgent),
            offered: lists_tools.then_some(trace.tools.len() as u64),
            servers: servers
                .into_iter()
                .map(|(name, server)| ToolServer { name: name.cloned(), ..server })
                .collect(),
        })
    }
}

/// Schemas lead the prompt, so a request's cache reads cover them first, and then its writes do.
fn add_schema_costs<'a>(turn: &Turn<'a>, servers: &mut BTreeMap<Option<&'a Name>, ToolServer>) -> Option<()> {
    let prompt = turn.prompt.as_ref()?;
    let all = turn.tokens_in(prompt.schema_bytes().map(|(_, bytes)| bytes).sum())?;
    let (part, cost) = turn.priced.part_costs().last()?;
    let read = all.min(part.usage.cache_read.unwrap_or(0));
    let written = (all - read).min(part.usage.cache_write.unwrap_or(0));
    let cost = cost.map(|cost| {
        let share = |paid: Money, tokens: u64, of: Option<u64>| paid.fraction(tokens, of.unwrap_or(0));
        let uncached = share(cost.cache_write, written, part.usage.cache_write)
            + share(cost.fresh_input, all - read - written, part.usage.fresh_input);
        (share(cost.cache_read, read, part.usage.cache_read) + uncached, uncached)
    });
    for (name, bytes) in prompt.schema_bytes() {
        let (server, tokens) = (servers.entry(name).or_default(), turn.tokens_in(bytes)?);
        server.schema_tokens = server.schema_tokens.max(Some(tokens));
        server.schema_cost_usd =
            add_known(server.schema_cost_usd, cost.map(|(whole, _)| whole.fraction(tokens, all)));
        server.uncached_schema_cost_usd = add_known(
            server.uncached_schema_cost_usd,
            cost.map(|(_, uncached)| uncached.fraction(tokens, all)),
        );
    }
    Some(())
}
