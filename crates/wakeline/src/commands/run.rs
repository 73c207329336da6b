use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::process::Command;
use wakeline_core::{Clock, Credential, Machine, Record, RequestId};
use wakeline_gateway::{Network, Provider, Settings};
use wakeline_launch::{AGENTS, Agent, Env, Launch, Obstacle, Redirect, Setup, Upstream};

use crate::config::Config;
use crate::connection::relays;
use crate::deployment::Deployment;
use crate::service::{self, Service};
use crate::signals::{self, Signals};
use crate::start_up::StartUp;
use crate::{logging, terminal, workplace};

/// Starts the key in a private gateway's URL, by which a `run` inside another one knows it.
const KEY_PREFIX: &str = "wl_run_";

#[derive(clap::Args)]
pub struct Args {
    /// Which agent the program is, when its name does not say
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(AGENTS.map(|agent| agent.name)))]
    agent: Option<String>,
    /// The user whose session it is [default: the first platform admin]
    #[arg(long, value_name = "EMAIL")]
    owner: Option<String>,
    /// The agent, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "AGENT")]
    command: Vec<OsString>,
}

/// How a gateway can stand in front of an agent.
struct Plan {
    providers: Vec<Provider>,
    unrelayed: Vec<String>,
    network: Network,
    redirect: Redirect,
    /// Where the agent will work.
    folder: PathBuf,
}

/// Everything that Wakeline prints goes to standard error, so the agent's own output stays as it is.
pub fn run(config: Config, args: Args) -> Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("name an agent to run")?;
    let agent = args.agent.as_deref().map_or_else(|| Agent::of_program(program), Agent::named);
    let plan = match plan(&config, agent, &setup(arguments)?) {
        Ok(plan) => plan,
        Err(reason) => {
            writeln!(
                io::stderr(),
                "wakeline: starting {} unchanged: {reason}",
                Path::new(program).display()
            )?;
            return wait_for(program, Launch::unchanged(arguments.into())).map(ExitCode::from);
        }
    };

    if !plan.unrelayed.is_empty() {
        writeln!(
            io::stderr(),
            "wakeline: requests to these providers are not recorded: {}",
            plan.unrelayed.join(", ")
        )?;
    }

    let deployment = Deployment::closed(config, Clock::system())?;
    let start_up = StartUp::of_run(&deployment)?;
    start_up.begin()?;
    let people = start_up.directory.people();
    let caller = deployment.config.caller(
        &people,
        deployment.local_user(&people, args.owner.as_deref())?,
        &start_up.secret,
    );
    let project =
        workplace::project(&plan.folder, workplace::project_roots(&deployment.config, &people).as_deref());
    let machine = workplace::machine(&caller.key).as_deref().and_then(Machine::parse);
    let has_other_owner = deployment.local_user(&people, None).is_ok_and(|user| user.id != caller.owner);
    let key = Credential::from_random(KEY_PREFIX, rand::random());
    let settings = Settings {
        providers: plan.providers,
        mcp_servers: Vec::new(),
        routes: [].into(),
        keys: wakeline_gateway::Keys::only(key.hash(), caller),
        key_in_path: true,
        network: plan.network,
        limiter: None,
        room: service::room(&deployment),
    };
    let seen = Arc::new(Mutex::new(Vec::new()));
    let noted = seen.clone();
    let service = Service::private(&start_up, settings, move |record| {
        if let Record::Request(facts) = record {
            let origin = &mut facts.0.origin;
            (origin.project, origin.machine) =
                (origin.project.take().or(project.clone()), origin.machine.or(machine));
            noted.lock().push(facts.0.id);
        }
    })?;

    let mut launch = (plan.redirect)(&format!("http://{}/k/{}", service.address, key.expose()))?;
    launch.env.extend(has_other_owner.then(|| (super::hook::MUTED.into(), "1".into())));
    logging::hold();
    let code = wait_for(program, launch);
    let stopped = service.stop();
    logging::release();
    let code = code?;
    let ran = !matches!(code, CANNOT_START | NOT_FOUND) || !seen.lock().is_empty();
    // Whatever goes wrong now, the exit status stays the agent's.
    if let Err(error) = stopped
        .and_then(|is_stored| if ran && is_stored { summarise(&deployment, &seen.lock()) } else { Ok(()) })
    {
        _ = writeln!(io::stderr(), "wakeline: {error:#}");
    }
    Ok(code.into())
}

