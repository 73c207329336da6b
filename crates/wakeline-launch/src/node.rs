//! What the agents that run on Node or Bun have in common.

use std::path::PathBuf;

use crate::env::value_of;
use crate::{Env, Obstacle};

pub(crate) const EXTRA_ROOTS: &str = "NODE_EXTRA_CA_CERTS";
const VERIFY: &str = "NODE_TLS_REJECT_UNAUTHORIZED";

/// The certificates that the gateway must trust too. Unlike the agent, it cannot be told to trust them all.
pub(crate) fn extra_roots(env: &Env) -> Result<Vec<PathBuf>, Obstacle> {
    if value_of(env, VERIFY) == Some("0") {
        return Err(Obstacle::Unsupported(VERIFY.into()));
    }
    Ok(value_of(env, EXTRA_ROOTS).map(PathBuf::from).into_iter().collect())
}
