//! An agent's environment variables, and its proxy among them.

use std::collections::BTreeMap;

pub type Env = BTreeMap<String, String>;

pub(crate) const PROXY_VARIABLES: [&str; 3] = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];
/// The address that the gateway listens on.
const LOOPBACK: &str = "127.0.0.1";

/// `None` also for a blank one.
pub(crate) fn value_of<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

/// The variables that keep traffic for the gateway away from the agent's proxy, if it has one.
pub(crate) fn proxy_bypass(env: &Env) -> Env {
    proxy_bypass_for(env, Some(LOOPBACK))
}

pub(crate) fn proxy_bypass_for(env: &Env, host: Option<&str>) -> Env {
    let Some(host) = host else { return Env::new() };
    let either_case = |name: &str| value_of(env, &name.to_lowercase()).or(value_of(env, name));
    let hosts = match either_case("NO_PROXY") {
        _ if PROXY_VARIABLES.into_iter().all(|name| either_case(name).is_none()) => return Env::new(),
        Some("*") => return Env::new(),
        Some(hosts) => format!("{hosts},{host}"),
        None => host.into(),
    };
    ["NO_PROXY", "no_proxy"].map(|name| (name.into(), hosts.clone())).into()
}
