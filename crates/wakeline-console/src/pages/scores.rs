//! How scores are spread, and how that moves.

use maud::{Markup, html};
use wakeline_analysis::distribution::Distribution;
use wakeline_core::Time;

use super::chart::{self, Column};
use super::parts::{self, card, figure, grid, tile};
use super::{Screen, period};
use crate::api::trends::{self, NamedDistribution, Scores, TrendQuery};
use crate::failure::Failure;
use crate::routes::Call;
use crate::words;

/// The bands below this many tens are low.
const LOW_BANDS: usize = 3;

pub fn page(call: &Call<'_>, query: TrendQuery) -> Result<Screen, Failure> {
    let scores = trends::scores(call, query)?;
    let (all, low) = (&scores.all, scores.all.bands[..LOW_BANDS].iter().sum::<u64>());
    let table = |title: &str, filter: &str, groups: &[NamedDistribution]| {
        let row = |NamedDistribution { name, scores }: &NamedDistribution| {
            let link = call.incoming.link(&[(filter, period::value(name.as_ref()))]);
            [
                html! { .name { a href=(link) { (name.as_deref().unwrap_or("None")) } } },
                figure(&words::count(scores.scored)),
                figure(&mean(scores)),
                chart::spark(scores.bands.iter().map(|count| Some(*count as f64)), scores.bands.len()),
            ]
        };
        card(title, grid(["Name", "Scored", "Mean score", "Spread"], 1, groups.iter().map(row)))
    };
    let content = html! {
        (period::heading(call, "Scores", (scores.from, scores.before), call.viewer.session_scope().team))
        @if all.scored + all.unscored == 0 { (period::nothing(call)) } @else if all.scored == 0 {
            (parts::empty("No scores yet", "A session is scored once six earlier ones of its agent have succeeded. Run a few more:", "wakeline run -- claude"))
        } @else {
            dl.tiles {
                (tile("Mean score", &mean(all), "from 0 to 100"))
                (tile("Scored", &words::count(all.scored), format!("and {} with no score", words::counted(all.unscored, "session"))))
                (tile("Below 30", &words::percent(Some(low as f64 / all.scored as f64)), words::counted(low, "session")))
            }
            .columns { (card("Sessions by score", by_band(all))) (card("Mean score per day", by_day(&scores))) }
            .columns { (table("By team", "team", &scores.teams)) (table("By agent", "agent", &scores.agents)) }
            p.footnote { "A score ranks a session among the latest like it, so a lasting change fades from this page. It does not judge the answers." }
        }
    };
    Ok(Screen::page("Scores", content))
}

fn mean(scores: &Distribution) -> String {
    scores.mean.map_or(words::NOT_AVAILABLE.into(), |mean| format!("{mean:.1}"))
}

fn by_band(all: &Distribution) -> Markup {
    let column = |(count, from): (&u64, u64)| {
        let label = format!("{from}–{}", from + 10);
        let tip = format!("Score {label}\n{}", words::counted(*count, "session"));
        Column { parts: vec![*count as f64], tip, label, is_flagged: false }
    };
    let columns = all.bands.iter().zip((0..).step_by(10)).map(column).collect();
    chart::columns("Sessions by score", &["Sessions"], columns, chart::in_units)
}

fn by_day(scores: &Scores) -> Markup {
    let column = |(at, day): (Time, &Distribution)| {
        let tip = format!("Mean score: {}\n{} scored", mean(day), words::counted(day.scored, "session"));
        Column::of_day(at, day.mean.into_iter().collect(), &tip)
    };
    let columns = (scores.from.day()..).map(Time::of_day).zip(&scores.daily).map(column).collect();
    chart::columns("Mean score per day", &["Mean score"], columns, chart::in_units)
}
