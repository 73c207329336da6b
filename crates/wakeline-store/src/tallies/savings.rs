//! Daily sums of findings and of the spend behind them, and the findings themselves in order of cost.
//!
//! The sums are kept at three grains, and a view reads the coarsest that has the columns it needs. So it reads about
//! as many rows as it draws points, however many sessions there are.

use strum::VariantArray;
use wakeline_analysis::findings::{Cause, FindingKind};
use wakeline_analysis::savings::{By, Cell, Cells, LIFETIME_CAUSES, Sum};
use wakeline_analysis::session::Spend;
use wakeline_analysis::tally::Tally;
use wakeline_core::{Money, Name, OwnerId, SessionId};

use super::rollup::{Key, Rollup, Slice, Wanted, name, text};
use crate::db::{Param, Tx, params};
use crate::listing::Conditions;
use crate::mirror::Source;
use crate::{MAX_COUNTED, Page, Paging, Result, Store, StoredSession, bulk, sessions};

const SUMS: usize = 16;
pub const SAVINGS: Rollup<7, SUMS> = Rollup {
    table: "savings",
    keys: ["grain", "topic", "day", "team", "project", "agent", "server"],
    sums: [
        "entries",
        "estimated",
        "requests",
        "priced",
        "with_metered",
        "metered_nano",
        "metered_atto",
        "with_equivalent",
        "equivalent_nano",
        "equivalent_atto",
        "with_unknown",
        "unknown_nano",
        "unknown_atto",
        "with_saving",
        "saving_nano",
        "saving_atto",
    ],
};

/// The topics beside the causes.
const SPENT: &str = "spent";
const ANY_CAUSE: &str = "any";

fn offset_topic(cause: Cause) -> &'static str {
    if cause == Cause::LifetimeTooLong { "shorter_costs_more" } else { "longer_costs_more" }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Grain {
    Company,
    Team,
    Project,
}

#[derive(Clone, Debug, Default)]
pub struct SavingsFilter {
    pub slice: Slice,
    pub project: Wanted,
    pub kind: Option<FindingKind>,
    pub cause: Option<Cause>,
    pub server: Wanted,
}

/// A session's findings with one cause and tool server.
#[derive(Debug)]
pub struct FoundIn {
    pub stored: StoredSession,
    pub cause: Cause,
    pub server: Option<Name>,
    pub sum: Sum,
}

impl Store {
    pub fn savings(&self, filter: &SavingsFilter, by: By) -> Result<Cells> {
        self.analyse(|source| {
            let spent = filter.cells(source, by, filter.of_place(), &[SPENT])?;
            let mut cells = Cells { found: filter.found(source, by)?, spent, ..Cells::default() };
            for cause in filter.causes().filter(|cause| LIFETIME_CAUSES.contains(cause)) {
                let days = filter.cells(source, By::Cause, filter.of_place(), &[offset_topic(cause)])?;
                cells.offsets.insert(cause, days.iter().filter_map(|day| day.sum.saving).sum());
            }
            Ok(cells)
        })
    }

    /// One for each of an owner's finalized sessions. The daily sums know no owner.
    pub fn tallies_of(&self, owner: OwnerId) -> Result<Vec<Tally>> {
        let sql = "SELECT t.facts FROM sessions s JOIN tallies t ON t.session_id = s.id
                   WHERE s.owner_id = ?1 AND s.state = 'finalized'";
        self.pool.read(|tx| tx.query(sql, params![owner], |row| row.facts(0)))
    }

