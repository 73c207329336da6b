//! A script that Node loads before Gemini CLI, for what no setting can do.

use std::io;

use serde_json::Value;

use crate::env::value_of;
use crate::files::scratch;
use crate::intercept::Routes;
use crate::{Env, Launch, Upstream};

const NODE_OPTIONS: &str = "NODE_OPTIONS";

pub(super) struct Preload {
    /// The vendor's upstream, when its requests must be redirected without a base URL.
    pub intercepted: Option<Upstream>,
    /// Whether to choose a session id at each start.
    pub chooses_session: bool,
}

impl Preload {
    pub fn add_to(self, mut launch: Launch, env: &Env, gateway: &str) -> io::Result<Launch> {
        if self.intercepted.is_none() && !self.chooses_session {
            return Ok(launch);
        }
        let hook =
            format!("const CHOOSES_SESSION = {};\n{}", self.chooses_session, include_str!("preload.js"));
        let script = scratch(".cjs", &Routes::to_vendor(self.intercepted).script(gateway, &hook))?;
        // Node reads a quoted option as JSON writes it.
        let (quoted, own) =
            (Value::from(script.to_string_lossy()), value_of(env, NODE_OPTIONS).unwrap_or_default());
        launch.env.insert(NODE_OPTIONS.into(), format!("--require {quoted} {own}"));
        Ok(Launch { scratch: Some(script), ..launch })
    }
}
