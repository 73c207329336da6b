//! Two months at a made-up company. Only the traffic is invented: every record is the observer's reading of it.

mod agent;
mod company;
mod dice;
mod fleet;
mod mishaps;
mod month;
mod session;
mod showcase;
mod wire;
mod world;

use wakeline_core::{DeploymentSecret, Record, Time};

pub use company::{CI, MEMBER, PEOPLE, PLATFORM_ADMIN, Person, TEAM_ADMIN};
pub use showcase::{JIRA_SESSION, REPOSITORY_SESSION};

/// The same `now` gives the same traffic, all of it earlier.
pub fn records(secret: &DeploymentSecret, now: Time) -> Vec<Record> {
    let mut world = world::World::new(secret, now);
    month::play(&mut world);
    mishaps::play(&mut world);
    showcase::play(&mut world);
    fleet::play(&mut world);
    world.records
}
