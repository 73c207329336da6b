//! What a server prints when it is up: a sign-in link, and how to point each agent at it.

use std::io::{self, Write};
use std::net::SocketAddr;

use anyhow::Result;
use wakeline_gateway::{BaseUrl, Provider, ProviderKind};

use crate::commands::{configuration, open};
use crate::config::Config;
use crate::deployment::Deployment;
use crate::logging;

pub fn greet(deployment: &Deployment, address: SocketAddr) -> Result<()> {
    let (config, mut out) = (&deployment.config, Vec::new());
    let url = open::server_url(config, address);
    if config.server.tls.is_some() && config.server.public_url.is_none() {
        tracing::warn!("links start with {url}. If the certificate has another name, set server.public_url");
    }
    // What is printed here is then collected as a log, and a sign-in link is a credential.
    if logging::is_json() {
        tracing::info!(%address, url, version = env!("CARGO_PKG_VERSION"), "listening");
        return Ok(());
    }
    writeln!(out, "Wakeline is listening on {url}\nConfiguration: {}", config.path.display())?;
    if let Some(note) = configuration::unused_file(config) {
        writeln!(out, "{note}")?;
    }
    if config.local_user(None).is_ok() {
        match open::link(deployment, address, None) {
            Ok(link) => writeln!(
                out,
                "\nSign in (once, within 15 minutes; `wakeline open` gives another link):\n  {link}"
            )?,
            Err(error) => {
                writeln!(out, "\nThere is no sign-in link yet ({error:#}). `wakeline open` gives one later.")?
            }
        }
    }
    agent_lines(&mut out, config, &url)?;
    Ok(io::stdout().write_all(&out)?)
}

/// The lines read the key from where the configuration keeps it, so that it never lands in a log.
fn agent_lines(out: &mut impl Write, config: &Config, url: &str) -> Result<()> {
    let first_key = config.local_user(None).ok().and_then(|user| user.keys.first());
    let key =
        first_key.and_then(|key| config.shell_expansion(&key.value)).unwrap_or("YOUR_WAKELINE_KEY".into());
    let providers = config.providers()?;
    let holds_key =
        |kind| providers.iter().find(|provider| provider.kind == kind).map(|p| p.holds_credential());
    // These agents would hand even a loopback request, with its credentials, to the user's proxy.
    let bypass = match url.parse::<BaseUrl>() {
        Ok(server) if ["127.0.0.1", "[::1]", "localhost"].contains(&server.host()) => {
            format!(
                "  export NO_PROXY=\"{},${{no_proxy:-$NO_PROXY}}\"; export no_proxy=\"$NO_PROXY\"\n",
                server.host()
            )
        }
        _ => String::new(),
    };
    if let Some(holds_key) = holds_key(ProviderKind::Anthropic).or(holds_key(ProviderKind::Bedrock)) {
        let credential =
            if holds_key { "ANTHROPIC_AUTH_TOKEN=\"" } else { "ANTHROPIC_CUSTOM_HEADERS=\"x-wakeline-key: " };
        writeln!(
            out,
            "\nClaude Code:\n{bypass}  export ANTHROPIC_BASE_URL={url} CLAUDE_CODE_GATEWAY_HINT_HEADERS=1 ENABLE_TOOL_SEARCH=true"
        )?;
        if only_anthropic_serves_claude(&providers) {
            writeln!(out, "  export _CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL=1")?;
        }
        writeln!(out, "  export {credential}{key}\"\n  claude")?;
    }
    if let Some(holds_key) = holds_key(ProviderKind::OpenAi).or(holds_key(ProviderKind::Azure)) {
        let credential = match holds_key {
            true => "env_key=\"WAKELINE_KEY\"",
            false => "requires_openai_auth=true,env_http_headers={x-wakeline-key=\"WAKELINE_KEY\"}",
        };
        // Codex keeps its OpenAI features, such as compaction at the provider, only under this name.
        let provider =
            format!("model_providers.wakeline={{name=\"OpenAI\",base_url=\"{url}/v1\",{credential}}}");
        writeln!(
            out,
            "\nCodex:\n  export WAKELINE_KEY=\"{key}\"\n  codex -c model_provider=wakeline -c '{provider}'"
        )?;
    }
    if let Some(holds_key) = holds_key(ProviderKind::Gemini) {
        let credential =
            if holds_key { "GEMINI_API_KEY=\"" } else { "GEMINI_CLI_CUSTOM_HEADERS=\"x-wakeline-key:" };
        // With a Google sign-in it ignores a base URL, and with none it refuses one.
        writeln!(
            out,
            "\nGemini CLI:\n{bypass}  export GOOGLE_GEMINI_BASE_URL={url} GEMINI_CLI_AUTH_OVERRIDE=gemini-api-key"
        )?;
        writeln!(out, "  export {credential}{key}\"\n  gemini")?;
    }
    Ok(())
}

/// Claude Code can then use Anthropic's shared prompt cache, whose markers another host may refuse.
fn only_anthropic_serves_claude(providers: &[Provider]) -> bool {
    providers
        .iter()
        .filter(|provider| matches!(provider.kind, ProviderKind::Anthropic | ProviderKind::Bedrock))
        .all(|provider| provider.kind.vendor_url().as_ref() == Some(&provider.base_url))
}
