//! The stored sums of savings, versions and scores, against plain sums over each session's latest report.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;
use wakeline_analysis::distribution::Distribution;
use wakeline_analysis::findings::{Cause, Finding, FindingKind};
use wakeline_analysis::regression::{Mix, ModelUse};
use wakeline_analysis::report::{Policy, Report};
use wakeline_analysis::savings::{self, By};
use wakeline_analysis::session::{Session, Spend};
use wakeline_core::*;
use wakeline_store::{Paging, Retention, SavingsFilter, Scope, Slice, Store, Wanted};

use crate::database::Database;
use crate::facts::*;

on_both!(
    sums_agree_with_the_latest_reports_whatever_happens,
    a_late_project_moves_a_report_that_stays_as_it_is
);

const DAY: i64 = 24 * 60;
const TABLES: [&str; 5] = ["tallies", "session_findings", "savings", "version_sums", "score_sums"];

#[derive(Clone, Debug)]
pub enum Step {
    /// Its minute, and a number that decides the rest.
    Request(Origin, i64, u64),
    Declare(Source, Origin, i64),
    /// With or without the findings about tools.
    Work(bool),
    Reprice(u64),
    /// The reports that are this many steps old.
    Expire(u64),
    DeleteOwner(OwnerId),
}

fn names(choices: &[Option<&str>]) -> impl Strategy<Value = Option<Name>> + use<> {
    select(Vec::from_iter(choices.iter().map(|name| name.map(Name::new))))
}

fn origins() -> impl Strategy<Value = Origin> {
    let places =
        (names(&[None, Some("red"), Some("blue")]), names(&[None, None, Some("acme/a"), Some("acme/b")]));
    (0..2_u8, 0..4_usize, places, names(&[None, Some("1.9"), Some("1.10")])).prop_map(
        |(owner, id, (team, project), agent_version)| Origin {
            owner: OwnerId::of_user(&owner.to_string()),
            team,
            project,
            agent_version,
            ..coding_agent(["codex", "gemini-cli"][id / 3], Some(&id.to_string()))
        },
    )
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    // Around two midnights, so that windows join and starts move from one day to another.
    let times = || (0..2_i64, -40..40_i64).prop_map(|(days, at)| at + days * DAY + DAY / 2);
    let step = prop_oneof![
        30 => (origins(), times(), any::<u64>()).prop_map(|(origin, at, dice)| Step::Request(origin, at, dice)),
        8 => (select(vec![Source::Hook, Source::AgentApi]), origins(), times()).prop_map(|(source, origin, at)| Step::Declare(source, origin, at)),
        12 => prop::bool::weighted(0.8).prop_map(Step::Work),
        2 => (1..9_u64).prop_map(Step::Reprice),
        2 => (0..20_u64).prop_map(Step::Expire),
        1 => origins().prop_map(|origin| Step::DeleteOwner(origin.owner)),
    ];
    prop::collection::vec(step, 40..90)
}

/// A turn that offers a server and never calls it, and may be cut off.
pub fn wasteful(mut origin: Origin, at: i64, dice: u64) -> [Record; 2] {
    let roll = |shift: u64| (dice >> (8 * shift)) as usize % 3;
    // This agent's requests name no session, and a hook may claim them.
    origin.external_session.take_if(|_| origin.agent.as_deref() == Some("gemini-cli"));
    let (tool, id) = (
        ToolName { server: Some(["jira", "figma", "wiki"][roll(0)].into()), name: "get".into() },
        Fingerprint(roll(0) as u64),
    );
    let notes = vec![Note::Offered { tool, bytes: 100, deferred: false, schema: id }];
    let blocks = vec![Block { id, kind: BlockKind::Tool, bytes: 100, notes, ..Block::default() }];
    [
        Record::Blocks {
            owner: origin.owner,
            conversation: origin.conversation(),
            seen_at: minute(at),
            blocks,
        },
        with(request("", at, ["gpt-5.4", "gpt-5.4", "local"][roll(1)]), |request, log| {
            request.bill.billing = [Billing::Metered, Billing::Subscription, Billing::Unknown][roll(2)];
            request.finish = (roll(3) == 0).then_some(Finish::Length);
            (request.origin, request.context_tokens) = (origin, Some(1000));
            (log.tips, log.calls) = (Some(Tips { tools: Some(id), ..Tips::default() }), Some(Vec::new()));
        }),
    ]
}

