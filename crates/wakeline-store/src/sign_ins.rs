//! One-time links, browser sessions, known devices and provider identities. Only a token's hash is stored.

mod guesses;

use wakeline_core::{OwnerId, Time, TokenHash};

pub use self::guesses::Allowance;
use crate::db::{Row, params};
use crate::people::audit;
use crate::{AuditEntry, Result, Store};

const IDENTIFIED: &str = "SELECT owner_id FROM sso_identities WHERE subject = ?1";

#[derive(Clone, Copy, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SignIn {
    Link,
    Browser,
    /// A user has approved a request for a key.
    Connect,
    /// Signs nobody in. It shows that a browser has signed in before.
    Device,
}

impl Store {
    pub fn add_sign_in(
        &self,
        kind: SignIn,
        token: TokenHash,
        owner: OwnerId,
        now: Time,
        expires_at: Time,
    ) -> Result<()> {
        self.pool.write(|tx| {
            tx.execute("DELETE FROM sign_ins WHERE expires_at <= ?1", params![now])?;
            tx.execute(
                "INSERT INTO sign_ins (token_hash, kind, owner_id, expires_at) VALUES (?1, ?2, ?3, ?4)",
                params![token.as_bytes().to_vec(), <&str>::from(kind), owner, expires_at],
            )
        })
    }

    pub fn signed_in(&self, kind: SignIn, token: TokenHash, now: Time) -> Result<Option<OwnerId>> {
        let sql = "SELECT owner_id FROM sign_ins WHERE token_hash = ?1 AND kind = ?2 AND expires_at > ?3";
        self.pool
            .read(|tx| tx.query_one(sql, params![token.as_bytes().to_vec(), <&str>::from(kind), now], owner))
    }

    /// Uses the token up, and gives its owner if it was still good.
    pub fn end_sign_in(&self, kind: SignIn, token: TokenHash, now: Time) -> Result<Option<OwnerId>> {
        // Anyone can present a token, and a wrong one must not hold up the writers.
        if self.signed_in(kind, token, now)?.is_none() {
            return Ok(None);
        }
        let sql = "DELETE FROM sign_ins WHERE token_hash = ?1 RETURNING owner_id";
        self.pool.write(|tx| tx.query_one(sql, params![token.as_bytes().to_vec()], owner))
    }

    /// The user whom `issuer` knows as `subject`.
    pub fn identified(&self, issuer: &str, subject: &str) -> Result<Option<OwnerId>> {
        self.pool.read(|tx| tx.query_one(IDENTIFIED, params![identity(issuer, subject)], owner))
    }

    /// Ties `user` to `subject`. Says false if either is tied to another already.
    pub fn bind_identity(
        &self,
        issuer: &str,
        subject: &str,
        user: OwnerId,
        entry: &AuditEntry,
    ) -> Result<bool> {
        let sql = "INSERT INTO sso_identities (subject, owner_id, issuer) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO NOTHING RETURNING owner_id";
        self.pool.write(|tx| {
            match tx.query_one(sql, params![identity(issuer, subject), user, issuer], owner)? {
                Some(_) => audit(tx, entry).map(|()| true),
                None => {
                    Ok(tx.query_one(IDENTIFIED, params![identity(issuer, subject)], owner)? == Some(user))
                }
            }
        })
    }
}

fn identity(issuer: &str, subject: &str) -> Vec<u8> {
    TokenHash::of(format!("{issuer}\0{subject}").as_bytes()).as_bytes().to_vec()
}

fn owner(row: &Row<'_>) -> Result<OwnerId> {
    row.id(0, OwnerId::from_bytes)
}
