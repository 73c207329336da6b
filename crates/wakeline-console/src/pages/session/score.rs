//! A session's score, and what it rests on.

use maud::{Markup, html};
use wakeline_analysis::report::{OutcomeState, Report};
use wakeline_analysis::score::{Level, ScoreStatus, WEIGHTS};

use crate::pages::parts::{self, card, figure, term, values};
use crate::words::{self, NOT_AVAILABLE, or_unknown, percent};

pub fn render(report: &Report) -> Markup {
    html! { .columns {
        (card("Score", score(report)))
        (card("Data coverage", coverage(report)))
        (card("Analysis versions", versions(report)))
    } }
}

fn score(report: &Report) -> Markup {
    let (score, parts) = (&report.score, report.score.parts);
    // A score always has a comparison group, so this reader may not see it.
    let is_withheld = score.status == ScoreStatus::NotShown && score.comparison.is_none();
    let absent = if is_withheld { words::NOT_SHOWN } else { NOT_AVAILABLE };
    let outcome = if report.outcome.state == OutcomeState::Unknown { "Assumed outcome" } else { "Outcome" };
    let rows = [outcome, "Cost rank", "Active-time rank"].into_iter().zip(parts.weighted(WEIGHTS)).map(
        |(name, part)| {
            let value = part.map_or(absent.into(), |(value, _)| format!("{value:.2}"));
            let weight = part
                .filter(|_| score.comparison.is_some())
                .map_or("–".into(), |(_, weight)| format!("{weight:.2}"));
            [term(name), figure(&value), figure(&weight)]
        },
    );
    html! {
        (values([
            ("Score", words::score(score.value, score.status)),
            ("Confidence", words::label(report.confidence)),
            ("Context penalty", parts.context_penalty.to_string()),
        ]))
        (parts::grid(["Part", "Value", "Weight"], 1, rows))
        @if let Some(group) = &score.comparison {
            p.note {
                "Compared with " (words::counted(group.size, "earlier session")) " of the same "
                (match group.level {
                    Level::AgentModelOperationCallerTags => "agent, model, operation, caller and tags",
                    Level::AgentModelOperationCaller => "agent, model, operation and caller",
                    Level::AgentModel => "agent and model",
                    Level::Agent => "agent",
                })
                "."
            }
        }
    }
}

fn coverage(Report { coverage, data_limits, .. }: &Report) -> Markup {
    let shares = [
        ("Overall", coverage.overall),
        ("Outcome", coverage.outcome),
        ("Usage", coverage.usage),
        ("Cost", coverage.cost),
        ("Timing", coverage.timing),
        ("Payload", coverage.payload),
        ("Comparison", coverage.comparison),
    ];
    html! {
        (values(shares.map(|(name, share)| (name, percent(Some(share))))))
        @if !data_limits.is_empty() { h3 { (term("Data limits")) } }
        @for limit in data_limits { p.note { (words::data_limit(limit)) } }
    }
}

fn versions(Report { versions, .. }: &Report) -> Markup {
    values([
        ("Analysis", versions.analysis_id.to_string()),
        ("Report", versions.report.to_string()),
        ("Analyzer", versions.analyzer.to_string()),
        ("Score policy", versions.score_policy.to_string()),
        ("Pricing policy", versions.pricing_policy.to_string()),
        ("Observation parser", or_unknown(versions.observation_parser)),
        ("Session boundary", versions.session_boundary.to_string()),
        ("Settings", versions.settings.to_string()),
        ("Input time", words::time(versions.input_time, "%Y-%m-%d %H:%M")),
        ("Activity set", versions.activity_set.to_string()),
        (
            "Comparison snapshot",
            versions.comparison_snapshot.map_or(NOT_AVAILABLE.into(), |id| id.to_string()),
        ),
    ])
}
