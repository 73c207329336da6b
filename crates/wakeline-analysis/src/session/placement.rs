//! Places a lane's new requests among its sessions: each extends one, joins two, or opens its own.

use wakeline_core::{SessionId, Time};

use super::{IDLE_GAP, Lane, Session};
use crate::price::PricedRequest;

/// A session that gained requests.
#[derive(Debug)]
pub struct Grown<'a> {
    pub session: Session,
    pub is_new: bool,
    /// Sessions that are now part of this one. Their ids redirect to it.
    pub absorbed: Vec<SessionId>,
    pub added: Vec<&'a PricedRequest>,
}

/// Places `requests` among the `existing` sessions of their lane. `existing` must hold every session that
/// comes within [`IDLE_GAP`] of them.
pub fn place<'a>(
    lane: Lane,
    mut existing: Vec<Session>,
    mut requests: Vec<&'a PricedRequest>,
) -> Vec<Grown<'a>> {
    existing.sort_by_key(|session| session.totals.started_at);
    requests.sort_by_key(|priced| (priced.request.started_at, priced.request.id));
    let (mut existing, mut requests) = (existing.into_iter().peekable(), requests.into_iter().peekable());

    let mut runs: Vec<Grown<'a>> = Vec::new();
    loop {
        let next_request = requests.peek().map(|priced| priced.request.started_at);
        let session =
            existing.next_if(|session| next_request.is_none_or(|next| session.totals.started_at <= next));
        if let Some(session) = session {
            match reaching(&mut runs, session.totals.started_at) {
                Some(run) => run.absorb(session),
                None => runs.push(Grown { session, is_new: false, absorbed: Vec::new(), added: Vec::new() }),
            }
        } else if let Some(priced) = requests.next() {
            match reaching(&mut runs, priced.request.started_at) {
                Some(run) => {
                    run.session.totals.add(priced);
                    run.added.push(priced);
                }
                None => {
                    let session = Session::of(lane, priced);
                    runs.push(Grown { session, is_new: true, absorbed: Vec::new(), added: vec![priced] });
                }
            }
        } else {
            runs.retain(|run| !run.added.is_empty());
            return runs;
        }
    }
}

fn reaching<'r, 'a>(runs: &'r mut [Grown<'a>], start: Time) -> Option<&'r mut Grown<'a>> {
    runs.last_mut().filter(|run| start <= run.session.totals.ended_at + IDLE_GAP)
}

impl Grown<'_> {
    fn absorb(&mut self, other: Session) {
        self.take_id(other.id);
        self.session.totals.merge(other.totals);
    }

    /// A stored id may already be in use, so it beats a new one. Of two stored ids, the older survives.
    pub(super) fn take_id(&mut self, id: SessionId) {
        if std::mem::take(&mut self.is_new) {
            self.session.id = id;
        } else {
            self.absorbed.push(self.session.id.max(id));
            self.session.id = self.session.id.min(id);
        }
    }
}
