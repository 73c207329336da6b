//! Codex. A file is one thread. It holds the items of the Responses API, with usage and events between them.

mod outcomes;
mod replay;
mod usage;

use std::collections::HashSet;

use wakeline_core::Operation::Responses;
use wakeline_core::{Billing, BlockKind, Finish, Name, Note, Purpose, Time, ToolResult};
use wakeline_observe::Json;
use xxhash_rust::xxh3::xxh3_64;

use self::outcomes::Outcomes;
use self::replay::Replay;
use self::usage::{Counts, Meter};
use super::{Format, Lines, Reader, id_in, model, spliced, time, token};
use crate::journal::Journal;
use crate::tally::Skip;
use crate::thread::{Thread, Turn};

pub static FORMAT: Format = Format {
    agent: "codex",
    provider: "openai",
    catalog: "openai",
    sends_no_session_id: false,
    lines: Some(Lines {
        recognises: |line| {
            let [kind, payload] = line.fields(["type", "payload"]);
            payload.is_object()
                && ["session_meta", "turn_context", "response_item", "event_msg"]
                    .iter()
                    .any(|name| kind.is(name))
        },
        reader: |journal| {
            let mut thread = Thread::new(&FORMAT, journal);
            thread.origin.external_session = id_in(journal.path);
            Box::new(Codex { thread, state: State::default() })
        },
    }),
};

/// Bounds what one response holds in memory.
const MAX_ITEM_BYTES: usize = 8 << 20;

struct Codex {
    thread: Thread,
    state: State,
}

#[derive(Default)]
struct State {
    has_header: bool,
    provider: Option<Name>,
    model: Option<Name>,
    service_tier: Option<Name>,
    replay: Replay,
    meter: Meter,
    /// A fork that copies nothing starts from its parent's count, and may report that before it has asked anything.
    continues_a_count: bool,
    outcomes: Outcomes,
    open: Option<Response>,
    /// Whole lines. No two are the same, unless one was written twice.
    seen: HashSet<u64>,
    body: Vec<u8>,
}

struct Response {
    turn: Turn,
    /// Its calls, with commas between them.
    items: Vec<u8>,
    usage: Option<(Counts, Option<Name>)>,
    /// The oldest versions write a response's usage before its items.
    usage_came_first: bool,
    /// The results that the events knew more of than the wire.
    revealed: Vec<(ToolResult, Time)>,
}

impl Reader for Codex {
    fn line(&mut self, line: Json<'_>, journal: &mut Journal<'_>) -> Option<()> {
        let [at, ordinal, kind, payload] = line.whole_fields(["timestamp", "ordinal", "type", "payload"])?;
        let (at, kind) = (time(at)?, kind.lossy_text());
        if matches!(&*kind, "response_item" | "token_usage_record" | "compacted")
            && !self.state.seen.insert(xxh3_64(line.raw()))
        {
            return Some(());
        }
        let is_copy = self.state.replay.covers(&kind, payload, ordinal, at);
        match &*kind {
            "session_meta" => self.header(payload, at, journal),
            "turn_context" => {
                let [folder, name] = payload.fields(["cwd", "model"]);
                self.close_if_paid(journal);
                self.thread.prompt.enter(&folder.lossy_text());
                self.state.model = model(name).or(self.state.model.take());
            }
            "response_item" => self.item(payload, at, is_copy, journal),
            "event_msg" => self.event(payload, at, is_copy, journal),
            "token_usage_record" if !is_copy => {
                let [id, name, usage] = payload.fields(["response_id", "model", "usage"]);
                let counts = self.state.meter.recorded(usage)?;
                self.state.model = model(name).or(self.state.model.take());
                self.pay(counts, token(id), Some(at), at, journal);
            }
            "compacted" => self.compacted(payload, is_copy, journal),
            "token_usage_record"
            | "world_state"
            | "inter_agent_communication"
            | "inter_agent_communication_metadata" => {}
            other => journal.unknown_type(other),
        }
        if is_copy {
            self.thread.inherit();
        }
        Some(())
    }

