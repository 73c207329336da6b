//! A request's parameters, as a type. One that is wrong or unknown is named: a filter must never be ignored.

use std::collections::BTreeMap;

use axum::body::Bytes;
use axum::extract::RawPathParams;
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use wakeline_core::Name;

use super::GET;
use crate::failure::Failure;

pub struct Incoming {
    pub parts: Parts,
    in_path: Vec<(String, String)>,
    body: Bytes,
    /// Whether a sign-in page should offer single sign-on.
    pub offers_sso: bool,
}

/// The input of a route that takes none.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

impl Incoming {
    pub(super) fn new(path: &RawPathParams, parts: Parts, body: Bytes, offers_sso: bool) -> Self {
        Self {
            parts,
            in_path: path.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            body,
            offers_sso,
        }
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        if self.parts.uri.path().starts_with("/api/") && !self.parts.method.is_safe() {
            return serde_path_to_error::deserialize(self.json()?).map_err(invalid);
        }
        let form = serde_urlencoded::to_string(self.pairs()?).unwrap_or_default();
        let fields = serde_urlencoded::Deserializer::new(form_urlencoded::parse(form.as_bytes()));
        serde_path_to_error::deserialize(fields).map_err(invalid)
    }

    /// The body, with the path's parameters among its fields.
    fn json(&self) -> Result<Value, Failure> {
        if self.parts.uri.query().is_some_and(|query| !query.is_empty()) {
            return Err(Failure::BadRequest("This takes a JSON body, and no query.".into()));
        }
        let body: &[u8] = if self.body.is_empty() { b"{}" } else { &self.body };
        let mut fields: Map<_, _> = serde_json::from_slice(body).map_err(|cause| {
            let (line, column) = (cause.line(), cause.column());
            Failure::BadRequest(format!("The body must be a JSON object (line {line}, column {column})."))
        })?;
        fields.extend(self.in_path.iter().map(|(name, value)| (name.clone(), value.as_str().into())));
        Ok(fields.into())
    }

    /// The same request without one parameter of its query.
    pub fn without(&self, name: &str) -> Self {
        let (mut parts, path) = (self.parts.clone(), self.parts.uri.path());
        parts.uri = format!("{path}{}", self.link(&[(name, "")])).parse().unwrap_or(parts.uri);
        Self { parts, in_path: self.in_path.clone(), body: self.body.clone(), offers_sso: self.offers_sso }
    }

    /// A plain visit to the same path, so that nothing of a form finds its way into a link.
    pub fn as_visit(&self) -> Self {
        let mut parts = self.parts.clone();
        (parts.method, parts.uri) = (GET, parts.uri.path().parse().unwrap_or_default());
        Self { parts, in_path: Vec::new(), body: Bytes::new(), offers_sso: self.offers_sso }
    }

    /// This request's query with `changes`, as a link. An empty value takes a parameter out.
    pub fn link(&self, changes: &[(&str, &str)]) -> String {
        let mut pairs = self.pairs().unwrap_or_default();
        pairs.extend(changes.iter().map(|(name, value)| ((*name).into(), (*value).into())));
        pairs.retain(|_, value| !value.is_empty());
        format!("?{}", serde_urlencoded::to_string(pairs).unwrap_or_default())
    }

    /// A blank value, as an empty form field sends, is none.
    pub fn pairs(&self) -> Result<BTreeMap<String, String>, Failure> {
        let sent = if self.parts.method.is_safe() {
            self.parts.uri.query().unwrap_or_default().as_bytes()
        } else {
            &self.body
        };
        let fields = match super::upload::is_upload(&self.parts) {
            true => super::upload::fields(&self.parts, &self.body)?,
            false => form_urlencoded::parse(sent).into_owned().collect(),
        };
        let mut pairs = BTreeMap::new();
        for (name, value) in fields
            .into_iter()
            .chain(self.in_path.iter().cloned())
            .filter(|(_, value)| !value.trim().is_empty())
        {
            // Text that is pasted into a filter often brings spaces. A form's fields, such as a password, stay whole.
            let value = if self.parts.method.is_safe() { value.trim().into() } else { value };
            if pairs.insert(name.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
                return Err(Failure::BadRequest(format!("`{}` is given twice.", Name::new(&name))));
            }
        }
        Ok(pairs)
    }
}

fn invalid(error: serde_path_to_error::Error<impl std::error::Error>) -> Failure {
    let (name, cause) = (Name::new(&error.path().to_string()), error.inner().to_string());
    Failure::BadRequest(match cause.split_once(' ') {
        Some(("unknown", rest)) if rest.starts_with("field") => format!("`{name}` is not a known parameter."),
        Some(("missing", rest)) => format!("The {rest} is needed."),
        _ => format!("`{name}` is invalid: {cause}."),
    })
}