    /// The dearest first, up to [`MAX_COUNTED`].
    pub fn findings(&self, filter: &SavingsFilter, paging: Paging) -> Result<Page<FoundIn>> {
        let end = paging.page.saturating_mul(paging.page_size).min(MAX_COUNTED);
        let skipped = paging.page.saturating_sub(1).saturating_mul(paging.page_size).min(end);
        self.pool.read(|tx| {
            let (cells, conditions) =
                (filter.found(&mut Source::Primary(tx), By::Cause)?, filter.of_findings());
            let count = |cause| -> u64 {
                cells.iter().filter(|cell| cell.cause == Some(cause)).map(|cell| cell.sum.count).sum()
            };
            // Knowing how many there are spares each cause a walk to the end of its index.
            let limits = filter.causes().map(|cause| (cause, count(cause).min(end))).filter(|(_, n)| *n > 0);
            let (next, sets) = (
                conditions.params.len() + 1,
                limits.map(|(cause, limit)| {
                    [&conditions.params[..], &params![<&str>::from(cause), limit]].concat()
                }),
            );
            let sql = format!(
                "SELECT weight, session_id, cause, server FROM session_findings WHERE {} AND cause = ?{next}
                 ORDER BY weight DESC, session_id DESC, server DESC LIMIT ?{}",
                conditions.sql(),
                next + 1
            );
            let mut rows = tx.query_each(&sql, sets, |row| {
                Ok((row.int(0)?, row.id(1, SessionId::from_bytes)?, row.parsed::<Cause>(2)?, name(row, 3)?))
            })?;
            rows.sort_by_key(|(weight, id, ..)| std::cmp::Reverse((*weight, *id)));
            let rows = rows.get(skipped as usize..rows.len().min(end as usize)).unwrap_or_default();

            let sql = "SELECT facts FROM tallies WHERE session_id = ?1";
            let tallies: Vec<Tally> =
                tx.query_each(sql, rows.iter().map(|row| params![row.1]), |row| row.facts(0))?;
            let sessions = sessions::find(tx, rows.iter().map(|row| row.1))?;
            let items = rows.iter().zip(tallies).zip(sessions).filter_map(|((row, tally), stored)| {
                let (cause, server, sum) = tally
                    .found
                    .into_iter()
                    .find(|(cause, server, _)| (Some(*cause), server) == (row.2, &row.3))?;
                Some(FoundIn { stored, cause, server, sum })
            });
            let total: u64 = cells.iter().map(|cell| cell.sum.count).sum();
            Ok(Page {
                items: items.collect(),
                total: total.min(MAX_COUNTED),
                total_is_capped: total > MAX_COUNTED,
            })
        })
    }
}

impl SavingsFilter {
    fn causes(&self) -> impl Iterator<Item = Cause> {
        Cause::VARIANTS.iter().copied().filter(|cause| {
            self.cause.is_none_or(|wanted| wanted == *cause)
                && self.kind.is_none_or(|kind| kind == cause.kind())
        })
    }

    fn of_place(&self) -> Conditions<'_> {
        self.slice.conditions().and("project = ?", self.project.as_ref().map(text))
    }

    fn of_findings(&self) -> Conditions<'_> {
        self.of_place().and("server = ?", self.server.as_ref().map(text))
    }

    fn found(&self, source: &mut Source<'_>, by: By) -> Result<Vec<Cell>> {
        let takes_all = by.is_place() && self.kind.is_none() && self.cause.is_none() && self.server.is_none();
        let topics = if takes_all { vec![ANY_CAUSE] } else { self.causes().map(Into::into).collect() };
        self.cells(source, by, self.of_findings(), &topics)
    }

    fn cells<'a>(
        &self,
        source: &mut Source<'_>,
        by: By,
        conditions: Conditions<'a>,
        topics: &[&'a str],
    ) -> Result<Vec<Cell>> {
        let is_one_team = self.slice.team.is_some() || self.slice.scope.team.is_some();
        // One project or team is read through its own index.
        let (column, grain) = match by {
            _ if self.project.is_some() => ("grain + 0", Grain::Project),
            By::Project => ("grain", Grain::Project),
            _ if is_one_team => ("grain + 0", Grain::Team),
            By::Team => ("grain", Grain::Team),
            _ => ("grain", Grain::Company),
        };
        let topic = conditions.params.len() + 1;
        let sql = SAVINGS.select(
            &format!("topic, day, {}", if by.is_place() { by.into() } else { "server" }),
            &format!("{column} = {} AND topic = ?{topic} AND {}", grain as u8, conditions.sql()),
        );
        let sets = topics.iter().map(|topic| [&conditions.params[..], &[Param::from(*topic)]].concat());
        source.query_each(&sql, &Vec::from_iter(sets), |row| {
            let cause = row.text(SUMS)?.and_then(|topic| topic.parse().ok());
            Ok(Cell {
                cause,
                day: row.int(SUMS + 1)?,
                name: name(row, SUMS + 2)?,
                sum: sum(SAVINGS.read(row)?),
            })
        })
    }
}

