//! Codex. A file is one thread. It holds the items of the Responses API, with usage and events between them.

mod outcomes;
mod replay;
mod response;
mod usage;

use wakeline_core::Operation::Responses;
use wakeline_core::{Billing, BlockKind, Finish, Name, Note, Purpose, Time};
use wakeline_observe::Json;

use self::outcomes::Outcomes;
use self::replay::Replay;
use self::response::{Payment, Response};
use self::usage::Meter;
use super::values::{Seen, id_in, time};
use super::{Format, Lines, Reader};
use crate::journal::Journal;
use crate::tally::Skip;
use crate::thread::{Compaction, Thread, Turn, is_work};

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
    seen: Seen,
}

impl Reader for Codex {
    fn line(&mut self, line: Json<'_>, journal: &mut Journal<'_>) -> Option<()> {
        let [at, ordinal, kind, payload] = line.whole_fields(["timestamp", "ordinal", "type", "payload"])?;
        let (at, kind) = (time(at)?, kind.lossy_text());
        if matches!(&*kind, "response_item" | "token_usage_record" | "compacted")
            && !self.state.seen.insert(line)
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
                self.state.model = name.model_name().or(self.state.model.take());
            }
            "response_item" => self.item(payload, at, is_copy, journal),
            "event_msg" => self.event(payload, at, is_copy, journal),
            "token_usage_record" if !is_copy => {
                let [id, name, usage] = payload.fields(["response_id", "model", "usage"]);
                let counts = self.state.meter.recorded(usage)?;
                self.state.model = name.model_name().or(self.state.model.take());
                self.pay(Payment { counts, response_id: id.token() }, at, journal).touch(Some(at), journal);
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
        let parent = parent
            .token()
            .or_else(|| source.get("subagent").get("thread_spawn").get("parent_thread_id").token());
        let (own, origin) = (id.token(), &mut self.thread.origin);
        origin.external_session =
            root.token().filter(|root| Some(root) != own.as_ref()).or(parent).or(own.clone());
        origin.thread = own.filter(|own| Some(own) != origin.external_session.as_ref());
        origin.agent_version = version.token();
        self.thread.prompt.enter(&folder.lossy_text());
        self.state.continues_a_count = meta.get("history_base").is_set();
        self.thread.remote = git.get("repository_url").text().map(Into::into);
        let text = instructions.get("text").raw();
        self.thread.blocks.tips.system =
            self.thread.preamble(BlockKind::System, text, journal, |prompt| prompt.said(text.len()));
        (self.state.provider, self.state.replay) = (provider.token(), Replay::of(meta, at));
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
        if is_call {
            open.add_call(item);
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
                    if let Some(open) = &mut self.state.open {
                        open.turn.touch(None, journal);
                    }
                }
                if let Some(counts) = self.state.meter.counted(info).filter(|_| !is_copy) {
                    let is_the_parents =
                        std::mem::take(&mut self.state.continues_a_count) && self.state.open.is_none();
                    if !is_the_parents {
                        self.pay(Payment { counts, response_id: None }, at, journal).touch(None, journal);
                    }
                }
            }
            "thread_settings_applied" => {
                self.state.service_tier = event.get("thread_settings").get("service_tier").token()
            }
            "task_started" | "task_complete" | "turn_aborted" => self.close(journal),
            kind if !is_copy => self.state.outcomes.event(event, kind),
            _ => {}
        }
    }

    fn compacted(&mut self, record: Json<'_>, is_copy: bool, journal: &mut Journal<'_>) {
        let [summary, history, id] =
            record.fields(["message", "replacement_history", "compaction_response_id"]);
        let summarising = self.state.open.as_mut().filter(|open| open.made_summary(id));
        let is_recorded = is_copy || summarising.is_some();
        if let Some(open) = summarising {
            open.turn.request().origin.purpose = Purpose::Compaction;
            open.turn.touch(None, journal);
        }
        self.close(journal);
        self.thread.compact(if is_recorded { Compaction::Recorded } else { Compaction::Unrecorded });
        let carried = self.thread.prompt.notes().len();
        history.items().for_each(|item| self.thread.prompt.message(Responses, BlockKind::User, item));
        self.thread.prompt.said(if history.is_set() { 0 } else { summary.raw().len() });
        let mut repeated = self.thread.prompt.notes().split_off(carried);
        repeated.retain(|note| !is_work(note));
        self.thread.prompt.notes().extend(repeated);
    }

    /// Gives the turn that the payment is for.
    fn pay(&mut self, payment: Payment, at: Time, journal: &mut Journal<'_>) -> &mut Turn {
        self.close_if_paid(journal);
        let usage_came_first = self.state.open.is_none() && payment.response_id.is_none();
        let open = self.open(at, journal);
        (open.payment, open.usage_came_first) = (Some(payment), usage_came_first);
        &mut open.turn
    }

    fn open(&mut self, at: Time, journal: &Journal<'_>) -> &mut Response {
        self.state.open.get_or_insert_with(|| Response::new(self.thread.begin(Responses, at, journal)))
    }

    fn close_if_paid(&mut self, journal: &mut Journal<'_>) {
        if self.state.open.as_ref().is_some_and(|open| open.payment.is_some()) {
            self.close(journal);
        }
    }

    fn close(&mut self, journal: &mut Journal<'_>) {
        let Some(Response { mut turn, calls, payment, revealed, .. }) = self.state.open.take() else {
            return;
        };
        let Some(payment) = payment else { return journal.skip(Skip::NoUsage) };
        self.thread.prompt.response_items(
            calls.iter().map(|call| Json::new(call)),
            payment.counts,
            &mut turn.facts,
        );
        let request = turn.request();
        let key = payment.key(&request.origin);
        (request.model, request.response_id) = (self.state.model.clone(), payment.response_id);
        if let Some(provider) = &self.state.provider {
            request.provider = provider.clone();
        }
        request.bill.terms.service_tier = self.state.service_tier.clone();
        if request.origin.purpose == Purpose::Compaction {
            request.finish = Some(Finish::Compaction);
        }
        revealed.into_iter().for_each(|(result, at)| self.thread.report(&turn, result, at, journal));
        self.thread.finish(turn, key.as_bytes(), journal);
    }
}
