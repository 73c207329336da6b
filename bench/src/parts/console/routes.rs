//! Everything that can be read, as the server itself tells it, so that a new list or page is never left out.

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::server::Server;
use crate::site::{ADMIN_TOKEN, KEY};

const DOCUMENT: &str = "/api/openapi.json";

/// Each path with the credential that opens it.
pub fn all(server: &mut Server) -> Result<Vec<(String, &'static str)>> {
    let mut routes = endpoints(server)?;
    routes.extend(pages(server)?.into_iter().map(|path| (path, ADMIN_TOKEN)));
    routes.extend([DOCUMENT, "/healthz", "/readyz", "/metrics"].map(|path| (path.into(), ADMIN_TOKEN)));
    Ok(routes)
}

/// Each `GET` of the OpenAPI document. An id comes from its list, and a page is as long as it can be.
fn endpoints(server: &mut Server) -> Result<Vec<(String, &'static str)>> {
    let identity =
        json!({ "project": "acme/project7", "agent_type": "codex", "machine_fingerprint": "laptop" });
    let identity: Value =
        serde_json::from_slice(server.ask("/api/v1/agents/identities", KEY, Some(&identity))?)?;
    let (document, mut endpoints) = (server.get(DOCUMENT)?, Vec::new());
    let paths = document["paths"].as_object().context("the document has no paths")?;
    for (path, operation) in paths.iter().filter_map(|(path, methods)| Some((path, methods.get("get")?))) {
        let takes_key = operation["security"][0].get("key").is_some();
        let is_paged =
            operation["parameters"].as_array().into_iter().flatten().any(|it| it["name"] == "page_size");
        let path = match path.strip_suffix("/{id}") {
            Some(list) => {
                let listed = if takes_key { json!({ "items": [identity] }) } else { server.get(list)? };
                let id = listed["items"].as_array().and_then(|items| items.last()?["id"].as_str());
                format!("{list}/{}", id.with_context(|| format!("{list} is empty"))?)
            }
            // An export refuses more than 10,000 sessions.
            None if path.contains('.') => format!("{path}?owner=user7@example.com"),
            None if is_paged => format!("{path}?page_size=200"),
            None => path.clone(),
        };
        endpoints.push((path, if takes_key { KEY } else { ADMIN_TOKEN }));
    }
    Ok(endpoints)
}

/// One of each kind of page that the navigation leads to, directly or not.
fn pages(server: &mut Server) -> Result<Vec<String>> {
    let (mut found, mut kinds, mut next) = (vec!["/admin/account".to_owned()], HashSet::new(), 0);
    kinds.insert(kind(&found[0]));
    while let Some(path) = found.get(next) {
        let page = String::from_utf8_lossy(server.ask(path, ADMIN_TOKEN, None)?).replace("&amp;", "&");
        let links = page.split("href=\"").filter_map(|rest| rest.split(['"', '#']).next());
        found.extend(
            links.filter(|link| link.starts_with("/admin/") && kinds.insert(kind(link))).map(String::from),
        );
        next += 1;
    }
    Ok(found)
}

/// The path without its query and its ids.
fn kind(link: &str) -> String {
    let is_id = |segment: &str| segment.contains(|letter: char| letter.is_ascii_digit());
    let path = link.split('?').next().unwrap_or_default();
    Vec::from_iter(path.split('/').map(|segment| if is_id(segment) { "{id}" } else { segment })).join("/")
}
