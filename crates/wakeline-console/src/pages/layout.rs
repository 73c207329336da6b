//! What every page has around it, and the small parts that pages share.

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};
use wakeline_core::Time;

use super::STYLE_PATH;
use crate::SESSIONS_PAGE;
use crate::access::Viewer;

pub fn page(title: &str, viewer: Option<&Viewer>, content: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Wakeline" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href=(STYLE_PATH);
            }
            body {
                header.top {
                    a.brand href=(SESSIONS_PAGE) {
                        svg viewBox="0 0 24 24" aria-hidden="true" { path d="M2 8l4 9 4-7 3 4 3-2h6" {} }
                        "Wakeline"
                    }
                    @if let Some(Viewer(user)) = viewer {
                        @let is_calibration = title == super::calibration::TITLE;
                        nav {
                            a href=(SESSIONS_PAGE) aria-current=[(!is_calibration).then_some("page")] { "Agent Sessions" }
                            @if user.platform_admin {
                                a href=(crate::calibration::PAGE) aria-current=[is_calibration.then_some("page")] { "Calibration" }
                            }
                        }
                        form.account method="post" action="/admin/sign-out" {
                            span { (user.email) }
                            button { "Sign out" }
                        }
                    }
                }
                main { (content) }
            }
        }
    };
    Html(page.into_string())
}

pub fn time(at: Time, format: &str) -> Markup {
    html! { time datetime=(at) { (at.timestamp().strftime(format)) } }
}

/// A state or an outcome, coloured by its name.
pub fn badge(name: &str) -> Markup {
    html! { span class={ "badge " (name) } { (name) } }
}
