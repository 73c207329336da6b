//! What governance counts beyond the traffic: hooks with their machines, Acme's own agents, and a laptop whose
//! traffic goes round the gateway.

use std::collections::BTreeMap;
use std::time::Duration;

use wakeline_core::{CallerKind, Declaration, Event, Machine, Origin, OwnerId, Record, Source, Time};

use crate::agent::Step;
use crate::company::{CI, PEOPLE, Person};
use crate::month::DAYS;
use crate::session::{Session, World};

/// Who starts it, its definition, environment and team, and its chance on a day in percent.
const OWN_AGENTS: [(Option<usize>, &str, &str, &str, u64); 5] = [
    (None, "incident-triage", "ambient", "platform", 55),
    (None, "dependency-updater", "web", "storefront", 35),
    (None, "invoice-checker", "ambient", "payments", 35),
    (Some(9), "query-tuner", "ide", "data", 25),
    (Some(4), "chat", "chat", "payments", 15),
];
const BYPASSER: Person = PEOPLE[4];
/// Sessions that end later than this before now are left running.
const SETTLED: Duration = Duration::from_mins(30);

/// Comes after all coding agents' traffic, which it gives hooks.
pub fn play(world: &mut World<'_>) {
    hooks(world);
    for day in world.now.day() + 1 - DAYS..=world.now.day() {
        for (starter, definition, environment, team, chance) in OWN_AGENTS {
            let Some(at) = start(world, day, chance) else { continue };
            let Person { model, agent, billing, .. } = CI;
            let person = starter.map_or(CI, |index| Person { model, agent, billing, ..PEOPLE[index] });
            own_agent(world, person, [definition, environment, team], at);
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
            conversations
                .entry(id.clone())
                .or_insert((request.origin.clone(), request.started_at, request.ended_at))
                .2 = request.ended_at;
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

fn own_agent(world: &mut World<'_>, person: Person, [definition, environment, team]: [&str; 3], at: Time) {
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
