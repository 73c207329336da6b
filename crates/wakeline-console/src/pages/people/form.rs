//! Forms that change something.

use maud::{Markup, html};
use wakeline_core::PayloadPolicy;

pub fn post(action: &str, button: &str, fields: Markup) -> Markup {
    html! { form.fields method="post" action=(action) { (fields) button.primary { (button) } } }
}

pub fn text(label: &str, name: &str, value: &str, is_required: bool) -> Markup {
    html! { label.field { span { (label) } input name=(name) value=(value) required[is_required] autocomplete="off"; } }
}

pub fn password(label: &str, name: &str, autocomplete: &str) -> Markup {
    html! { label.field { span { (label) } input type="password" name=(name) autocomplete=(autocomplete) required; } }
}

/// Each choice is a value and its label.
pub fn choice<'a>(
    label: &str,
    name: &str,
    chosen: &str,
    choices: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Markup {
    html! { label.field { span { (label) } select name=(name) {
        @for (value, label) in choices { option value=(value) selected[value == chosen] { (label) } }
    } } }
}

pub fn payloads(chosen: PayloadPolicy) -> Markup {
    choice(
        "Wakeline reads",
        "payload_policy",
        chosen.into(),
        [("full", "Whole requests"), ("headers_only", "Headers only")],
    )
}

/// For what cannot be undone, so it takes two clicks.
pub fn confirmed(action: &str, verb: &str, button: &str) -> Markup {
    html! { details.confirm { summary { (verb) } form method="post" action=(action) { button { (button) } } } }
}

pub fn configured() -> Markup {
    html! { span.badge { "From the configuration" } }
}
