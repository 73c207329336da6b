//! Responses over a WebSocket. One socket carries many responses, and each billed one is a request.

use std::collections::VecDeque;

use http::{HeaderMap, StatusCode};
use wakeline_core::{Name, Record, Request, RequestId, Time};

use crate::ending::Ending;
use crate::exchange::{Exchange, Served};
use crate::json::Json;
use crate::observer::{Arrival, Observer};
use crate::prompt::Chain;

/// Far more than a client runs at once. Past it, the oldest is recorded as it stands.
const MAX_IN_FLIGHT: usize = 256;
const REMEMBERED_RESPONSES: usize = 16;

pub struct Socket {
    served: Served,
    /// Oldest first. A lane answers its requests in order.
    in_flight: VecDeque<Turn>,
    /// Latest last. The provider holds these histories, and later requests add to them.
    finished: VecDeque<Finished>,
}

struct Turn {
    lane: Option<Name>,
    exchange: Exchange,
    history: Chain,
    /// It asks for no output, and only prepares the provider.
    is_warm_up: bool,
    /// Its `response.created` has come.
    has_begun: bool,
    doubt: Option<Doubt>,
}

/// An error that came after a response had begun. It may have been about another frame, and a last event with
/// usage may still follow, so it counts only if none does.
struct Doubt {
    code: Option<Name>,
    at: Time,
}

struct Finished {
    lane: Option<Name>,
    response_id: Option<Name>,
    history: Chain,
    /// For a response that steering starts with no request of its own.
    successor: Exchange,
}

impl Socket {
    pub fn new(served: Served) -> Self {
        Self { served, in_flight: VecDeque::new(), finished: VecDeque::new() }
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.iter().all(|turn| turn.doubt.is_some())
    }

    /// `arrival` has the handshake's headers, and the client's frame as its body.
    pub fn client_frame(&mut self, observer: &Observer, arrival: Arrival<'_>) -> Vec<Record> {
        let frame = Json::new(arrival.body.unwrap_or_default());
        let [kind, lane, previous, generate] =
            frame.fields(["type", "stream_id", "previous_response_id", "generate"]);
        if !kind.is("response.create") {
            return Vec::new();
        }
        let previous = previous.token();
        let earlier =
            self.finished.iter().rfind(|finished| previous.is_some() && finished.response_id == previous);
        let at = arrival.at;
        let begun = observer.begin_after(arrival, true, earlier.map(|finished| &finished.history));
        let is_warm_up = generate.raw() == b"false";
        self.start(Turn { is_warm_up, ..Turn::new(lane_of(lane), begun.exchange, begun.history) }, at);
        let overflow =
            (self.in_flight.len() > MAX_IN_FLIGHT).then(|| self.finish(0, Ending::Broken, at)).flatten();
        begun.new_blocks.into_iter().chain(overflow).collect()
    }

    /// Forgets the request `id`, which was the last frame, if there is an `objection` to it. Gives that, and its lane.
    pub fn withdraw<T>(
        &mut self,
        id: RequestId,
        objection: impl FnOnce(&Request) -> Option<T>,
    ) -> Option<(T, Option<Name>)> {
        let request =
            self.in_flight.back().map(|turn| turn.exchange.request()).filter(|last| last.id == id)?;
        Some((objection(request)?, self.in_flight.pop_back()?.lane))
    }

    /// `next_id` and `now` are asked only when they are needed, which for most frames is never.
    pub fn server_frame(
        &mut self,
        frame: &[u8],
        next_id: impl FnOnce(Time) -> RequestId,
        now: impl Fn() -> Time,
    ) -> Option<Record> {
        let data = Json::new(frame);
        let (kind, has_lanes) = (data.get("type"), self.in_flight.iter().any(|turn| turn.lane.is_some()));
        let event = kind.raw().strip_prefix(b"\"response.").and_then(|rest| rest.strip_suffix(b"\""));
        let starts = event == Some(b"created");
        let lane = if has_lanes || starts { lane_of(data.get("stream_id")) } else { None };
        if kind.is("error") {
            return self.take_error(&lane, data, now());
        }
        // Other frames, such as rate limits, are about the connection.
        let ends = matches!(event?, b"completed" | b"incomplete" | b"failed" | b"cancelled");
        let overtaken = self.first_in(&lane).filter(|index| starts && self.in_flight[*index].has_begun);
        let overtaken = overtaken.and_then(|index| self.finish(index, Ending::Broken, now()));
        let index = self.first_in(&lane);
        let Some(index) =
            index.or_else(|| starts.then(|| self.start_successor(lane, next_id(now()), now()))?)
        else {
            return overtaken;
        };
        let turn = &mut self.in_flight[index];
        turn.has_begun |= starts;
        turn.doubt = None;
        turn.feed(StatusCode::OK, data, &now);
        if ends { self.finish(index, Ending::Complete, now()) } else { overtaken }
    }

