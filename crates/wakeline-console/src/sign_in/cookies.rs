//! The cookies that the console sets. No script can read them.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use wakeline_core::TokenHash;

use crate::Console;

#[derive(Clone, Copy)]
pub struct Kind {
    name: &'static str,
    pub lifetime: Duration,
}

/// Keeps a browser signed in.
pub const SESSION: Kind = Kind { name: "wakeline_session", lifetime: Duration::from_hours(14 * 24) };
/// Shows that a browser has signed in to an account before.
pub const DEVICE: Kind = Kind { name: "wakeline_device", lifetime: Duration::from_hours(365 * 24) };
/// Holds a single sign-on that has begun.
pub const OIDC_FLOW: Kind = Kind { name: "wakeline_oidc", lifetime: Duration::from_mins(10) };

impl Kind {
    pub fn read(self, headers: &HeaderMap) -> Option<String> {
        let lines =
            headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let ours = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == self.name)?;
        Some(ours.value().into())
    }

    /// Its value, as the store knows it.
    pub fn token(self, headers: &HeaderMap) -> Option<TokenHash> {
        self.read(headers).map(|value| TokenHash::of(value.as_bytes()))
    }

    pub fn set(self, value: &str) -> Cookie<'static> {
        Cookie::build((self.name, value.to_owned()))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .max_age(self.lifetime.try_into().unwrap_or_default())
            .build()
    }

    pub fn clear(self) -> Cookie<'static> {
        Self { lifetime: Duration::ZERO, ..self }.set("")
    }
}

pub fn redirect(console: &Console, to: &str, cookies: Vec<Cookie<'_>>) -> Response {
    let lines = cookies.into_iter().map(|mut cookie| {
        cookie.set_secure(console.scheme() == "https");
        (header::SET_COOKIE, cookie.to_string())
    });
    (AppendHeaders(lines), Redirect::to(to)).into_response()
}
