//! The stored people at one moment, in a form that can be kept outside the database. It has only the hashes of keys,
//! and nothing of passwords.

use wakeline_core::{Owner, People, Team, Time, Token, TokenHash};

use super::roster::Roster;
use crate::Result;
use crate::db::packed;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredPeople {
    /// Grows with each change.
    pub edition: i64,
    pub people: People,
    pub(super) roster: Option<Roster>,
}

type Packed = (i64, Vec<Owner>, Vec<Team>, Vec<([u8; 32], Token)>, Option<Roster>);

impl StoredPeople {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let People { owners, teams, tokens } = &self.people;
        let tokens = Vec::from_iter(tokens.iter().map(|(hash, token)| (hash.as_bytes(), token)));
        packed(&(
            self.edition,
            Vec::from_iter(owners.values()),
            Vec::from_iter(teams.values()),
            tokens,
            &self.roster,
        ))
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (edition, owners, teams, tokens, roster): Packed = rmp_serde::from_slice(bytes).ok()?;
        let tokens = tokens.into_iter().map(|(hash, token)| (TokenHash::from_bytes(hash), token));
        Some(Self { edition, people: people(owners, teams, tokens), roster })
    }

    /// As they will be once a server has started with `configured`.
    pub fn under(mut self, configured: &People, now: Time) -> People {
        self.roster.iter().for_each(|roster| roster.foresee(configured, &mut self.people, now));
        self.people
    }
}

pub fn people(
    owners: Vec<Owner>,
    teams: Vec<Team>,
    tokens: impl IntoIterator<Item = (TokenHash, Token)>,
) -> People {
    People {
        owners: owners.into_iter().map(|owner| (owner.id, owner)).collect(),
        teams: teams.into_iter().map(|team| (team.id.clone(), team)).collect(),
        tokens: tokens.into_iter().collect(),
    }
}
