//! A session for each way of wasting money that an ordinary month may lack.

use std::time::Duration;

use crate::agent::Kit;
use crate::agent::Step::{Edit, Jira, Read, Run};
use crate::company::{HAIKU, MARCO, OPUS, Person, SONNET};
use crate::dice::Dice;
use crate::session::Session;
use crate::world::World;

type Story = fn(&mut Session<'_, '_>);

const JIRA: Kit = Kit { jira: true, figma: false, skills: &[] };

pub fn play(world: &mut World<'_>) {
    world.dice = Dice(11);
    let stories: [(&str, &str, Story); 5] = [
        ("demo-stuck", SONNET, stuck),
        ("demo-changes", OPUS, changes),
        ("demo-breaks", OPUS, breaks),
        ("demo-long-context", HAIKU, long_context),
        ("demo-long-cache", SONNET, long_cache),
    ];
    for (days_ago, (id, model, story)) in (1..).zip(stories) {
        let start = world.now - Duration::from_hours(24 * days_ago - 18);
        let mut session = Session::open(world, Person { model, ..MARCO }, start);
        session.id = id.into();
        story(&mut session);
    }
}

fn task(session: &mut Session<'_, '_>, file: &str) {
    session.ask(400);
    session.step(Read(file), 7000, false);
    session.step(Edit(file), 40, false);
    session.step(Run("cargo test"), 900, false);
    session.answer();
}

/// A search returns far too much, a test fails again and again, and the answer runs out of room.
fn stuck(session: &mut Session<'_, '_>) {
    session.install(Kit { figma: true, ..JIRA });
    session.ask(600);
    session.step(Jira("search_issues"), 46_000, false);
    session.repeat(Read("src/tax.rs"), 3000, false, 3);
    session.wait(420_000);
    session.repeat(Run("cargo test"), 1100, true, 6);
    session.runs_out = true;
    session.answer();
}

/// A server is added in mid-session, and then the model is changed.
fn changes(session: &mut Session<'_, '_>) {
    task(session, "src/orders.rs");
    task(session, "src/cart.rs");
    session.install(JIRA);
    session.ask(200);
    session.step(Jira("get_issue"), 800, false);
    session.person.model = SONNET;
    task(session, "src/export.rs");
}

/// Each task waits for a review, and the last one comes after lunch.
fn breaks(session: &mut Session<'_, '_>) {
    for (file, minutes) in
        [("src/auth.rs", 9), ("src/retry.rs", 14), ("src/config.rs", 11), ("src/tax.rs", 70)]
    {
        task(session, file);
        session.wait(minutes * 60_000);
    }
    task(session, "src/auth.rs");
}

fn long_context(session: &mut Session<'_, '_>) {
    session.ask(90_000);
    ["src/search.rs", "src/export.rs", "src/cart.rs"].into_iter().for_each(|file| task(session, file));
}

/// It pays for an hour's cache, and never pauses.
fn long_cache(session: &mut Session<'_, '_>) {
    session.caches_long = true;
    ["src/refunds.rs", "src/orders.rs"].into_iter().for_each(|file| task(session, file));
}
