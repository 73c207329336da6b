//! Two recent sessions of ten requests, whose figures never change.

use std::time::Duration;

use crate::agent::Step::{Edit, Jira, Read, Run, Skill, Write};
use crate::agent::{Kit, SKILLS};
use crate::company::{MARCO, PRIYA};
use crate::dice::Dice;
use crate::session::Session;
use crate::world::World;

/// The ids that their agent gives them.
pub const JIRA_SESSION: &str = "demo-jira-release";
pub const REPOSITORY_SESSION: &str = "demo-repository";

pub fn play(world: &mut World<'_>) {
    // How often the month rolled depends on the weekday.
    world.dice = Dice(42);
    let release = [
        (Skill("release-notes"), 1400),
        (Jira("search_issues"), 7200),
        (Read("CHANGELOG.md"), 4100),
        (Read("Cargo.toml"), 600),
        (Write("docs/releases/4.2.md"), 40),
        (Edit("CHANGELOG.md"), 40),
        (Edit("Cargo.toml"), 40),
        (Run("cargo build"), 900),
        (Jira("create_version"), 300),
    ];
    let repository = [
        (Read("README.md"), 1800),
        (Read("src/refunds.rs"), 8400),
        (Read("src/ledger.rs"), 6100),
        (Edit("src/refunds.rs"), 40),
        (Write("tests/refunds.rs"), 40),
        (Edit("src/ledger.rs"), 40),
        (Read("src/config.rs"), 2300),
        (Edit("src/refunds.rs"), 40),
        (Run("cargo test"), 1300),
    ];
    for (id, person, tags, minutes_ago, steps) in [
        (REPOSITORY_SESSION, MARCO, "ticket=ACME-471; kind=bugfix", 110, repository),
        (JIRA_SESSION, PRIYA, "ticket=ACME-472; kind=release", 55, release),
    ] {
        let mut session = Session::open(world, person, world.now - Duration::from_mins(minutes_ago));
        (session.id, session.tags) = (id.into(), tags.parse().unwrap_or_default());
        session.install(Kit { jira: true, figma: true, skills: &SKILLS });
        session.ask(500);
        steps.into_iter().for_each(|(step, tokens)| session.step(step, tokens, false));
        session.answer();
    }
}
