//! How an agent's settings carry a Wakeline key.

pub(crate) const KEY_HEADER: &str = "x-wakeline-key";
/// For an agent that insists on an API key, where the server holds the real one.
pub(crate) const STAND_IN_KEY: &str = "held-by-wakeline";

/// Whether some extra headers hold a Wakeline key, and so are meant for a gateway.
pub(crate) fn has_wakeline_key(headers: &str) -> bool {
    headers.to_lowercase().contains(KEY_HEADER)
}