    /// Records whatever is still running when the socket closes.
    pub fn close(&mut self, ending: Ending, now: Time) -> Vec<Record> {
        (0..self.in_flight.len()).filter_map(|_| self.finish(0, ending, now)).collect()
    }

    fn first_in(&self, lane: &Option<Name>) -> Option<usize> {
        self.in_flight.iter().position(|turn| turn.lane == *lane)
    }

    /// One with a status refuses a request that is waiting, if there is one.
    fn take_error(&mut self, lane: &Option<Name>, data: Json<'_>, now: Time) -> Option<Record> {
        let [status, code, error] = data.fields(["status", "code", "error"]);
        let status = status.count().and_then(|status| StatusCode::from_u16(status.try_into().ok()?).ok());
        let waiting = self.in_flight.iter().position(|turn| turn.lane == *lane && !turn.has_begun);
        let index = waiting.filter(|_| status.is_some()).or(self.first_in(lane))?;
        let turn = &mut self.in_flight[index];
        if turn.has_begun {
            let code = [code, error.get("code"), error.get("type")].into_iter().find_map(Json::token);
            turn.doubt = Some(Doubt { code, at: now });
            return None;
        }
        turn.feed(status.unwrap_or(StatusCode::OK), data, || now);
        self.finish(index, Ending::Complete, now)
    }

    fn start(&mut self, mut turn: Turn, at: Time) {
        turn.exchange.start_attempt(self.served.clone(), at);
        self.in_flight.push_back(turn);
    }

    fn start_successor(&mut self, lane: Option<Name>, id: RequestId, at: Time) -> Option<usize> {
        if self.in_flight.len() >= MAX_IN_FLIGHT {
            return None;
        }
        let last = self.finished.iter().rfind(|finished| finished.lane == lane).or(self.finished.back())?;
        self.start(Turn::new(lane, last.successor.successor(id, at), last.history.clone()), at);
        Some(self.in_flight.len() - 1)
    }

    fn finish(&mut self, index: usize, ending: Ending, now: Time) -> Option<Record> {
        let Turn { lane, mut exchange, history, is_warm_up, doubt, .. } = self.in_flight.remove(index)?;
        let now = doubt.map_or(now, |Doubt { code, at }| {
            exchange.fail_as(code);
            at
        });
        let successor = exchange.successor(RequestId::default(), now);
        let facts = exchange.into_facts(ending, now);
        if self.finished.len() == REMEMBERED_RESPONSES {
            self.finished.pop_front();
        }
        self.finished.push_back(Finished {
            lane,
            response_id: facts.0.response_id.clone(),
            history,
            successor,
        });
        let is_billed = !is_warm_up || facts.0.bill.usage().total_input().is_some_and(|tokens| tokens > 0);
        is_billed.then_some(Record::Request(facts))
    }
}

impl Turn {
    fn new(lane: Option<Name>, exchange: Exchange, history: Chain) -> Self {
        Self { lane, exchange, history, is_warm_up: false, has_begun: false, doubt: None }
    }

    /// `status` stands for the head of a response, and counts with the first frame only.
    fn feed(&mut self, status: StatusCode, data: Json<'_>, now: impl Fn() -> Time) {
        if self.exchange.request().status.is_none() {
            self.exchange.end_attempt(Some(status), now());
            self.exchange.respond(status, &HeaderMap::new());
        }
        self.exchange.feed_event(data, now);
    }
}

fn lane_of(stream_id: Json<'_>) -> Option<Name> {
    Name::parse(&stream_id.text()?)
}
