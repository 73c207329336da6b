//! Rows of the `declarations` table, and what a change in one does to its conversation's sessions.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use wakeline_analysis::session::{Declarations, Session, inherit, is_unnamed_on_the_wire};
use wakeline_core::{Name, OwnerId, Record, Request, SessionId, Time};

use crate::db::{Tx, packed, params};
use crate::governance::identities;
use crate::sources::OwnerSources;
use crate::{Result, Store, sessions};

/// The declarations that one batch has met.
pub struct Declaring<'a> {
    sources: &'a OwnerSources,
    /// `None` where there is none.
    known: HashMap<SessionId, Option<Declarations>>,
    /// Conversations whose sessions must be looked over once the requests are placed.
    to_settle: BTreeSet<SessionId>,
    /// Sessions whose requests may now inherit something else.
    pub unsettled: Vec<SessionId>,
}

impl Store {
    /// By the id that the agent API gives.
    pub fn declarations(&self, id: SessionId) -> Result<Option<Declarations>> {
        Ok(self.pool.read(|tx| find(tx, [id]))?.pop())
    }
}

impl<'a> Declaring<'a> {
    pub fn store(tx: &mut Tx, records: &[Record], sources: &'a OwnerSources) -> Result<Self> {
        let mut heard = BTreeMap::<SessionId, Declarations>::new();
        for one in identities::without_revoked(tx, records)?.into_iter().filter_map(Declarations::of) {
            heard.entry(one.id()).and_modify(|all| all.merge(one.clone())).or_insert(one);
        }
        let mut stored: HashMap<_, _> =
            find(tx, heard.keys().copied())?.into_iter().map(|one| (one.id(), one)).collect();
        let mut this =
            Self { sources, known: HashMap::new(), to_settle: BTreeSet::new(), unsettled: Vec::new() };
        let (mut rows, mut spans, mut moved) = (Vec::new(), Vec::new(), Vec::new());
        for (id, mut all) in heard {
            let (news, before) = (all.reach(), stored.remove(&id));
            before.iter().for_each(|before| all.merge(before.clone()));
            if before.as_ref() != Some(&all) {
                let (from, until) = all.reach().unzip();
                rows.push(params![id, all.owner, all.last_heard_at(), from, until, packed(&all)?]);
                spans.extend(news.map(|news| (all.owner, all.around(news))));
                if before.as_ref().and_then(project) != project(&all) {
                    moved.push((all.owner, all.external_id.clone()));
                }
                this.to_settle.insert(id);
            }
            this.known.insert(id, Some(all));
        }
        tx.execute_each(
            "INSERT INTO declarations (id, owner_id, last_heard_at, reaches_from, reaches_until, facts)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT (id) DO UPDATE SET last_heard_at = ?3, reaches_from = ?4, reaches_until = ?5, facts = ?6",
            rows,
        )?;
        let mut near = sessions::of_owners_between(tx, spans)?;
        near.retain(|session| {
            session.totals.may_inherit_session && is_unnamed_on_the_wire(session.agent.as_ref())
        });
        near.extend(of_conversations(tx, moved.iter().map(|(owner, id)| (*owner, id)))?);
        this.unsettled =
            near.iter().filter(|session| session.totals.requests > 0).map(|session| session.id).collect();
        Ok(this)
    }

    /// Gives each request the session id and the project that it inherits.
    pub fn bequeath(&mut self, tx: &mut Tx, requests: &mut [&mut Request]) -> Result<()> {
        let mut unnamed = BTreeMap::<_, Vec<&mut Request>>::new();
        for request in
            requests.iter_mut().filter(|request| self.sources.goes_beyond_gateway(request.origin.owner))
        {
            if request.origin.external_session.is_none()
                && is_unnamed_on_the_wire(request.origin.agent.as_ref())
            {
                unnamed.entry((request.origin.owner, request.started_at.day())).or_default().push(request);
            }
        }
        for ((owner, day), requests) in unnamed {
            let sql = "SELECT facts FROM declarations WHERE owner_id = ?1 AND reaches_until >= ?2 AND reaches_from < ?3";
            let day = params![owner, Time::of_day(day), Time::of_day(day + 1)];
            let candidates: Vec<Declarations> = tx.query(sql, day, |row| row.facts(0))?;
            requests.into_iter().for_each(|request| inherit::session(request, candidates.iter()));
        }
        let ids: Vec<_> = requests
            .iter()
            .map(|request| self.id_of(request.origin.owner, request.origin.external_session.as_ref()))
            .collect();
        self.load(tx, ids.iter().flatten().copied())?;
        for (request, id) in requests.iter_mut().zip(ids) {
            self.get(id).into_iter().for_each(|declarations| inherit::project(request, declarations));
        }
        Ok(())
    }

