//! Daily sums of what each version of an agent did with each model.

use std::collections::BTreeMap;

use wakeline_analysis::regression::{Mix, ModelUse, Moments};
use wakeline_analysis::tally::Tally;
use wakeline_core::{Money, Name};

use super::rollup::{Key, Rollup, Slice, name};
use crate::db::Tx;
use crate::{Result, Store};

const SUMS: usize = 13;
const VERSIONS: Rollup<5, SUMS> = Rollup {
    table: "version_sums",
    keys: ["day", "team", "agent", "agent_version", "model"],
    sums: [
        "requests",
        "sessions",
        "costed_requests",
        "cost_nano",
        "cost_atto",
        "input",
        "cache_read",
        "share_count",
        "share_sum",
        "share_squares",
        "log_cost_count",
        "log_cost_sum",
        "log_cost_squares",
    ],
};

type ByName<T> = BTreeMap<Option<Name>, T>;

impl Store {
    /// By agent, and then by version.
    pub fn agent_versions(&self, slice: &Slice) -> Result<ByName<ByName<Mix>>> {
        let (conditions, mut agents) = (slice.conditions(), ByName::<ByName<Mix>>::new());
        let sql = VERSIONS.select("agent, agent_version, model", &conditions.sql());
        self.pool.read(|tx| {
            tx.query(&sql, &conditions.params, |row| {
                let mix =
                    agents.entry(name(row, SUMS)?).or_default().entry(name(row, SUMS + 1)?).or_default();
                mix.insert(name(row, SUMS + 2)?, model_use(VERSIONS.read(row)?));
                Ok(())
            })
        })?;
        Ok(agents)
    }
}

pub fn count(tx: &mut Tx, changes: &[(&Tally, i64)]) -> Result<()> {
    let rows = changes.iter().flat_map(|(Tally { place, models, .. }, sign)| {
        let [team, agent, version] = [&place.team, &place.agent, &place.agent_version].map(Key::from);
        models.iter().map(move |(model, used)| {
            ([Key::Int(place.day), team, agent, version, model.into()], columns(used), *sign)
        })
    });
    VERSIONS.apply(tx, rows)
}

fn columns(used: &ModelUse) -> [i64; SUMS] {
    let ModelUse { requests, sessions, costed_requests, cost, input, cache_read, moments: [a, b] } = *used;
    let (nano, atto) = cost.columns();
    [
        requests,
        sessions,
        costed_requests,
        nano,
        atto,
        input,
        cache_read,
        a.count,
        a.sum,
        a.squares,
        b.count,
        b.sum,
        b.squares,
    ]
}

fn model_use(
    [requests, sessions, costed_requests, nano, atto, input, cache_read, rest @ ..]: [i64; SUMS],
) -> ModelUse {
    let moments = [0, 3].map(|at| Moments { count: rest[at], sum: rest[at + 1], squares: rest[at + 2] });
    ModelUse {
        requests,
        sessions,
        costed_requests,
        cost: Money::from_columns(nano, atto),
        input,
        cache_read,
        moments,
    }
}
