//! Runs an agent behind a gateway of its own, and then shows what it did.

mod child;
mod plan;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use wakeline_core::{Clock, Credential, Machine, Record, RequestId};
use wakeline_gateway::Settings;
use wakeline_launch::{AGENTS, Agent, Launch};

use self::child::{CANNOT_START, NOT_FOUND, wait_for};
use self::plan::{KEY_PREFIX, plan};
use crate::config::Config;
use crate::deployment::Deployment;
use crate::service::{self, Service};
use crate::start_up::StartUp;
use crate::{logging, surroundings, terminal, workplace};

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

/// Everything that Wakeline prints goes to standard error, so the agent's own output stays as it is.
pub fn run(config: Config, args: Args) -> Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("name an agent to run")?;
    let agent = args.agent.as_deref().map_or_else(|| Agent::of_program(program), Agent::named);
    let plan = match plan(&config, agent, &surroundings::setup(arguments)?) {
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