pub fn take(database: &Database, store: &Store, step: Step, now: i64) {
    match step {
        Step::Request(origin, at, dice) => store_each(store, &wasteful(origin, at, dice), 2),
        Step::Declare(source, origin, at) => {
            store_each(store, &[declaration(source, origin, at, Event::Started)], 1)
        }
        Step::Work(with_tools) => {
            let mut policy = Policy::default();
            policy.metrics.tools = with_tools;
            store.recompute(&policy, None, 100).unwrap();
            work(store, Some(&policy), now);
        }
        Step::Reprice(rate) => {
            let rate = format!("0.00000{rate}734567");
            let terms = json!({"overrides": [{"model": "local", "input_mtok": rate, "output_mtok": rate}]});
            let repriced = Store::open(database.location.clone(), serde_json::from_value(terms).unwrap());
            repriced.unwrap().reprice(minute(0)).unwrap();
        }
        Step::Expire(age) => {
            let (long, reports) = (Duration::from_hours(9999), Duration::from_mins(age));
            let retention = Retention { request_logs: long, usage: long, reports, queue: long };
            while store.purge(&retention, minute(now)).unwrap() {}
        }
        Step::DeleteOwner(owner) => while store.purge_owner(owner).unwrap() {},
    }
}

fn latest(store: &Store) -> Vec<(Session, Report)> {
    let details = sessions(store).into_iter().map(|stored| store.session(stored.session.id, None, minute(0)));
    details
        .map(|detail| detail.unwrap().unwrap())
        .filter_map(|it| Some((it.stored.session, it.report?)))
        .collect()
}

fn everything() -> SavingsFilter {
    let first = minute(0).day();
    SavingsFilter { slice: Slice { days: first..first + 3, ..Slice::default() }, ..SavingsFilter::default() }
}

pub fn filters() -> Vec<SavingsFilter> {
    let (all, name) = (everything(), |name: &str| Some(Some(Name::new(name))));
    let within = |slice| SavingsFilter { slice, ..all.clone() };
    let (slice, first) = (all.slice.clone(), all.slice.days.start);
    vec![
        within(Slice { days: first + 1..first + 2, agent: name("codex"), ..slice.clone() }),
        within(Slice { scope: Scope { team: Some("red".into()), owner: None }, ..slice.clone() }),
        SavingsFilter { kind: Some(FindingKind::UnusedTools), ..within(Slice { team: Some(None), ..slice }) },
        SavingsFilter { project: name("acme/a"), server: name("jira"), ..all.clone() },
        SavingsFilter { project: Some(None), cause: Some(Cause::OutputCutOff), ..all.clone() },
        all,
    ]
}

fn is(wanted: &Wanted, name: Option<&Name>) -> bool {
    wanted.as_ref().is_none_or(|wanted| wanted.as_ref() == name)
}

fn is_in(slice: &Slice, session: &Session) -> bool {
    slice.scope.admits(session)
        && slice.days.contains(&session.totals.started_at.day())
        && is(&slice.team, session.totals.team())
        && is(&slice.agent, session.agent.as_ref())
}

/// Gives how many findings match.
fn check_savings(store: &Store, reports: &[(Session, Report)], filter: &SavingsFilter) -> usize {
    let here = reports.iter().filter(|(session, _)| {
        is_in(&filter.slice, session) && is(&filter.project, session.attribution().project())
    });
    let matches = |(_, finding): &(_, &Finding)| {
        filter.kind.is_none_or(|kind| kind == finding.kind)
            && filter.cause.is_none_or(|cause| cause == finding.cause)
            && is(&filter.server, finding.subject.server.as_ref())
    };
    let findings =
        here.clone().flat_map(|(session, report)| report.findings.iter().map(move |it| (session, it)));
    let findings: Vec<_> = findings.filter(matches).collect();
    let day = |session: &Session| (session.totals.started_at.day() - filter.slice.days.start) as usize;
    let mut spent = vec![Spend::default(); filter.slice.days.clone().count()];
    here.for_each(|(session, report)| spent[day(session)].add(report.cost.spend));

    for by in [By::Fix, By::Team, By::Project, By::Agent] {
        let mut expected = BTreeMap::<_, Spend>::new();
        for (session, finding) in &findings {
            let key = match by {
                By::Team => (None, session.totals.team().cloned()),
                By::Project => (None, session.attribution().project().cloned()),
                By::Agent => (None, session.agent.clone()),
                _ => (Some(finding.cause as u8), finding.subject.server.clone()),
            };
            expected.entry((key, day(session))).or_default().add(finding.spend);
        }
        let (sum, items) = savings::rank(&store.savings(filter, by).unwrap(), by, &filter.slice.days);
        let stored = items.iter().flat_map(|item| {
            let key = (item.key.cause.map(|cause| cause as u8), item.key.name.clone());
            let days = item.daily.iter().enumerate().filter(|(_, day)| day.found.count > 0);
            days.map(move |(index, day)| ((key.clone(), index), day.found.spend))
        });
        assert_eq!(BTreeMap::from_iter(stored), expected, "{by:?} {filter:?}");
        assert_eq!(Vec::from_iter(sum.daily.iter().map(|day| day.spent.spend)), spent, "{by:?} {filter:?}");
    }

    let mut expected = BTreeMap::<_, Spend>::new();
    for (session, it) in &findings {
        expected.entry((session.id, it.cause as u8, it.subject.server.clone())).or_default().add(it.spend);
    }
    let pages = (1..).map(|page| store.findings(filter, Paging { page, page_size: 9 }).unwrap());
    let pages: Vec<_> = pages.take_while(|page| !page.items.is_empty()).collect();
    assert!(pages.iter().all(|page| page.total == expected.len() as u64));
    let listed: Vec<_> = pages.into_iter().flat_map(|page| page.items).collect();
    assert!(
        listed.is_sorted_by_key(|it| std::cmp::Reverse(it.sum.cost().map_or(0, |cost| cost.columns().0)))
    );
    let listed =
        listed.into_iter().map(|it| ((it.stored.session.id, it.cause as u8, it.server), it.sum.spend));
    assert_eq!(BTreeMap::from_iter(listed), expected, "{filter:?}");
    findings.len()
}

