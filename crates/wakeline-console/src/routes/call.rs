//! What a handler gets, once it is known who is asking.

use wakeline_core::{Caller, Name, Time};

use super::Incoming;
use crate::Console;
use crate::access::{self, Viewer};
use crate::failure::Failure;
use crate::pages::form::Refusal;

/// A request from someone who may use its route.
pub struct Call<'a> {
    pub console: &'a Console,
    pub viewer: &'a Viewer,
    pub incoming: &'a Incoming,
    /// Set while a page is made again for a form that was refused.
    pub refusal: Option<&'a Refusal>,
}

/// A request with a gateway key: from an agent, its hooks or an import.
pub struct KeyCall<'a> {
    pub console: &'a Console,
    pub caller: &'a Caller,
}

impl<'a> Call<'a> {
    pub fn new(console: &'a Console, viewer: &'a Viewer, incoming: &'a Incoming) -> Self {
        Self { console, viewer, incoming, refusal: None }
    }

    /// Who acts, and when, for the audit log.
    pub fn by(&self) -> (&'a Name, Time) {
        (&self.viewer.user.name, self.console.clock.now())
    }

    /// A token must not be able to turn itself into a way in that outlives its revocation.
    pub fn require_browser(&self) -> Result<(), Failure> {
        match access::bearer(&self.incoming.parts.headers) {
            Some(_) => Err(Failure::Forbidden("Sign in with a browser to do this.")),
            None => Ok(()),
        }
    }
}
