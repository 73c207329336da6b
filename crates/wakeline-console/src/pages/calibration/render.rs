//! A card for each review, with the forms that feed it.

use maud::{Markup, html};
use wakeline_analysis::calibration::{GroupSizes, SAMPLE_SIZE, Shift, Verdict};

use super::{PAGE, TITLE};
use crate::calibration::{Check, SampleView, StatusView, settings_to_enable};
use crate::pages::form::{self, Form};
use crate::pages::parts::{self, badge, time, with_code};
use crate::pages::session_link;
use crate::routes::Call;
use crate::words;

pub fn page(call: &Call<'_>, status: &StatusView, sample: &[SampleView]) -> Markup {
    let [grouping, sensitivity, groups, prices] = &status.checks;
    let passing = status.checks.iter().filter(|check| check.passes).count();
    let shows_scores = call.console.visibility.score;
    html! {
        (parts::heading(TITLE, html! { (passing) " of " (status.checks.len()) " reviews pass. " (if shows_scores { "Scores are shown" } else { "All must, before scores are shown" }) }, html! {}))
        (approval(status, shows_scores))
        .columns {
            (card(sensitivity, shifts(&status.evidence.sensitivity.shifts)))
            (card(groups, levels(&status.evidence.groups.levels)))
        }
        (card(prices, price_form(&Form::at(call, &format!("{PAGE}/prices")))))
        (card(grouping, sample_form(&Form::at(call, &format!("{PAGE}/marks")), sample)))
    }
}

fn approval(status: &StatusView, shows_scores: bool) -> Markup {
    html! {
        @if let Some(id) = &status.approval_id {
            section.card {
                h2 { "Approved as " code { (id) } }
                @if !shows_scores {
                    p { "To show scores, add these lines under " code { "agent_analysis" } " in the configuration, and restart:" }
                    pre { (settings_to_enable(id)) }
                }
            }
        } @else if status.passes {
            section.card {
                h2 { "Ready to approve" }
                p { "Approving stores a record of this evidence, and gives the id that turns scores on." }
                form method="post" action={ (PAGE) "/approval" } { button.primary { "Approve" } }
            }
        }
        @if let Some(earlier) = status.earlier_approval() { p.note { (earlier) } }
    }
}

fn card(check: &Check, details: Markup) -> Markup {
    html! {
        section.card.review id=(check.name) {
            h2 { (check.title) " " (badge(check.state())) }
            @for line in &check.found { p { (with_code(line)) } }
            @for line in &check.lacking { p { strong { (with_code(line)) } } }
            (details)
        }
    }
}

fn shifts(shifts: &[Shift]) -> Markup {
    html! { @if !shifts.is_empty() { .scroll { table {
        thead { tr { th { "Weight" } th.number { "Median movement" } th.number { "Largest" } } }
        tbody { @for shift in shifts { tr {
            td { (shift.weight) (format!(" {:+}", shift.by)) }
            td.number { (format!("{:.1}", shift.median_movement)) }
            td.number { a href=(session_link(shift.moved_most)) { (format!("{:.1}", shift.largest_movement)) } }
        } } }
    } } } }
}

fn levels(levels: &[GroupSizes]) -> Markup {
    html! { @if !levels.is_empty() { .scroll { table {
        thead { tr {
            th { "Compared by" } th.number { "Sessions" }
            th.number { "Fewest peers" } th.number { "Median" } th.number { "Most" }
        } }
        tbody { @for level in levels { tr {
            td.wrap { (words::label(level.level).replace(' ', ", ")) }
            td.number { (words::count(level.sessions)) }
            td.number { (level.smallest) } td.number { (level.median) } td.number { (level.largest) }
        } } }
    } } } }
}

fn price_form(form: &Form<'_>) -> Markup {
    html! {
        p.note { "Give the provider's total for whole UTC days, or its cost export, which has its own dates." }
        form.fields method="post" action={ (PAGE) "/prices" } enctype="multipart/form-data" {
            (form.required("Provider id", "provider"))
            @for (label, name) in [("First day", "from"), ("Last day", "to")] {
                (form::field(label, html! { input type="date" name=(name) value=(form.value(name, "")); }))
            }
            (form.text("Total in USD", "total", "", ""))
            (form::field("or CSV file", html! { input type="file" name="csv"; }))
            button.primary { "Compare" }
            (form.problem())
        }
    }
}

fn sample_form(form: &Form<'_>, sample: &[SampleView]) -> Markup {
    // What is still to do comes first.
    let (marked, unmarked): (Vec<_>, Vec<_>) = sample.iter().partition(|session| session.verdict.is_some());
    html! {
        p.note {
            "A session is grouped wrongly if it mixes separate pieces of work, or if its neighbour is more of the same."
            @if sample.len() < SAMPLE_SIZE { " Only " (words::counted(sample.len() as u64, "session")) " can be reviewed so far." }
        }
        @if !sample.is_empty() {
            (form.problem())
            form.marks method="post" action={ (PAGE) "/marks" } {
                .scroll { table {
                    thead { tr {
                        th { "Grouped" } th { "Started (UTC)" } th { "Owner, agent and its id" }
                        @for (column, heading) in SampleView::HEADINGS.iter().enumerate().skip(3) {
                            th.number[column >= SampleView::FIRST_NUMBER] { (heading) }
                        }
                    } }
                    tbody { @for session in unmarked.into_iter().chain(marked) { (row(form, session)) } }
                } }
                .save { button.primary { "Save marks" } }
            }
        }
    }
}

fn row(form: &Form<'_>, session: &SampleView) -> Markup {
    let field = format!("{}_{}", session.id, session.request_count);
    let stored = session.verdict.map(words::label).unwrap_or_default();
    let chosen = form.value(&field, &stored);
    let [owner, agent, id, before, after, figures @ ..] = session.cells();
    html! {
        tr {
            td.verdict { @for (verdict, word) in [(Verdict::Right, "Rightly"), (Verdict::Wrong, "Wrongly")] {
                label {
                    input type="radio" name=(field) value=(words::label(verdict)) checked[chosen == words::label(verdict)];
                    (word)
                }
            } }
            td { a href=(session_link(session.id)) target="_blank" { (time(session.started_at, "%Y-%m-%d %H:%M")) } }
            td { (owner) br; span.note { (agent) " · " (id) } }
            @for (neighbour, text) in [(&session.before, before), (&session.after, after)] {
                td.wrap { @if let Some(other) = neighbour { a href=(session_link(other.id)) target="_blank" { (text) } } @else { (text) } }
            }
            @for figure in figures { td.number { (figure) } }
        }
    }
}
