//! The pages that stand in for another: a failure, an invitation, or a path that leads nowhere.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};

use super::{Screen, controls, form, layout};
use crate::access::Viewer;
use crate::failure::Failure;
use crate::routes::Incoming;
use crate::sign_in;

pub fn explain(failure: &Failure, viewer: Option<&Viewer>, incoming: &Incoming) -> Screen {
    let query = incoming.parts.uri.query().filter(|_| viewer.is_some() && incoming.parts.method.is_safe());
    if let (Failure::BadRequest(_), Some(query)) = (failure, query) {
        const TITLE: &str = "Check the filters";
        let content = html! { section.notice { h1 { (TITLE) } (form::problem(failure)) (controls::to_correct(incoming, query)) } };
        return Screen::page(TITLE, content);
    }
    let needs_link = matches!(
        failure,
        Failure::SignedOut | Failure::SpentLink | Failure::NotSignedIn(_) | Failure::TooMany(_)
    );
    let title =
        if needs_link { "Sign in" } else { failure.status().0.canonical_reason().unwrap_or_default() };
    let content = html! {
        section.notice {
            h1 { (title) }
            @if !matches!(failure, Failure::SignedOut) { (form::problem(failure)) }
            @if needs_link {
                (sign_in_form(incoming))
                p.note { "No password? Ask an admin for a sign-in link, or run this where Wakeline runs:" }
                pre { "wakeline open" }
            }
        }
    };
    Screen::page(title, content)
}

pub fn invitation(token: &str) -> Response {
    let content = html! {
        form.notice {
            h1 { "Welcome to Wakeline" }
            p { "This link signs you in once. You can then set a password on your Account page." }
            input type="hidden" name="token" value=(token);
            .buttons { button.primary { "Sign in" } }
        }
    };
    Html(layout::document("Sign in", None, content, None).into_string()).into_response()
}

pub fn missing(status: StatusCode) -> Response {
    let content = html! { section.notice { h1 { "There is no such page" } p { a href="/admin" { "Go to the console" } } } };
    (status, Html(layout::document("No such page", None, content, None).into_string())).into_response()
}

/// The form that a signed-out visitor gets in place of any page.
fn sign_in_form(incoming: &Incoming) -> Markup {
    let next = sign_in::destination(incoming);
    let email = incoming.pairs().unwrap_or_default().remove("email");
    html! {
        form.sign-in method="post" action=(sign_in::LINK_PATH) {
            // A link, since the content security policy lets no form lead to another site.
            @if incoming.offers_sso {
                a.button href={ (sign_in::oidc::START_PATH) "?" (serde_urlencoded::to_string([("next", &next)]).unwrap_or_default()) } { "Continue with single sign-on" }
            }
            input type="hidden" name="next" value=(next);
            (form::field("Email", html! { input name="email" value=[email] inputmode="email" autocomplete="username" required; }))
            (form::password("Password", "password", "current-password"))
            button.primary { "Sign in" }
        }
    }
}
