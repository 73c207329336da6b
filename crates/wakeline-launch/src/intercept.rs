//! Redirects an agent from the inside, with a script that rewrites a model request's URL as it is sent.
//!
//! The agent still sees its own base URLs, so it shapes its requests, lists its providers and picks its model
//! as it always does. A request goes to an upstream only if it was addressed there, so a setting that a survey
//! misses can leave traffic unrecorded, but cannot send a credential to another host.

pub(crate) mod connect;

use std::io;

use serde_json::{Value, json};
use tempfile::TempPath;

use crate::upstream::MAX_ID_LENGTH;
use crate::{Launch, Obstacle, Protocol, Setup, SignIn, Survey, Upstream, env, files, node};

/// Where a ChatGPT sign-in goes. The gateway's own OpenAI upstream covers it.
pub(crate) const CHATGPT: &str = "https://chatgpt.com/backend-api/codex";

/// A protocol, and the URL up to and including the version segment.
pub(crate) type Endpoint = (Protocol, String);

#[derive(Default)]
pub(crate) struct Provider {
    pub name: String,
    pub endpoints: Vec<Endpoint>,
    /// Whether the user has configured it or has a credential for it.
    pub is_set_up: bool,
    pub is_subscribed: bool,
    /// It has a gateway already, or refuses the `stream_options` that a gateway adds.
    pub must_go_direct: bool,
    pub credentials: Vec<String>,
}

/// Where several `providers` share an endpoint, the first that is set up names it. `launch` is given the
/// script, which is `hook` with `intercept` and `ROUTES` in scope.
pub(crate) fn survey(
    setup: &Setup,
    mut providers: Vec<Provider>,
    hook: &'static str,
    launch: impl FnOnce(&TempPath) -> io::Result<Launch> + 'static,
) -> Result<Survey, Obstacle> {
    providers.sort_by_key(|provider| !provider.is_set_up);
    for (_, url) in providers.iter_mut().flat_map(|provider| &mut provider.endpoints) {
        *url = url.trim().trim_end_matches('/').into();
    }
    let direct: Vec<_> = providers.iter().filter(|p| p.must_go_direct).flat_map(|p| &p.endpoints).collect();
    let (mut routes, mut unrelayed, mut credentials) = (Routes::default(), Vec::new(), Vec::new());
    for provider in &providers {
        let endpoints = provider.endpoints.iter().filter(|endpoint| !direct.contains(endpoint));
        if endpoints.filter_map(|endpoint| routes.add(provider, endpoint)).count() > 0 {
            credentials.extend_from_slice(&provider.credentials);
        } else if provider.is_set_up && !unrelayed.contains(&provider.name) {
            unrelayed.push(provider.name.clone());
        }
    }
    let bypass = env::proxy_bypass(&setup.env);
    Ok(Survey {
        upstreams: routes.0.iter().map(|(_, upstream)| upstream.clone()).collect(),
        unrelayed,
        env: setup.env.clone(),
        extra_roots: node::extra_roots(&setup.env)?,
        credentials,
        redirect: Box::new(move |gateway| {
            let script = files::scratch(".mjs", &routes.script(gateway, hook))?;
            let mut launch = launch(&script)?;
            launch.env.extend(bypass);
            Ok(Launch { scratch: Some(script), ..launch })
        }),
    })
}

#[derive(Default)]
pub(crate) struct Routes(Vec<(Endpoint, Upstream)>);

impl Routes {
    pub fn to_vendor(upstream: Option<Upstream>) -> Self {
        let route =
            |upstream: Upstream| ((upstream.protocol, upstream.protocol.vendor_url().into()), upstream);
        Self(upstream.map(route).into_iter().collect())
    }

    /// `hook`, with `intercept` and `ROUTES` in scope.
    pub fn script(&self, gateway: &str, hook: &str) -> String {
        let table = self.0.iter().flat_map(|((_, url), upstream)| rows(url, upstream, &upstream.at(gateway)));
        script(&table.collect(), hook)
    }

    /// `None` when a gateway cannot call the endpoint.
    fn add(&mut self, provider: &Provider, endpoint: &Endpoint) -> Option<()> {
        if self.0.iter().any(|(known, _)| known == endpoint) {
            return Some(());
        }
        let (protocol, url) = (endpoint.0, endpoint.1.as_str());
        let host = url.strip_prefix("https://").or(url.strip_prefix("http://"))?.split('/').next()?;
        // Braces are placeholders that the agent fills in later.
        if host.contains('@') || url.contains(|c: char| !c.is_ascii_graphic() || "{}?#".contains(c)) {
            return None;
        }
        let base_url = match protocol {
            _ if url == protocol.vendor_url() => None,
            Protocol::OpenAi => Some(url).filter(|url| *url != CHATGPT),
            Protocol::Anthropic | Protocol::Gemini => Some(url.strip_suffix(protocol.version())?),
        };
        let mut upstream = Upstream::new(&provider.name, protocol, base_url.map(String::from));
        upstream.is_one_of_several = true;
        upstream.sign_in = match protocol {
            Protocol::OpenAi if url == CHATGPT => SignIn::Subscription,
            Protocol::Anthropic if provider.is_subscribed => SignIn::Subscription,
            _ if provider.is_set_up => SignIn::Own,
            _ => SignIn::Unknown,
        };
        upstream.id = self.free_id(&upstream)?;
        self.0.push((endpoint.clone(), upstream));
        Some(())
    }

    fn free_id(&self, Upstream { id, protocol, .. }: &Upstream) -> Option<String> {
        let has_other_protocol = self.0.iter().any(|(_, used)| used.id == *id && used.protocol != *protocol);
        let by_protocol = has_other_protocol.then(|| format!("-{}", protocol.name()));
        let suffixes = [String::new()].into_iter().chain(by_protocol).chain((2..).map(|n| format!("-{n}")));
        suffixes
            .map(|suffix| format!("{id:.*}{suffix}", MAX_ID_LENGTH - suffix.len()))
            .find(|id| self.0.iter().all(|(_, used)| used.id != *id))
    }
}

fn script(table: &Value, hook: &str) -> String {
    format!("const ROUTES = {table};\n{}\n{hook}", include_str!("intercept/intercept.js"))
}

/// Only the paths of model requests, so that tools and sign-ins on the same host are left alone.
fn rows(url: &str, Upstream { protocol, base_url, .. }: &Upstream, relay: &str) -> Vec<Value> {
    let paths: &[&str] = match protocol {
        Protocol::Anthropic => &["/messages"],
        Protocol::OpenAi => &["/chat/completions", "/responses"],
        Protocol::Gemini => &["/models/"],
    };
    let relay = format!("{relay}{}", protocol.version());
    let chatgpt = (*protocol == Protocol::OpenAi && base_url.is_none()).then(|| url == CHATGPT);
    let row =
        |path| json!({"from": format!("{url}{path}"), "to": format!("{relay}{path}"), "chatgpt": chatgpt});
    paths.iter().map(row).collect()
}