pub fn setup(arguments: &[OsString]) -> Result<Setup> {
    let text =
        |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    let (mut env, mut root): (Env, _) = (std::env::vars_os().filter_map(text).collect(), "/".into());
    if cfg!(windows) {
        // Windows ignores the case of a variable's name.
        env.extend(env.clone().into_iter().map(|(name, value)| (name.to_uppercase(), value)));
        root = format!("{}/", env.get("SYSTEMDRIVE").map_or("C:", String::as_str)).into();
    }
    Ok(Setup {
        args: arguments.into(),
        env,
        cwd: std::env::current_dir().context("cannot find the working folder")?,
        home: etcetera::home_dir().unwrap_or_default(),
        root,
        ..Setup::default()
    })
}

/// The error says why the agent must be left alone.
fn plan(config: &Config, agent: Option<Agent>, setup: &Setup) -> Result<Plan, String> {
    let names = AGENTS.map(|agent| agent.name).join(", ");
    let agent = agent
        .ok_or(format!("it is not an agent that Wakeline knows ({names}); `--agent` says which it wraps"))?;
    let survey = (agent.survey)(setup).map_err(|obstacle| obstacle.to_string())?;
    let is_nested =
        survey.upstreams.iter().flat_map(|upstream| &upstream.base_url).any(|url| url.contains(KEY_PREFIX));
    if is_nested || survey.credentials.iter().any(|credential| config.has_key(credential)) {
        return Err(Obstacle::AlreadyRecorded.to_string());
    }
    let providers =
        survey.upstreams.into_iter().map(|upstream| provider(config, upstream)).collect::<Result<_, _>>()?;
    let network = Network::new(|name| survey.env.get(name).cloned(), survey.extra_roots)?;
    Ok(Plan {
        providers,
        unrelayed: survey.unrelayed,
        network,
        redirect: survey.redirect,
        folder: (agent.folder)(setup),
    })
}

fn provider(config: &Config, Upstream { id, protocol, base_url, .. }: Upstream) -> Result<Provider, String> {
    let cannot = |problem: &str| format!("its base URL for `{id}` cannot be relayed: {problem}");
    let base_url = base_url.map(|url| url.parse()).transpose().map_err(cannot)?;
    config.pass_through(&id, relays::kind_of(protocol), base_url).ok_or_else(|| cannot("there is none"))
}

/// The statuses that a shell gives.
const CANNOT_START: u8 = 126;
const NOT_FOUND: u8 = 127;

fn wait_for(program: &OsString, launch: Launch) -> Result<u8> {
    super::runtime()?.block_on(async {
        let mut signals = Signals::stops_and_hangups()?;
        // By itself, Windows would look only for an `.exe`.
        let found = cfg!(windows).then(|| workplace::on_path(program).into_iter().next()).flatten();
        let mut child = match Command::new(found.unwrap_or_else(|| program.into())).args(&launch.args).envs(&launch.env).spawn() {
            Ok(child) => child,
            Err(cause) => {
                writeln!(io::stderr(), "wakeline: cannot start {}: {cause}", Path::new(program).display())?;
                return Ok(if cause.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_START });
            }
        };
        loop {
            tokio::select! {
                status = child.wait() => return Ok(signals::exit_code(status?)),
                signal = signals.next() => child.id().into_iter().for_each(|child| signals::pass_on(signal, child)),
            }
        }
    })
}

fn summarise(deployment: &Deployment, requests: &[RequestId]) -> Result<()> {
    deployment.catch_up()?;
    let (sessions, mut out) = (deployment.store.sessions_of(requests)?, Vec::new());
    let details = sessions.iter().filter_map(|id| super::sessions::detail(deployment, *id).transpose());
    let (asides, work): (Vec<_>, Vec<_>) = details
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .partition(|detail| detail.session.only_side_requests);
    for detail in &work {
        writeln!(out)?;
        terminal::session(&mut out, detail)?;
    }
    for detail in &asides {
        // Other runs of the day may have added to it.
        let cost = detail.session.cost_in_words();
        writeln!(out, "\nHousekeeping, such as titles, is in session {}: {cost}.", detail.session.id)?;
    }
    if sessions.is_empty() {
        writeln!(out, "wakeline: the agent sent no model requests")?;
    } else {
        writeln!(out, "\n`wakeline serve` shows this in your browser.")?;
    }
    Ok(io::stderr().write_all(&out)?)
}