    /// A response with no usage yet may still be running.
    fn end(&mut self, journal: &mut Journal<'_>) {
        self.close_if_paid(journal);
    }
}

impl Codex {
    /// Only the first is the file's own.
    fn header(&mut self, meta: Json<'_>, at: Time, journal: &Journal<'_>) {
        if std::mem::replace(&mut self.state.has_header, true) {
            return;
        }
        let [id, root, parent, source, folder, version, provider, git, instructions] = meta.fields([
            "id",
            "session_id",
            "parent_thread_id",
            "source",
            "cwd",
            "cli_version",
            "model_provider",
            "git",
            "base_instructions",
        ]);
        let parent = token(parent)
            .or_else(|| token(source.get("subagent").get("thread_spawn").get("parent_thread_id")));
        let (own, origin) = (token(id), &mut self.thread.origin);
        origin.external_session =
            token(root).filter(|root| Some(root) != own.as_ref()).or(parent).or(own.clone());
        origin.thread = own.filter(|own| Some(own) != origin.external_session.as_ref());
        origin.agent_version = token(version);
        self.thread.prompt.enter(&folder.lossy_text());
        self.state.continues_a_count = meta.get("history_base").is_set();
        self.thread.remote = git.get("repository_url").text().map(Into::into);
        let text = instructions.get("text").raw();
        self.thread.tips.system =
            self.thread.preamble(BlockKind::System, text, journal, |prompt| prompt.said(text.len()));
        (self.state.provider, self.state.replay) = (token(provider), Replay::of(meta, at));
    }

    fn item(&mut self, item: Json<'_>, at: Time, is_copy: bool, journal: &mut Journal<'_>) {
        let kind = item.get("type").lossy_text();
        let is_call = kind.ends_with("_call");
        if !(is_call || kind == "reasoning" || kind == "message" && item.get("role").is("assistant")) {
            return self.input(item, at, journal);
        }
        self.thread.prompt.said(item.raw().len());
        if is_copy {
            return;
        }
        if self.state.open.as_ref().is_some_and(|open| !open.usage_came_first) {
            self.close_if_paid(journal);
        }
        self.state.outcomes.issued(item, &kind);
        let open = self.open(at, journal);
        open.turn.touch(Some(at), journal);
        if is_call && open.items.len() < MAX_ITEM_BYTES {
            open.items.extend(if open.items.is_empty() { &b""[..] } else { b"," });
            open.items.extend(item.raw());
        }
    }

    fn input(&mut self, item: Json<'_>, at: Time, journal: &Journal<'_>) {
        let known = self.thread.prompt.notes().len();
        self.thread.prompt.message(Responses, BlockKind::User, item);
        self.thread.heard(Some(at));
        if let [.., Note::Result(result)] = &mut self.thread.prompt.notes()[known..]
            && self.state.outcomes.amend(item, result)
            && let Some(open) = &mut self.state.open
        {
            open.revealed.push((result.clone(), at));
            open.turn.touch(None, journal);
        }
    }

    fn event(&mut self, event: Json<'_>, at: Time, is_copy: bool, journal: &mut Journal<'_>) {
        match &*event.get("type").lossy_text() {
            "token_count" => {
                let [info, limits] = event.fields(["info", "rate_limits"]);
                // Only a subscription has a plan, or windows of use.
                if self.thread.billing != Billing::Subscription
                    && limits.fields(["plan_type", "primary"]).iter().any(|value| value.is_set())
                {
                    self.thread.billing = Billing::Subscription;
                    self.state.open.iter_mut().for_each(|open| open.turn.touch(None, journal));
                }
                if let Some(counts) = self.state.meter.counted(info).filter(|_| !is_copy) {
                    let is_the_parents =
                        std::mem::take(&mut self.state.continues_a_count) && self.state.open.is_none();
                    if !is_the_parents {
                        self.pay(counts, None, None, at, journal);
                    }
                }
            }
            "thread_settings_applied" => {
                self.state.service_tier = token(event.get("thread_settings").get("service_tier"))
            }
            "task_started" | "task_complete" | "turn_aborted" => self.close(journal),
            kind if !is_copy => self.state.outcomes.event(event, kind),
            _ => {}
        }
    }

