//! Query strings. A parameter that is wrong or unknown is named: a filter must never be ignored silently.

use std::collections::BTreeMap;

use axum::http::Uri;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use wakeline_core::Name;
use wakeline_store::{Paging, RequestFilter, SessionFilter};

use crate::failure::Failure;

const DEFAULT_PAGE_SIZE: u64 = 50;
const MAX_PAGE_SIZE: u64 = 200;

/// Each parameter is taken out as it is read.
pub struct Query(pub BTreeMap<String, String>);

impl Query {
    pub fn of(uri: &Uri) -> Result<Self, Failure> {
        let pairs = axum::extract::Query::<Vec<(String, String)>>::try_from_uri(uri);
        let mut parameters = BTreeMap::new();
        for (name, value) in pairs.map_err(|error| Failure::BadRequest(error.body_text()))?.0 {
            if let Some(earlier) = parameters.insert(name.clone(), value.clone())
                && earlier != value
            {
                return Err(Failure::BadRequest(format!("`{}` is given twice.", Name::new(&name))));
            }
        }
        Ok(Self(parameters))
    }

    /// A blank value, as an empty form field sends, is none.
    pub fn text(&mut self, name: &str) -> Option<Name> {
        Name::parse(&self.0.remove(name)?)
    }

    pub fn value<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, Failure> {
        let parse =
            |text: Name| T::deserialize(IntoDeserializer::<value::Error>::into_deserializer(text.as_str()));
        self.text(name)
            .map(parse)
            .transpose()
            .map_err(|cause| Failure::BadRequest(format!("`{name}` is invalid: {cause}.")))
    }

    pub fn paging(&mut self) -> Result<Paging, Failure> {
        let page = self.number("page", u32::MAX.into())?.unwrap_or(1);
        Ok(Paging { page, page_size: self.number("page_size", MAX_PAGE_SIZE)?.unwrap_or(DEFAULT_PAGE_SIZE) })
    }

    pub fn session_filter(&mut self, team: Option<Name>) -> Result<SessionFilter, Failure> {
        Ok(SessionFilter {
            state: self.value("state")?,
            team,
            owner: self.text("owner"),
            agent: self.text("harness"),
            external_id: self.text("external_session_id"),
            started_from: self.value("started_from")?,
            started_before: self.value("started_before")?,
        })
    }

    pub fn request_filter(&mut self) -> Result<RequestFilter, Failure> {
        Ok(RequestFilter {
            session: self.value("session_id")?,
            agent: self.text("harness"),
            model: self.text("model"),
            outcome: self.value("outcome")?,
        })
    }

    pub fn finish(self) -> Result<(), Failure> {
        let unknown =
            self.0.keys().next().map(|name| format!("`{}` is not a known parameter.", Name::new(name)));
        unknown.map_or(Ok(()), |message| Err(Failure::BadRequest(message)))
    }

    fn number(&mut self, name: &str, max: u64) -> Result<Option<u64>, Failure> {
        let parse = |text: Name| text.parse().ok().filter(|number| (1..=max).contains(number));
        let invalid = || Failure::BadRequest(format!("`{name}` must be a whole number from 1 to {max}."));
        self.text(name).map(|text| parse(text).ok_or_else(invalid)).transpose()
    }
}
