//! Finds the comparison groups of a batch of sessions. Sessions of one group share most of their peers, and
//! each peer is read once.

use std::collections::HashMap;

use wakeline_analysis::score::{Group, Level, MAX_PEERS, MIN_PEERS, Peer};
use wakeline_core::{SessionId, Time};

use crate::Result;
use crate::db::{Tx, params};

/// A session that is being reported on.
pub struct Entrant {
    pub groups: [Group; 4],
    pub figures: Peer,
    /// Later sessions are compared with it.
    pub is_peer: bool,
}

/// Each group's peers, the earliest first.
pub struct Peers(HashMap<i64, Vec<Peer>>);

impl Peers {
    pub fn load<'a>(tx: &mut Tx, entrants: impl Iterator<Item = &'a Entrant> + Clone) -> Result<Self> {
        let (mut peers, mut seeking) = (Self(HashMap::new()), Vec::from_iter(entrants.clone()));
        seeking.sort_unstable_by_key(|entrant| entrant.figures.position());
        for level in 0..4 {
            // The batch's own figures come first, and so replace any that an earlier report left.
            for entrant in entrants.clone().filter(|entrant| entrant.is_peer) {
                peers.0.entry(entrant.groups[level].key).or_default().push(entrant.figures);
            }
            peers.add_stored(tx, level, &seeking)?;
            seeking.retain(|entrant| peers.earlier(entrant, entrant.groups[level]).len() < MIN_PEERS);
        }
        Ok(peers)
    }

    pub fn of(&self, entrant: &Entrant) -> Option<(Level, &[Peer])> {
        let groups = entrant.groups.iter().map(|group| (group.level, self.earlier(entrant, *group)));
        groups.into_iter().find(|(_, peers)| peers.len() >= MIN_PEERS)
    }

    fn earlier(&self, entrant: &Entrant, group: Group) -> &[Peer] {
        let all = self.0.get(&group.key).map_or(&[][..], Vec::as_slice);
        let end = all.partition_point(|peer| peer.position() < entrant.figures.position());
        &all[end.saturating_sub(MAX_PEERS)..end]
    }

    /// `entrants` are in order, and each reads back only as far as the one before it in its group.
    fn add_stored(&mut self, tx: &mut Tx, level: usize, entrants: &[&Entrant]) -> Result<()> {
        let sql = format!(
            "SELECT group_{level}, ended_at, id, peer_cost_nano, active_ms FROM sessions
             WHERE group_{level} = ?1 AND (ended_at, id) >= (?2, ?3) AND (ended_at, id) < (?4, ?5)
             ORDER BY ended_at DESC, id DESC LIMIT {MAX_PEERS}"
        );
        let mut reached = HashMap::new();
        let ranges = entrants.iter().map(|entrant| {
            let (key, to) = (entrant.groups[level].key, entrant.figures.position());
            let from = reached.insert(key, to).unwrap_or((Time::from_millis(i64::MIN), SessionId::default()));
            params![key, from.0, from.1, to.0, to.1]
        });
        tx.query_each(&sql, ranges, |row| {
            let (ended_at, session) = (Time::from_millis(row.int(1)?), row.id(2, SessionId::from_bytes)?);
            let peer = Peer {
                ended_at,
                session,
                cost_nano: row.optional_int(3)?,
                active_ms: row.int(4)?.unsigned_abs(),
            };
            self.0.entry(row.int(0)?).or_default().push(peer);
            Ok(())
        })?;
        for peers in self.0.values_mut() {
            peers.sort_by_key(Peer::position);
            peers.dedup_by_key(|peer| peer.session);
        }
        Ok(())
    }
}
