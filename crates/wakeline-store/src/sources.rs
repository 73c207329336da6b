//! Which sources each owner has used. Requests are looked up for merging only as far as that calls for, so a
//! gateway on its own pays nothing for it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use wakeline_analysis::merge::Keys;
use wakeline_core::{OwnerId, Record, Request, SessionId, Source, Sources};

use crate::db::{Tx, params};
use crate::{Result, requests};

pub struct OwnerSources(HashMap<OwnerId, Sources>);

/// By what one of an owner's requests may turn out to be another.
#[derive(Clone, Copy, PartialEq)]
pub enum Matching {
    Never,
    ByResponseId,
    ByAllKeys,
}

impl OwnerSources {
    pub fn of(tx: &mut Tx, owners: impl IntoIterator<Item = OwnerId>) -> Result<Self> {
        let sets = BTreeSet::from_iter(owners).into_iter().map(|owner| params![owner]);
        let rows =
            tx.query_each("SELECT owner_id, sources FROM owner_sources WHERE owner_id = ?1", sets, |row| {
                Ok((row.id(0, OwnerId::from_bytes)?, Sources::from_u64_truncated(row.int(1)?.unsigned_abs())))
            })?;
        Ok(Self(rows.into_iter().collect()))
    }

    /// Notes the sources of `records`. Where one is new, the owner's stored requests get the keys that it needs.
    pub fn after(tx: &mut Tx, records: &[Record]) -> Result<Self> {
        let mut used = BTreeMap::<OwnerId, Sources>::new();
        for record in records {
            *used.entry(record.stamp().0).or_default() |= match record {
                Record::Request(facts) => facts.0.sources,
                Record::Declaration(declaration) => declaration.source.into(),
                _ => Sources::empty(),
            };
        }
        let mut known = Self::of(tx, used.keys().copied())?;
        for (owner, sources) in used {
            let (before, matching) = (known.used_by(owner), known.matching(owner));
            if !before.is_superset(sources) {
                let sql = "INSERT INTO owner_sources (owner_id, sources) VALUES (?1, ?2)
                           ON CONFLICT (owner_id) DO UPDATE SET sources = ?2";
                tx.execute(sql, params![owner, (before | sources).as_u64()])?;
                known.0.insert(owner, before | sources);
                if known.matching(owner) != matching {
                    known.add_keys(tx, owner)?;
                }
            }
        }
        Ok(known)
    }

    /// Whether something other than the gateway has spoken of this owner.
    pub fn goes_beyond_gateway(&self, owner: OwnerId) -> bool {
        !(self.used_by(owner) - Source::Gateway).is_empty()
    }

    pub fn matching(&self, owner: OwnerId) -> Matching {
        let sources = self.used_by(owner) - Source::Hook - Source::AgentApi;
        if (sources - Source::Gateway).is_empty() {
            Matching::Never
        } else if sources == Source::Transcript {
            Matching::ByResponseId
        } else {
            Matching::ByAllKeys
        }
    }

    /// The keys of the response id, the request id and the usage. The lowest bit of each is `is_gateway_only`,
    /// so that the gateway's requests can be looked up without finding each other.
    pub fn keys(&self, request: &Request, is_gateway_only: bool) -> [Option<i64>; 3] {
        let keys = match self.matching(request.origin.owner) {
            Matching::Never => Keys::default(),
            Matching::ByResponseId => Keys { request_id: None, usage: None, ..Keys::of(request) },
            Matching::ByAllKeys => Keys::of(request),
        };
        let marked = |key: u64| (key << 1 | u64::from(is_gateway_only)).cast_signed();
        [keys.response_id, keys.request_id, keys.usage].map(|key| key.map(marked))
    }

    pub fn stored_keys(&self, request: &Request) -> [Option<i64>; 3] {
        self.keys(request, request.sources == Source::Gateway)
    }

    fn used_by(&self, owner: OwnerId) -> Sources {
        self.0.get(&owner).copied().unwrap_or_default()
    }

    fn add_keys(&self, tx: &mut Tx, owner: OwnerId) -> Result<()> {
        let sql = "SELECT id FROM sessions WHERE owner_id = ?1";
        for session in tx.query(sql, params![owner], |row| row.id(0, SessionId::from_bytes))? {
            let sets = requests::of_session(tx, session)?.into_iter().map(|priced| {
                let [response, request, usage] = self.stored_keys(&priced.request);
                params![priced.request.id, response, request, usage]
            });
            let sql = "UPDATE requests SET response_key = ?2, request_key = ?3, usage_key = ?4 WHERE id = ?1";
            tx.execute_each(sql, sets)?;
        }
        Ok(())
    }
}
