//! What every page has around it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use maud::{DOCTYPE, Markup, html};

use super::{SCRIPT_PATH, STYLE_PATH};
use crate::access::Viewer;
use crate::routes::Routes;

const SECTIONS: [&str; 4] = ["Observability", "Cost", "Administration", "You"];

pub fn document(title: &str, sidebar: Option<Markup>, content: Markup, sheet: Option<Markup>) -> Markup {
    static EDITION: LazyLock<u64> = LazyLock::new(|| {
        let mut hasher = DefaultHasher::new();
        (include_str!("../../assets/style.css"), include_str!("../../assets/console.js")).hash(&mut hasher);
        hasher.finish()
    });
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Wakeline" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href={ (STYLE_PATH) "?" (*EDITION) };
                script defer src={ (SCRIPT_PATH) "?" (*EDITION) } {}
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
    let links: Vec<_> = routes.menu(viewer).filter_map(|route| Some((route.menu?, &route.path))).collect();
    html! {
        header.sidebar {
            (brand())
            nav aria-label="Pages" {
                @for section in SECTIONS.iter().filter(|section| links.iter().any(|((of, _), _)| of == *section)) {
                    p { (section) }
                    @for ((_, name), target) in links.iter().filter(|((of, _), _)| of == section) {
                        a href=(target) aria-current=[path.starts_with(*target).then_some("page")] { (name) }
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
