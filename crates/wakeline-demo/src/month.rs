//! The ordinary days: who starts a session when, and how it goes.

use std::time::Duration;

use wakeline_core::Time;

use crate::agent::{Agent, Kit, SKILLS, Step};
use crate::company::{CI, NOOR, OPUS, PEOPLE, Person, SONNET, TOMAS};
use crate::session::Session;
use crate::world::World;

/// Enough for a 30-day figure and the one before it.
pub const DAYS: i64 = 61;
/// On this day, counted back from today, the providers struggle.
const BAD_DAY: i64 = 9;
/// On this day the storefront team removes a server and the skills that it never used.
const CLEAN_UP_DAY: i64 = 12;
/// This made-up release puts the time in its system prompt, and so loses the cache.
const REGRESSED_RELEASE: &str = "claude-cli/2.1.358";
const MODULES: [&str; 9] =
    ["orders", "refunds", "auth", "cart", "tax", "search", "export", "config", "retry"];

pub fn play(world: &mut World<'_>) {
    // The last hours are left to the showcase, so that its sessions lead the list.
    let until = world.now - Duration::from_hours(3);
    for days_ago in (0..DAYS).rev() {
        let day = world.now.day() - days_ago;
        let at = |minutes| Time::of_day(day) + Duration::from_mins(minutes);
        // Day 0 was a Thursday.
        let is_weekend = (day + 3) % 7 >= 5;
        for (person, hour) in [8, 11, 15].into_iter().flat_map(|hour| PEOPLE.map(|person| (person, hour))) {
            // Use grows over the month.
            let chance =
                person.keenness * (110 - 3 * days_ago as u64 / 2) / if is_weekend { 1500 } else { 100 };
            if world.dice.percent(chance) {
                let start = at(hour * 60) + Duration::from_millis(world.dice.within(0..7_200_000));
                let switches = person.model == OPUS && world.dice.percent(25);
                let person = if switches { Person { model: SONNET, ..person } } else { person };
                let mut session = Session::open(world, person, start);
                (session.until, session.trouble) = (until, if days_ago == BAD_DAY { 20 } else { 1 });
                session.tells_time = session.runs(REGRESSED_RELEASE);
                work(&mut session);
            }
        }
        let mut nightly = Session::open(world, CI, at(120));
        (nightly.until, nightly.tags) = (until, "job=nightly-review".parse().unwrap_or_default());
        nightly.install(Kit { skills: &["code-review"], ..Kit::default() });
        nightly.ask(9000);
        nightly.step(Step::Skill("code-review"), 1500, false);
        let passes = nightly.world.dice.percent(85);
        nightly.step(Step::Run("cargo test"), 1200, !passes);
        nightly.answer();
    }
    for (person, minutes_ago) in [(TOMAS, 14), (NOOR, 8)] {
        let mut open = Session::open(world, person, world.now - Duration::from_mins(minutes_ago));
        (0..3).for_each(|_| task(&mut open, 6000));
    }
}

fn work(session: &mut Session<'_, '_>) {
    let (person, dice) = (session.person, &mut session.world.dice);
    let is_marathon = dice.percent(5);
    let (tasks, largest_read) = if is_marathon {
        (dice.within(7..12), 42_000)
    } else {
        (dice.within(1..3) + dice.skewed(0..5), 7500)
    };
    // Some let the context grow far past the boundary before it is compacted.
    let limit = dice.pick(&[165_000, 290_000]);
    if dice.percent(45) {
        let kind = dice.pick(&["feature", "feature", "bugfix", "bugfix", "refactor"]);
        let tags = format!("ticket=ACME-{}; kind={kind}", dice.within(410..470));
        session.tags = tags.parse().unwrap_or_default();
    }
    if session.world.dice.percent(session.trouble + 1) {
        session.ask(400);
        return session.give_up();
    }
    if person.agent == Agent::ClaudeCode {
        session.ask_for_a_name();
    }
    equip(session);
    for _ in 0..tasks {
        if session.context_tokens() > limit {
            session.compact();
        }
        task(session, largest_read);
        let dice = &mut session.world.dice;
        let pause = if dice.percent(12) { dice.within(360..1400) } else { dice.within(15..150) };
        session.wait(pause * 1000);
    }
    if session.world.dice.percent(session.trouble + 3) {
        session.ask(200);
        session.give_up();
    }
}

/// The storefront team installs everything, until it cleans up. Others add a server or a skill when a task starts with it.
fn equip(session: &mut Session<'_, '_>) {
    let days_ago = session.world.now.day() - session.at.day();
    let (person, dice) = (session.person, &mut session.world.dice);
    if person.team == "storefront" && days_ago > CLEAN_UP_DAY {
        return session.install(Kit { jira: true, figma: true, skills: &SKILLS });
    }
    let (jira, skill) = (person.agent != Agent::Pi && dice.percent(35), dice.within(0..12) as usize);
    let skills = SKILLS.get(skill..=skill).unwrap_or_default();
    session.install(Kit { jira, figma: false, skills });
    let steps =
        jira.then_some(Step::Jira("get_issue")).into_iter().chain(skills.iter().copied().map(Step::Skill));
    for step in steps {
        session.ask(100);
        session.step(step, 1200, false);
    }
}

/// One prompt: look around, change something, check it, and say so.
fn task(session: &mut Session<'_, '_>, largest_read: u64) {
    let (agent, (extension, [test, lint])) = (session.person.agent, session.person.stack());
    let (kit, dice) = (session.kit(), &mut session.world.dice);
    let files = [(); 3].map(|()| format!("src/{}.{extension}", dice.pick(&MODULES)));
    let skill = dice.pick(&["code-review", "migrations", "migrations", "release-notes"]);
    let jira = dice.pick(&["get_issue", "get_issue", "search_issues", "add_comment"]);
    let (edits, breaks) = (u64::from(dice.percent(80)), u64::from(dice.percent(30)));
    let delegates = u64::from(!matches!(agent, Agent::Pi | Agent::GeminiCli));
    // Each step with its chances, in percent, of being taken and of failing.
    let plan = [
        (Step::Jira(jira), 20 * u64::from(kit.jira), 8),
        (Step::Skill(skill), 15 * u64::from(kit.skills.contains(&skill)), 0),
        (Step::Delegate, 10 * delegates, 0),
        (Step::Search, 40, 0),
        (Step::Read(&files[0]), 100, 0),
        (Step::Read(&files[1]), 50, 4),
        (Step::Edit(&files[0]), 100 * edits, 5),
        (Step::Write(&files[2]), 25 * edits, 0),
        (Step::Run(test), 100 * edits * breaks, 100),
        (Step::Edit(&files[0]), 100 * edits * breaks, 0),
        (Step::Run(test), 80 * edits, 6),
        (Step::Run(lint), 20 * edits, 15),
    ];
    let prompt = dice.skewed(60..3000);
    session.ask(prompt);
    for (step, taken, fails) in plan {
        let dice = &mut session.world.dice;
        if dice.percent(taken) {
            let tokens = match step {
                Step::Read(_) => dice.skewed(largest_read / 6..largest_read),
                Step::Edit(_) | Step::Write(_) => 40,
                _ => dice.skewed(300..4000),
            };
            let failed = dice.percent(fails);
            session.step(step, tokens, failed);
        }
    }
    session.answer();
}
