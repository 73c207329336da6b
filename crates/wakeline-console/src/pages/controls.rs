//! Filters, tabs and paging. Each is a link or a `GET` form, so the URL holds the whole view.

use std::collections::BTreeMap;

use maud::{Markup, html};
use wakeline_store::{Page, Paging};

use super::form;
use crate::routes::Incoming;
use crate::words;

pub enum Field {
    /// With a hint of what to type.
    Text(&'static str),
    Choice(&'static [&'static str]),
    Date,
    Percent,
}

/// A parameter's name, its label and its kind.
pub type Filter = (&'static str, &'static str, Field);

/// Parameters that say how to show a list, and not what is in it.
const VIEW: [&str; 3] = ["sort", "order", "page_size"];
const PAGE_SIZES: [u64; 3] = [50, 100, 200];

pub fn is_filtered(incoming: &Incoming) -> bool {
    incoming.pairs().unwrap_or_default().keys().any(|name| !VIEW.contains(&name.as_str()))
}

/// The filters from `first_folded` on are folded away while none of them is set.
pub fn filters(incoming: &Incoming, filters: &[Filter], first_folded: usize) -> Markup {
    let (given, (main, more)) = (incoming.pairs().unwrap_or_default(), filters.split_at(first_folded));
    let is_kept = |name: &str| name != "page" && !filters.iter().any(|filter| filter.0 == name);
    html! {
        form.filters role="search" {
            .fields {
                @for filter in main { (field(filter, &given)) }
                .buttons { button.primary { "Apply" } @if is_filtered(incoming) { a.button href=(incoming.parts.uri.path()) { "Clear" } } }
            }
            @if !more.is_empty() {
                details open[more.iter().any(|filter| given.contains_key(filter.0))] {
                    summary { "More filters" }
                    .fields { @for filter in more { (field(filter, &given)) } }
                }
            }
            @for (name, value) in given.iter().filter(|(name, _)| is_kept(name)) { input type="hidden" name=(name) value=(value); }
        }
    }
}

/// A refused `query` as it was sent, so that one wrong filter does not lose the others.
pub fn to_correct(incoming: &Incoming, query: &str) -> Markup {
    html! { form.filters {
        .fields { @for (name, value) in form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty()) {
            (form::field(&name, html! { input name=(name) value=(value); }))
        } }
        .buttons { button.primary { "Apply" } a.button href=(incoming.parts.uri.path()) { "Clear" } }
    } }
}

fn field((name, label, kind): &Filter, given: &BTreeMap<String, String>) -> Markup {
    let value = given.get(*name).map(String::as_str);
    html! {
        .field {
            label for=(name) { (label) }
            @match kind {
                Field::Text(hint) => { input id=(name) name=(name) value=[value] placeholder=(hint); }
                Field::Percent => { input id=(name) name=(name) value=[value] type="number" min="0" max="100" placeholder="%"; }
                // A date field would drop a time that came in a link.
                Field::Date => { input id=(name) name=(name) value=[value] type=(if value.is_some_and(|value| value.len() > 10) { "text" } else { "date" }); }
                Field::Choice(choices) => select id=(name) name=(name) {
                    option value="" { "Any" }
                    // A link may hold a value that is not on offer, and applying the form must not drop it.
                    @for choice in choices.iter().copied().chain(value.filter(|value| !choices.contains(value))) {
                        option value=(choice) selected[value == Some(choice)] { (choice.replace('_', " ")) }
                    }
                },
            }
        }
    }
}

/// Links that set the parameter `name`. Each choice is a value and its label.
pub fn tabs<'a>(
    incoming: &Incoming,
    name: &str,
    default: &str,
    choices: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Markup {
    let given = incoming.pairs().unwrap_or_default().remove(name);
    html! {
        nav.tabs aria-label=(name) {
            @for (value, label) in choices {
                a href=(incoming.link(&[(name, value)])) aria-current=[(given.as_deref().unwrap_or(default) == value).then_some("true")] { (label) }
            }
        }
    }
}

pub fn paging<T>(incoming: &Incoming, page: &Page<T>, Paging { page: number, page_size }: Paging) -> Markup {
    let pages = page.total.div_ceil(page_size);
    let has_more = number < pages || (page.total_is_capped && !page.items.is_empty());
    let link = |number: u64| incoming.link(&[("page", &number.to_string())]);
    html! {
        @if page.total > page_size.min(PAGE_SIZES[0]) || number > 1 {
            nav.paging aria-label="Paging" {
                @if number > 1 { a.button rel="prev" href=(link(if page.items.is_empty() { pages.max(1) } else { number - 1 })) { "Previous" } }
                span { "Page " (words::count(number)) @if !page.total_is_capped { " of " (words::count(pages)) } }
                @if has_more { a.button rel="next" href=(link(number + 1)) { "Next" } }
                .tabs role="group" aria-label="Rows per page" { @for size in PAGE_SIZES {
                    a href=(incoming.link(&[("page", ""), ("page_size", &size.to_string())])) title="Rows per page" aria-current=[(size == page_size).then_some("true")] { (size) }
                } }
            }
        }
    }
}

pub fn nothing_matches(incoming: &Incoming) -> Markup {
    html! { section.notice { p { "Nothing matches. " a href=(incoming.parts.uri.path()) { "Show all" } } } }
}