/// Gives how many sessions have a score.
fn check_versions_and_scores(store: &Store, reports: &[(Session, Report)], slice: &Slice) -> u64 {
    let mut versions = BTreeMap::<_, BTreeMap<_, Mix>>::new();
    for (session, report) in reports.iter().filter(|(session, _)| is_in(slice, session)) {
        for share in &report.cost.by_model {
            let mix = versions
                .entry(session.agent.clone())
                .or_default()
                .entry(session.totals.agent_version().cloned());
            // A report that is about to be replaced may have had another main model.
            mix.or_default().entry(share.name.clone()).or_default().add(&ModelUse::of(
                share,
                &report.cost,
                is_main(report, &share.name),
            ));
        }
    }
    assert_eq!(store.agent_versions(slice).unwrap(), versions);

    let mut scored = 0;
    for owner in [None, Some(OwnerId::of_user("0"))] {
        let slice = Slice { scope: Scope { owner, ..slice.scope.clone() }, ..slice.clone() };
        let scores =
            reports.iter().filter(|(session, _)| is_in(&slice, session)).map(|(_, it)| it.score.value);
        let (mut bands, mut unscored, mut tenths) = ([0; 10], 0, 0);
        for score in scores {
            *score.map_or(&mut unscored, |score| &mut bands[(score as usize / 10).min(9)]) += 1;
            tenths += (score.unwrap_or(0.0) * 10.0).round() as u64;
        }
        let cells = store.scores(&slice).unwrap();
        let stored = Distribution::of(&cells);
        assert_eq!(
            (stored.bands, stored.unscored, cells.iter().map(|cell| cell.tenths).sum()),
            (bands, unscored, tenths)
        );
        scored += stored.scored;
    }
    scored
}

/// No request here belongs to a sub-agent, so the main model has the most requests, and then the last name.
fn is_main(report: &Report, model: &Option<Name>) -> bool {
    report.cost.by_model.iter().map(|share| (share.requests, &share.name)).max().unwrap().1 == model
}

fn sums_agree_with_the_latest_reports_whatever_happens(database: &Database) {
    let (store, seen) = (database.open(), std::cell::Cell::new((0, 0)));
    for_all(if database.is_sqlite() { 12 } else { 4 }, steps(), |steps| {
        let filters = filters();
        for (index, step) in steps.into_iter().enumerate() {
            take(database, &store, step, 3 * DAY + index as i64);
            if index % 2 == 0 {
                let (reports, filter) = (latest(&store), &filters[index / 2 % filters.len()]);
                let (findings, scored) = seen.get();
                seen.set((
                    findings + check_savings(&store, &reports, filter),
                    scored + check_versions_and_scores(&store, &reports, &filter.slice),
                ));
            }
        }
        for owner in ["0", "1"] {
            take(database, &store, Step::DeleteOwner(OwnerId::of_user(owner)), 0);
        }
        assert_eq!(TABLES.map(|table| database.count(table)), [0; 5]);
    });
    assert!(seen.get().0 > 100 && seen.get().1 > 20, "{seen:?}");
}

fn a_late_project_moves_a_report_that_stays_as_it_is(database: &Database) {
    let store = database.open();
    let in_project =
        |project: &str| Origin { project: Some(project.into()), ..coding_agent("codex", Some("a")) };
    let projects = || {
        let (_, items) = savings::rank(
            &store.savings(&everything(), By::Project).unwrap(),
            By::Project,
            &everything().slice.days,
        );
        Vec::from_iter(
            items
                .into_iter()
                .map(|item| (item.key.name.unwrap(), item.whole.found.cost().unwrap().to_string())),
        )
    };
    store_each(&store, &wasteful(in_project("acme/a"), 0, 0), 2);
    work(&store, Some(&Policy::default()), 60);
    // The server is the whole prompt, and the whole answer was cut off.
    assert_eq!(projects(), [("acme/a".into(), "0.004".into())]);
    store_each(&store, &[declaration(Source::AgentApi, in_project("acme/b"), 0, Event::Started)], 1);
    assert_eq!((projects(), database.count("reports")), (vec![("acme/b".into(), "0.004".into())], 1));
}
