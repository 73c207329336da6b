//! Two organisations' sessions, each made once and written both as Wakeline's fact and as GitLab's row.

mod baseline;
mod seed;

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use wakeline_analysis::governance::{Timeframe, Windows};
use wakeline_core::*;
use wakeline_store::Store;

use crate::sql::Sql;

/// The organisations have their stated sizes when there are this many sessions in all.
const FULL_SIZE: u64 = 3_700_000;
pub const RECENT: Duration = Duration::from_hours(60 * 24);
/// With GitLab's numbers for them.
const ENVIRONMENTS: [(&str, u8); 4] = [("ide", 1), ("web", 2), ("chat", 4), ("ambient", 5)];
const AGENT_TYPES: [&str; 3] = ["claude-code", "opencode", "codex"];
const SUBGROUPS: u64 = 8;

pub struct Organisation {
    pub name: &'static str,
    /// Its groups, projects and users are numbered from here.
    pub first_id: u64,
    pub groups: u64,
    pub projects: u64,
    pub users: u64,
    /// In the last 60 days.
    pub sessions: u64,
}

pub const ORGANISATIONS: [Organisation; 2] = [
    Organisation {
        name: "middle",
        first_id: 100_000,
        groups: 316,
        projects: 2693,
        users: 900,
        sessions: 20_000,
    },
    Organisation {
        name: "large",
        first_id: 200_000,
        groups: 733,
        projects: 3655,
        users: 4000,
        sessions: 475_000,
    },
];

/// Gives each organisation's counts by GitLab's queries, and the median of three times.
pub fn fill_and_count(store: &Store, sql: &Sql, sessions: u64, now: Time) -> Result<Value> {
    let recent = seed::recent(store, sql, sessions, now)?;
    seed::history(sql, recent, sessions, now)?;
    let dates = |timeframe| {
        let windows = Windows::new(timeframe, now);
        format!("started_from={}&started_before={}", windows.from, windows.until())
    };
    let mut figures = json!({ "month": dates(Timeframe::Last30Days), "day": dates(Timeframe::Last24Hours) });
    for organisation in ORGANISATIONS.iter().filter(|_| sql.is_postgres()) {
        let count = |_| {
            let started = Instant::now();
            let counts = baseline::counts(sql, organisation, &Windows::new(Timeframe::Last30Days, now))?;
            Ok((started.elapsed(), counts))
        };
        let mut runs = (0..3).map(count).collect::<Result<Vec<_>>>()?;
        runs.sort();
        figures[organisation.name] = json!({ "ms": runs[1].0.as_secs_f64() * 1000.0, "counts": runs[1].1 });
    }
    Ok(figures)
}

impl Organisation {
    /// From the top-level group down to `group`.
    pub fn lineage(&self, group: u64) -> Vec<u64> {
        let upward = std::iter::successors(Some(group), |group| Some(group.checked_sub(1)? / SUBGROUPS));
        Vec::from_iter(upward).into_iter().rev().collect()
    }

    fn path(&self, group: u64) -> String {
        self.lineage(group)[1..].iter().fold(self.name.into(), |path, group| format!("{path}/g{group}"))
    }

    pub fn email(&self, user: u64) -> String {
        format!("user{user}@{}.example.com", self.name)
    }

    /// A user works in three projects with one coding agent. One session in 16 is attached to a group, one in 16
    /// is a chat, and half are external.
    pub fn session(&self, number: u64, at: Time) -> (Record, String) {
        let mut state = (self.first_id << 32 | number).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut draw = |choices: u64| {
            state = (state ^ (state >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            (state >> 32) % choices
        };
        let user = draw(self.users);
        let project = (user * 3 + draw(3)) % self.projects;
        let (group, is_external, in_project) = (project % self.groups, draw(2) == 0, draw(16) > 0);
        let agent_type = is_external.then_some(AGENT_TYPES[user as usize % 3]);
        let machine = [None, Some(0), Some(0), Some(1)][draw(4) as usize].filter(|_| is_external);
        let (environment, code) = if is_external { ("external", 6) } else { ENVIRONMENTS[draw(4) as usize] };
        let definition = if !is_external && draw(8) == 0 { "chat" } else { "developer" };
        let origin = Origin {
            owner: OwnerId::of_user(&self.email(user)),
            agent: agent_type.map(Name::new),
            is_coding_agent: is_external,
            external_session: Some(Name::new(&format!("{number:036}"))),
            project: in_project.then(|| Name::new(&format!("{}/p{project}", self.path(group)))),
            namespace: Some(Name::new(&self.path(group))),
            machine: machine.and_then(|machine: u64| Machine::parse(&format!("{user}-{machine}"))),
            environment: Some(environment.into()),
            ..Origin::default()
        };
        let or_null =
            |value: Option<u64>| value.map_or("NULL".into(), |value| (self.first_id + value).to_string());
        let row = format!(
            "({}, {}, {}, {}, {}, {code}, '{definition}', '{at}')",
            self.first_id + user,
            or_null(in_project.then_some(project)),
            or_null((!in_project).then_some(group)),
            agent_type.map_or("NULL".into(), |name| format!("'{name}'")),
            or_null(machine.map(|machine| (user * self.projects + project) * 2 + machine)),
        );
        let definition = Some(definition.into());
        let start = Declaration { source: Source::AgentApi, origin, at, event: Event::Started, definition };
        (Record::Declaration(Box::new(start)), row)
    }
}
