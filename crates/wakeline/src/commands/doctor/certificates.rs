//! Whether an agent trusts the server that Wakeline itself has reached.

use std::process::{Command, Stdio};

use wakeline_launch::{Agent, Fault};

use crate::connection::{Mode, Server};

const PRINT_FAILURE: &str = "fetch(process.argv[1], { signal: AbortSignal.timeout(5000) })
    .catch(error => console.log(error.cause?.code)).then(() => process.exit())";
/// Node's codes for a chain that leads to none of its authorities.
const UNKNOWN_ISSUER: [&str; 5] = [
    "DEPTH_ZERO_SELF_SIGNED_CERT",
    "SELF_SIGNED_CERT_IN_CHAIN",
    "UNABLE_TO_GET_ISSUER_CERT",
    "UNABLE_TO_GET_ISSUER_CERT_LOCALLY",
    "UNABLE_TO_VERIFY_LEAF_SIGNATURE",
];

/// Node is asked, since what it trusts depends on its build, its version and several variables.
pub fn distrust(agent: &Agent, server: &Server) -> Option<Fault> {
    if !agent.runs_on_node || server.mode == Mode::HooksOnly || !server.url.starts_with("https:") {
        return None;
    }
    let url = format!("{}/healthz", server.url.trim_end_matches('/'));
    let answer = Command::new("node").args(["-e", PRINT_FAILURE, &url]).stdin(Stdio::null()).output().ok()?;
    UNKNOWN_ISSUER.contains(&String::from_utf8_lossy(&answer.stdout).trim()).then(|| {
        Fault::new(
            "Node does not trust the server's certificate, so the agent cannot reach it",
            "Set NODE_EXTRA_CA_CERTS to the file of the authority that issued it.",
        )
    })
}