    fn compacted(&mut self, record: Json<'_>, is_copy: bool, journal: &mut Journal<'_>) {
        let [summary, history, id] =
            record.fields(["message", "replacement_history", "compaction_response_id"]);
        // Older versions name no response. Theirs is the last one, if it called no tool and no turn has ended since.
        let is_it = |open: &&mut Response| {
            open.usage
                .as_ref()
                .is_some_and(|(_, own)| if id.is_text() { *own == token(id) } else { open.items.is_empty() })
        };
        let summarised = self.state.open.as_mut().filter(is_it).map(|open| {
            open.turn.facts.0.origin.purpose = Purpose::Compaction;
            open.turn.touch(None, journal);
        });
        self.close(journal);
        self.thread.compact(summarised.is_some() || is_copy);
        let carried = self.thread.prompt.notes().len();
        history.items().for_each(|item| self.thread.prompt.message(Responses, BlockKind::User, item));
        self.thread.prompt.said(if history.is_set() { 0 } else { summary.raw().len() });
        let mut repeated = self.thread.prompt.notes().split_off(carried);
        repeated.retain(|note| !matches!(note, Note::Result(_) | Note::SkillBody { .. }));
        self.thread.prompt.notes().extend(repeated);
    }

    fn pay(
        &mut self,
        counts: Counts,
        id: Option<Name>,
        ended_at: Option<Time>,
        at: Time,
        journal: &mut Journal<'_>,
    ) {
        self.close_if_paid(journal);
        let usage_came_first = self.state.open.is_none() && id.is_none();
        let open = self.open(at, journal);
        (open.usage, open.usage_came_first) = (Some((counts, id)), usage_came_first);
        open.turn.touch(ended_at, journal);
    }

    fn open(&mut self, at: Time, journal: &Journal<'_>) -> &mut Response {
        self.state.open.get_or_insert_with(|| Response {
            turn: self.thread.begin(Responses, at, journal),
            items: Vec::new(),
            usage: None,
            usage_came_first: false,
            revealed: Vec::new(),
        })
    }

    fn close_if_paid(&mut self, journal: &mut Journal<'_>) {
        if self.state.open.as_ref().is_some_and(|open| open.usage.is_some()) {
            self.close(journal);
        }
    }

    fn close(&mut self, journal: &mut Journal<'_>) {
        let Some(Response { mut turn, items, usage, revealed, .. }) = self.state.open.take() else { return };
        let Some((counts, id)) = usage else { return journal.skip(Skip::NoUsage) };
        let usage = counts.on_the_wire();
        let parts =
            [&br#"{"status":"completed","usage":"#[..], usage.as_bytes(), br#","output":["#, &items, b"]}"];
        self.thread.prompt.response(spliced(&mut self.state.body, &parts), true, &mut turn.facts);
        let request = &mut turn.facts.0;
        let thread = request.origin.thread.as_ref().or(request.origin.external_session.as_ref());
        let key = id
            .as_ref()
            .map_or_else(|| format!("{} {usage}", thread.map_or("", Name::as_str)), Name::to_string);
        (request.model, request.response_id) = (self.state.model.clone(), id);
        request.provider = self.state.provider.clone().unwrap_or(request.provider.clone());
        request.bill.terms.service_tier = self.state.service_tier.clone();
        if request.origin.purpose == Purpose::Compaction {
            request.finish = Some(Finish::Compaction);
        }
        revealed.into_iter().for_each(|(result, at)| self.thread.report(&turn, result, at, journal));
        self.thread.finish(turn, key.as_bytes(), journal);
    }
}
