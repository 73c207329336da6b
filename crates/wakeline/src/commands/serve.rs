use std::fs;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use wakeline_core::Clock;
use wakeline_gateway::{BaseUrl, Provider, ProviderKind};

use super::open;
use crate::config::{Bind, Config};
use crate::deployment::Deployment;
use crate::service::Service;
use crate::signals::Signals;
use crate::{logging, server};

#[derive(clap::Args)]
pub struct Args {
    /// Listen here instead of at `server.bind`
    #[arg(long, value_name = "HOST:PORT", value_parser = |text: &str| Bind::try_from(text.to_owned()))]
    bind: Option<Bind>,
}

pub fn run(mut config: Config, args: Args) -> Result<()> {
    config.server.bind = args.bind.unwrap_or(config.server.bind);
    until_stopped(|| Deployment::closed(config, Clock::system()), greet)
}

/// A signal that comes during `open` waits for it, so that the caller can always clean up.
pub fn until_stopped(
    open: impl FnOnce() -> Result<Arc<Deployment>>,
    greet: fn(&Deployment, SocketAddr) -> Result<()>,
) -> Result<()> {
    let runtime = super::runtime()?;
    let mut signals = runtime.block_on(async { Signals::stops() })?;
    let _log = logging::Background::start()?;
    server::allow_many_files();
    let deployment = open()?;
    let service = Service::public(&deployment, super::own_network()?)?;
    // The server is up, and stays up whether or not anyone reads this.
    if let Err(error) = greet(&deployment, service.address) {
        tracing::warn!("the start-up message is incomplete: {error:#}");
    }
    runtime.block_on(async {
        signals.next().await;
        tracing::info!("finishing the requests that are running; a second signal cuts them off");
        let timeouts = deployment.config.server.timeouts;
        let finish = async {
            service.give_notice();
            tokio::time::sleep(timeouts.notice.0).await;
            if tokio::time::timeout(timeouts.drain.0, service.drain()).await.is_err() {
                tracing::warn!("requests that outlasted server.timeouts.drain are cut off");
            }
        };
        tokio::select! {
            () = finish => {}
            _ = signals.next() => {}
        }
    });
    service.stop().map(drop)
}

fn greet(deployment: &Deployment, address: SocketAddr) -> Result<()> {
    let (config, mut out) = (&deployment.config, Vec::new());
    // With the disk full, `open` goes by the configuration.
    _ = fs::write(deployment.state_dir.join(open::ADDRESS_FILE), address.to_string());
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
    if let Some(note) = super::configuration::unused_file(config) {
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