    /// Tells a session what was declared of its conversation. Its requests have been through `bequeath`.
    pub fn tell(&self, session: &mut Session) {
        let id = self.id_of(session.owner, session.external_id.as_ref());
        session.declared = self.get(id).map(|declarations| declarations.declared.clone());
    }

    /// Notes a session that has come or gone.
    pub fn watch(&mut self, session: &Session) {
        self.to_settle.extend(self.id_of(session.owner, session.external_id.as_ref()));
    }

    /// A declared conversation with no requests is one session. One with requests is its windows, and no more.
    pub fn settle(mut self, tx: &mut Tx) -> Result<()> {
        let ids = std::mem::take(&mut self.to_settle);
        self.load(tx, ids.iter().copied())?;
        let declared: Vec<_> = ids.into_iter().filter_map(|id| self.get(Some(id))).collect();
        let mut stored = HashMap::<_, Vec<Session>>::new();
        for session in of_conversations(tx, declared.iter().map(|one| (one.owner, &one.external_id)))? {
            stored.entry(self.id_of(session.owner, session.external_id.as_ref())).or_default().push(session);
        }
        let (mut alone, mut joins, mut redirects, mut told) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for one in declared {
            let (id, sessions) = (one.id(), stored.remove(&Some(one.id())).unwrap_or_default());
            let (mut windows, stand_in): (Vec<_>, Vec<_>) =
                sessions.into_iter().partition(|session| session.id != id);
            match windows.iter().min_by_key(|window| window.totals.started_at) {
                None => alone.extend(Some(one.session()).filter(|session| stand_in.first() != Some(session))),
                Some(first) if stand_in.is_empty() => redirects.push((id, first.id)),
                Some(first) => joins.push((id, first.id)),
            }
            windows.retain(|window| window.declared.as_ref() != Some(&one.declared));
            told.extend(
                windows.into_iter().map(|window| Session { declared: Some(one.declared.clone()), ..window }),
            );
        }
        tx.execute_each(
            "DELETE FROM session_redirects WHERE id = ?1",
            alone.iter().map(|session| params![session.id]),
        )?;
        sessions::save(tx, &alone)?;
        sessions::join(tx, &joins)?;
        sessions::redirect(tx, &redirects)?;
        sessions::restate(tx, &told)
    }

    fn id_of(&self, owner: OwnerId, external_id: Option<&Name>) -> Option<SessionId> {
        Some(SessionId::declared(owner, external_id.filter(|_| self.sources.goes_beyond_gateway(owner))?))
    }

    fn get(&self, id: Option<SessionId>) -> Option<&Declarations> {
        self.known.get(&id?)?.as_ref()
    }

    fn load(&mut self, tx: &mut Tx, ids: impl Iterator<Item = SessionId>) -> Result<()> {
        let missing: BTreeSet<_> = ids.filter(|id| !self.known.contains_key(id)).collect();
        self.known.extend(missing.iter().map(|id| (*id, None)));
        self.known.extend(find(tx, missing)?.into_iter().map(|one| (one.id(), Some(one))));
        Ok(())
    }
}

fn project(declarations: &Declarations) -> Option<&Name> {
    declarations.declared.attribution.project()
}

pub fn find(tx: &mut Tx, ids: impl IntoIterator<Item = SessionId>) -> Result<Vec<Declarations>> {
    tx.query_each(
        "SELECT facts FROM declarations WHERE id = ?1",
        ids.into_iter().map(|id| params![id]),
        |row| row.facts(0),
    )
}

/// Whatever their agent: declarations join on the owner and the session id.
fn of_conversations<'a>(tx: &mut Tx, ids: impl Iterator<Item = (OwnerId, &'a Name)>) -> Result<Vec<Session>> {
    let sql = "SELECT facts FROM sessions WHERE external_id = ?2 AND owner_id = ?1";
    tx.query_each(sql, ids.map(|(owner, id)| params![owner, id]), |row| row.facts(0))
}