pub fn count(tx: &mut Tx, changes: &[(&Tally, i64)]) -> Result<()> {
    let mut rows = Vec::new();
    for (Tally { place, spent, found, offsets, .. }, sign) in changes {
        let causes = found.iter().flat_map(|(cause, server, sum)| {
            [(<&str>::from(cause), text(server), *sum), (ANY_CAUSE, "", *sum)]
        });
        let offsets = offsets.iter().map(|(cause, extra)| {
            (offset_topic(*cause), "", Sum { count: 1, saving: Some(*extra), ..Sum::default() })
        });
        for (topic, server, sum) in causes.chain(offsets).chain([(SPENT, "", *spent)]) {
            for grain in [Grain::Company, Grain::Team, Grain::Project] {
                let from = |least: Grain, name| Key::Text(if grain >= least { text(name) } else { "" });
                let key = [
                    Key::Int(grain as i64),
                    Key::Text(topic),
                    Key::Int(place.day),
                    from(Grain::Team, &place.team),
                    from(Grain::Project, &place.project),
                    from(Grain::Company, &place.agent),
                    Key::Text(server),
                ];
                rows.push((key, columns(&sum), *sign));
            }
        }
    }
    SAVINGS.apply(tx, rows)
}

pub fn list(tx: &mut Tx, tallies: &[(SessionId, Tally)]) -> Result<()> {
    let rows = tallies.iter().flat_map(|(id, Tally { place, found, .. })| {
        found.iter().map(move |(cause, server, sum)| {
            let weight = match sum.weight() {
                (false, _) => -1,
                (true, cost) => cost.map_or(0, |cost| cost.columns().0.max(1)),
            };
            let [team, project, agent] = [&place.team, &place.project, &place.agent].map(text);
            params![*id, <&str>::from(cause), text(server), weight, place.day, team, project, agent]
        })
    });
    bulk::insert(
        tx,
        "session_findings (session_id, cause, server, weight, day, team, project, agent)",
        "",
        rows,
    )
}

fn columns(Sum { count, estimated, requests, spend, saving }: &Sum) -> [i64; SUMS] {
    let mut columns = [0; SUMS];
    columns[..4]
        .copy_from_slice(&[*count, *estimated, *requests, spend.priced_requests].map(u64::cast_signed));
    let amounts = [spend.metered, spend.api_equivalent, spend.billing_unknown, *saving];
    for (three, amount) in columns[4..].chunks_mut(3).zip(amounts) {
        let (nano, atto) = amount.unwrap_or_default().columns();
        three.copy_from_slice(&[amount.is_some().into(), nano, atto]);
    }
    columns
}

fn sum(columns: [i64; SUMS]) -> Sum {
    let [count, estimated, requests, priced_requests] = [0, 1, 2, 3].map(|at| columns[at].unsigned_abs());
    let [metered, api_equivalent, billing_unknown, saving] = [4, 7, 10, 13]
        .map(|at| (columns[at] > 0).then(|| Money::from_columns(columns[at + 1], columns[at + 2])));
    Sum {
        count,
        estimated,
        requests,
        spend: Spend { metered, api_equivalent, billing_unknown, priced_requests },
        saving,
    }
}
