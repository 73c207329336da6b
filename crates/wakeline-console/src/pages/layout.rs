//! What every page has around it.

use maud::{DOCTYPE, Markup, html};
use strum::VariantArray;

use super::assets;
use crate::access::Viewer;
use crate::routes::{Routes, Section};

pub fn document(title: &str, sidebar: Option<Markup>, content: Markup, sheet: Option<Markup>) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Wakeline" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href=(assets::STYLE.link());
                script defer src=(assets::SCRIPT.link()) {}
            }
            body {
                .shell inert[sheet.is_some()] {
                    a.skip href="#content" { "Skip to the content" }
                    (sidebar.unwrap_or_else(|| html! { header.alone { (brand()) } }))
                    main #content { (content) }
                }
                (sheet.unwrap_or_default())
                #tip role="status" hidden {}
            }
        }
    }
}

pub fn sidebar(viewer: &Viewer, routes: &Routes, path: &str) -> Markup {
    let links: Vec<_> = routes.menu(viewer).collect();
    let under = |section| links.iter().filter(move |(entry, _)| entry.section == section);
    html! {
        header.sidebar {
            (brand())
            nav aria-label="Pages" {
                @for section in Section::VARIANTS.iter().filter(|section| under(**section).next().is_some()) {
                    p { (<&str>::from(section)) }
                    @for (entry, target) in under(*section) {
                        a href=(target) aria-current=[path.starts_with(*target).then_some("page")] { (entry.name) }
                    }
                }
            }
            form.account method="post" action="/admin/sign-out" {
                span { (viewer.user.name) }
                button { "Sign out" }
            }
        }
    }
}

fn brand() -> Markup {
    html! { a.brand href="/admin" { svg viewBox="0 0 24 24" aria-hidden="true" { path d="M2 8l4 9 4-7 3 4 3-2h6" {} } "Wakeline" } }
}
