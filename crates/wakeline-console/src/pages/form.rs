//! Forms that change something. One that is refused comes back on its own page, with the reason and what was typed.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use maud::{Markup, html};
use wakeline_core::PayloadPolicy;

use super::Screen;
use super::parts::{term, with_code};
use crate::failure::Failure;
use crate::routes::Call;

pub struct Refusal {
    failure: Failure,
    /// With the path's parameters.
    typed: BTreeMap<String, String>,
    is_shown: OnceLock<()>,
}

/// Makes the fields of the form that posts to one path.
pub struct Form<'a> {
    refusal: Option<&'a Refusal>,
}

/// Shows `page` again, if `failure` is one that other input or a later try could avoid.
pub fn come_back(
    call: &Call<'_>,
    failure: Failure,
    page: fn(&Call<'_>) -> Result<Screen, Failure>,
) -> Result<Screen, Failure> {
    if !matches!(failure, Failure::BadRequest(_) | Failure::Conflict(_) | Failure::TooMany(_)) {
        return Err(failure);
    }
    let refusal =
        Refusal { failure, typed: call.incoming.pairs().unwrap_or_default(), is_shown: OnceLock::new() };
    match page(&Call { incoming: &call.incoming.as_visit(), refusal: Some(&refusal), ..*call }) {
        // Someone else may have removed what the form was for.
        Ok(screen) if refusal.is_shown.get().is_some() => {
            Ok(Screen::Refused(refusal.failure.status().0, Box::new(screen)))
        }
        _ => Err(refusal.failure),
    }
}

/// A field or a path's parameter of the form that was refused.
pub fn sent<T: std::str::FromStr>(call: &Call<'_>, name: &str) -> Result<T, Failure> {
    let value = call.refusal.and_then(|refusal| refusal.typed.get(name)?.parse().ok());
    value.ok_or(Failure::NotFound("There is no such page."))
}

pub fn post(call: &Call<'_>, action: &str, button: &str, fields: impl FnOnce(&Form<'_>) -> Markup) -> Markup {
    let form = Form::at(call, action);
    html! { form.fields method="post" action=(action) { (fields(&form)) button.primary { (button) } (form.problem()) } }
}

/// For what cannot be undone, so it takes two clicks.
pub fn confirmed(call: &Call<'_>, action: &str, verb: &str, button: &str) -> Markup {
    html! {
        details.confirm { summary { (verb) } form method="post" action=(action) { button { (button) } } }
        (Form::at(call, action).problem())
    }
}

pub fn configured() -> Markup {
    html! { span.badge { "From the configuration" } }
}

/// It takes the focus, so that the browser scrolls to it.
pub fn problem(failure: &Failure) -> Markup {
    html! { p.problem role="alert" tabindex="-1" autofocus { (with_code(&failure.to_string())) } }
}

/// What was typed into it is never shown again.
pub fn password(label: &str, name: &str, autocomplete: &str) -> Markup {
    field(label, html! { input type="password" name=(name) autocomplete=(autocomplete) required; })
}

pub fn field(label: &str, control: Markup) -> Markup {
    html! { label.field { span { (term(label)) } (control) } }
}

impl<'a> Form<'a> {
    pub fn at(call: &Call<'a>, action: &str) -> Self {
        Self { refusal: call.refusal.filter(|_| call.incoming.parts.uri.path() == action) }
    }

    /// What was typed into the field, if the form was refused.
    pub fn value(&self, name: &str, otherwise: &'a str) -> &'a str {
        self.refusal.map_or(otherwise, |refusal| refusal.typed.get(name).map_or("", String::as_str))
    }

    pub fn problem(&self) -> Markup {
        self.refusal.map_or_else(Markup::default, |refusal| {
            refusal.is_shown.get_or_init(|| ());
            problem(&refusal.failure)
        })
    }

    pub fn required(&self, label: &str, name: &str) -> Markup {
        field(label, html! { input name=(name) value=(self.value(name, "")) required autocomplete="off"; })
    }

    pub fn text(&self, label: &str, name: &str, value: &'a str, hint: &str) -> Markup {
        field(
            label,
            html! { input name=(name) value=(self.value(name, value)) placeholder=(hint) autocomplete="off"; },
        )
    }

    /// Each choice is a value and its label.
    pub fn choice<'b>(
        &self,
        label: &str,
        name: &str,
        chosen: &'a str,
        choices: impl IntoIterator<Item = (&'b str, &'b str)>,
    ) -> Markup {
        let chosen = self.value(name, chosen);
        field(
            label,
            html! { select name=(name) {
                @for (value, label) in choices { option value=(value) selected[value == chosen] { (label) } }
            } },
        )
    }

    pub fn payloads(&self, chosen: PayloadPolicy) -> Markup {
        let choices =
            [PayloadPolicy::Full, PayloadPolicy::HeadersOnly].map(|policy| (policy.into(), reads(policy)));
        self.choice("Wakeline reads", "payload_policy", chosen.into(), choices)
    }
}

pub fn reads(policy: PayloadPolicy) -> &'static str {
    match policy {
        PayloadPolicy::Full => "Whole requests",
        PayloadPolicy::HeadersOnly => "Headers only",
    }
}
