//! What governance counts beyond the traffic: hooks with their machines, Acme's own agents, and a laptop whose
//! traffic goes round the gateway.

use std::collections::BTreeMap;
use std::time::Duration;

use wakeline_core::{CallerKind, Declaration, Event, Machine, Origin, OwnerId, Record, Source, Time};

use crate::agent::Step;
use crate::company::{CHEN, CI, MARCO, Person};
use crate::month::DAYS;
use crate::session::Session;
use crate::world::World;

/// One of Acme's own agents.
struct OwnAgent {
    definition: &'static str,
    environment: &'static str,
    team: &'static str,
    started_by: Person,
    /// On each day, in percent.
    chance: u64,
}

const OWN_AGENTS: [OwnAgent; 5] = [
    OwnAgent {
        definition: "incident-triage",
        environment: "ambient",
        team: "platform",
        started_by: CI,
        chance: 55,
    },
    OwnAgent {
        definition: "dependency-updater",
        environment: "web",
        team: "storefront",
        started_by: CI,
        chance: 35,
    },
    OwnAgent {
        definition: "invoice-checker",
        environment: "ambient",
        team: "payments",
        started_by: CI,
        chance: 35,
    },
    OwnAgent { definition: "query-tuner", environment: "ide", team: "data", started_by: CHEN, chance: 25 },
    OwnAgent { definition: "chat", environment: "chat", team: "payments", started_by: MARCO, chance: 15 },
];
const BYPASSER: Person = MARCO;
/// Sessions that end later than this before now are left running.
const SETTLED: Duration = Duration::from_mins(30);

/// Comes after all coding agents' traffic, which it gives hooks.
pub fn play(world: &mut World<'_>) {
    hooks(world);
    for day in world.now.day() + 1 - DAYS..=world.now.day() {
        for agent in OWN_AGENTS {
            if let Some(at) = start(world, day, agent.chance) {
                own_agent(world, agent, at);
            }
        }
        if let Some(at) = start(world, day, 50) {
            bypass(world, at);
        }
    }
}

/// Early enough not to lead the list.
fn start(world: &mut World<'_>, day: i64, chance: u64) -> Option<Time> {
    let at = Time::of_day(day) + Duration::from_mins(world.dice.within(60..1000));
    (world.dice.percent(chance) && at < world.now - Duration::from_hours(4)).then_some(at)
}

fn hooks(world: &mut World<'_>) {
    let mut conversations = BTreeMap::new();
    for record in &world.records {
        if let Record::Request(facts) = record
            && let Some(id) = &facts.0.origin.external_session
        {
            let request = &facts.0;
            let first = || (request.origin.clone(), request.started_at, request.ended_at);
            let (_, _, end) = conversations.entry(id.clone()).or_insert_with(first);
            *end = request.ended_at;
        }
    }
    for (origin, start, end) in conversations.into_values() {
        let machine = match origin.caller {
            CallerKind::ServiceAccount => format!("runner-{}", start.day() % 3),
            CallerKind::User => {
                format!("{} {}", origin.owner, if start.millis() % 7 == 0 { "desktop" } else { "laptop" })
            }
        };
        let origin = Origin { machine: Machine::parse(&machine), ..origin };
        let last = if end < world.now - SETTLED { Event::Completed } else { Event::Active };
        declare(world, Source::Hook, &origin, None, [(start, Event::Started), (end, last)]);
    }
}

fn own_agent(world: &mut World<'_>, agent: OwnAgent, at: Time) {
    let OwnAgent { definition, environment, team, started_by, .. } = agent;
    let person = Person { agent: CI.agent, model: CI.model, billing: CI.billing, ..started_by };
    let first = world.records.len();
    let mut session = Session::open(world, person, at);
    let size = session.world.dice.within(3000..12_000);
    session.ask(size);
    session.step(Step::Search, size / 2, false);
    session.answer();
    let (id, end) = (session.id.as_str().into(), session.at);
    // They are built on a coding agent's library, and give their own names.
    let own = |origin: Origin| Origin {
        agent: Some(definition.into()),
        agent_version: None,
        is_coding_agent: false,
        project: None,
        namespace: Some(format!("acme/{team}").as_str().into()),
        environment: Some(environment.into()),
        external_session: Some(id),
        ..origin
    };
    let observed = world.records[first..].iter().find_map(|record| match record {
        Record::Request(facts) => Some(facts.0.origin.clone()),
        _ => None,
    });
    let Some(origin) = observed.map(own) else { return };
    for record in &mut world.records[first..] {
        match record {
            Record::Request(facts) => facts.0.origin = origin.clone(),
            Record::Blocks { conversation, .. } => *conversation = origin.conversation(),
            _ => {}
        }
    }
    let last = if world.dice.percent(8) { Event::Failed } else { Event::Completed };
    declare(world, Source::AgentApi, &origin, Some(definition), [(at, Event::Started), (end, last)]);
}

fn bypass(world: &mut World<'_>, at: Time) {
    let origin = Origin {
        owner: OwnerId::of_user(BYPASSER.email),
        team: Some(BYPASSER.team.into()),
        agent: Some("gemini-cli".into()),
        is_coding_agent: true,
        external_session: Some(world.dice.uuid().as_str().into()),
        project: Some(BYPASSER.projects()[0].into()),
        machine: Machine::parse("a laptop at home"),
        ..Origin::default()
    };
    let end = at + Duration::from_secs(world.dice.within(200..2400));
    declare(
        world,
        Source::Hook,
        &origin,
        None,
        [(at, Event::Started), (end, Event::Active), (end, Event::Completed)],
    );
}

fn declare<const N: usize>(
    world: &mut World<'_>,
    source: Source,
    origin: &Origin,
    definition: Option<&str>,
    events: [(Time, Event); N],
) {
    let declaration = |(at, event)| Declaration {
        source,
        origin: origin.clone(),
        at,
        event,
        definition: definition.map(Into::into),
    };
    world.records.extend(events.map(|event| Record::Declaration(Box::new(declaration(event)))));
}
