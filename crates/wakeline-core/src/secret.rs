//! Secrets, and the hashes that stand in for private things.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use crate::OwnerId;
use crate::textual::text_or_number;

/// A key or token. It can be neither printed nor serialised by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Credential(String);

impl Credential {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// `prefix` and then 256 random bits.
    pub fn from_random(prefix: &str, random: [u8; 32]) -> Self {
        Self(format!("{prefix}{}", blake3::Hash::from_bytes(random).to_hex()))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn hash(&self) -> TokenHash {
        TokenHash::of(self.0.as_bytes())
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential(hidden)")
    }
}

/// What a token is looked up by. A random token needs no slow password hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TokenHash([u8; 32]);

impl TokenHash {
    pub fn of(token: &[u8]) -> Self {
        Self(blake3::hash(token).into())
    }

    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

/// Lives outside the database, so that a copy of the database cannot be used to test guesses at content.
#[derive(Clone)]
pub struct DeploymentSecret([u8; 32]);

impl DeploymentSecret {
    pub fn new(secret: &Credential) -> Self {
        Self(blake3::derive_key("wakeline deployment secret", secret.0.as_bytes()))
    }

    /// Shows whether two processes hold the same secret, and nothing more.
    pub fn check_value(&self) -> String {
        blake3::keyed_hash(&self.0, b"check").to_hex().to_string()
    }

    pub fn owner_key(&self, owner: OwnerId) -> OwnerKey {
        OwnerKey(blake3::keyed_hash(&self.0, owner.as_bytes()).into())
    }
}

/// Keys one owner's fingerprints, so that equal content cannot be matched across owners.
#[derive(Clone)]
pub struct OwnerKey([u8; 32]);

impl OwnerKey {
    /// For the owner's own client, so that what it fingerprints matches what the gateway does.
    pub fn to_credential(&self) -> Credential {
        Credential::from_random("", self.0)
    }

    pub fn from_credential(key: &Credential) -> Option<Self> {
        blake3::Hash::from_hex(key.expose()).ok().map(|hash| Self(hash.into()))
    }

    pub fn fingerprint(&self, bytes: &[u8]) -> Fingerprint {
        let hash = blake3::keyed_hash(&self.0, bytes);
        Fingerprint(u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index])))
    }
}

/// Equal for equal content of one owner, and useless for recovering it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(pub u64);

// Many readers of JSON round a large number.
text_or_number!(Fingerprint);

impl FromStr for Fingerprint {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fingerprints_differ_by_owner_and_by_deployment() {
        let print = |secret: &str, email| {
            DeploymentSecret::new(&Credential::new(secret))
                .owner_key(OwnerId::of_user(email))
                .fingerprint(b"x")
        };
        assert_eq!(print("one", "ada@example.com"), print("one", "Ada@Example.com"));
        assert_ne!(print("one", "ada@example.com"), print("one", "bob@example.com"));
        assert_ne!(print("one", "ada@example.com"), print("two", "ada@example.com"));
    }
}
