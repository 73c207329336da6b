//! Ids. Those of requests and sessions are version 7 UUIDs, so they sort by time.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uuid::{Builder, Uuid};

use crate::{Name, Source, Time};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Uuid);

        impl $name {
            pub const fn from_bytes(bytes: [u8; 16]) -> Self {
                Self(Uuid::from_bytes(bytes))
            }

            pub const fn as_bytes(&self) -> &[u8; 16] {
                self.0.as_bytes()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

id! {
    /// Given when a request is captured, and also the id of its request log.
    RequestId
}
id! { SessionId }
id! {
    /// A user or a service account.
    OwnerId
}
id! {
    /// An owner, an agent, and the session id that the agent sent, if any.
    ConversationId
}

id! {
    /// An owner's agent, on one machine, in one project.
    IdentityId
}
id! {
    /// A hash of whatever a client calls its machine.
    Machine
}

impl RequestId {
    /// For a source that may be read again: the same `key` and time give the same id.
    pub fn derived(owner: OwnerId, source: Source, key: &[u8], at: Time) -> Self {
        Self(timed(at, &digest(&[owner.as_bytes(), <&str>::from(source).as_bytes(), key])))
    }

    /// `sequence` orders the requests of one millisecond. Each process starts its own at a random value.
    pub fn new(at: Time, sequence: u64) -> Self {
        let mut tail = [0; 10];
        tail[2..].copy_from_slice(&sequence.to_be_bytes());
        Self(timed(at, &tail))
    }

    pub fn time(self) -> Time {
        Time::from_millis((self.0.as_u128() >> 80) as i64)
    }

    /// Sorts before every request that starts at `at` or later, and after every earlier one.
    pub fn before_all_at(at: Time) -> Self {
        Self(Uuid::from_u128(u128::from(at.millis_since(Time::default())) << 80))
    }
}

impl SessionId {
    pub fn opened_by(request: RequestId, at: Time) -> Self {
        Self(timed(at, &digest(&[b"session", request.as_bytes()])))
    }

    /// Another id, for a session that was part of `parent`.
    pub fn split_from(self, parent: Self, edition: i64, at: Time) -> Self {
        Self(timed(at, &digest(&[self.as_bytes(), parent.as_bytes(), &edition.to_le_bytes()])))
    }

    /// That of a conversation which was declared. Once it has requests, this redirects to their first session.
    pub fn declared(owner: OwnerId, external_id: &Name) -> Self {
        Self(derived(&[b"declared", owner.as_bytes(), external_id.as_bytes()]))
    }
}

impl IdentityId {
    pub fn of(owner: OwnerId, project: Option<&Name>, agent_type: &Name, machine: Machine) -> Self {
        let project = project.map_or(&b""[..], |project| project.as_bytes());
        Self(derived(&[b"identity", owner.as_bytes(), project, agent_type.as_bytes(), machine.as_bytes()]))
    }
}

impl Machine {
    /// `None` for a blank text. Case makes no difference, since most are written in hexadecimal.
    pub fn parse(fingerprint: &str) -> Option<Self> {
        let text = fingerprint.trim().to_ascii_lowercase();
        (!text.is_empty()).then(|| Self(derived(&[b"machine", text.as_bytes()])))
    }
}

impl OwnerId {
    /// Derived rather than assigned, so that a gateway knows its callers without asking the database.
    /// Only ASCII is folded: the Kelvin sign would otherwise pass for someone else's `k`.
    pub fn of_user(email: &str) -> Self {
        Self(derived(&[b"user", email.to_ascii_lowercase().as_bytes()]))
    }

    pub fn of_service_account(name: &str) -> Self {
        Self(derived(&[b"service account", name.to_ascii_lowercase().as_bytes()]))
    }
}

impl ConversationId {
    pub fn of(owner: OwnerId, agent: Option<&Name>, external_id: Option<&Name>) -> Self {
        let [agent, external_id] =
            [agent, external_id].map(|name| name.map_or(&b""[..], |name| name.as_bytes()));
        Self(derived(&[owner.as_bytes(), agent, external_id]))
    }
}

fn timed(at: Time, tail: &[u8; 10]) -> Uuid {
    Builder::from_unix_timestamp_millis(at.millis_since(Time::default()), tail).into_uuid()
}

/// Requests come in runs of one conversation, so the last id is remembered.
fn derived(parts: &[&[u8]]) -> Uuid {
    thread_local! {
        static LAST: RefCell<(Vec<Vec<u8>>, Uuid)> = RefCell::default();
    }
    LAST.with_borrow_mut(|(last, id)| {
        if last != parts {
            last.resize_with(parts.len(), Vec::new);
            parts.iter().zip(last).for_each(|(part, kept)| (*part).clone_into(kept));
            *id = Builder::from_custom_bytes(digest(parts)).into_uuid();
        }
        *id
    })
}

fn digest<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u32).to_le_bytes()).update(part);
    }
    let hash = hasher.finalize();
    std::array::from_fn(|index| hash.as_bytes()[index])
}
