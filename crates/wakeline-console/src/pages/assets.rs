//! The style sheet and the script, which are part of the binary.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use axum::http::header;
use axum::response::{IntoResponse, Response};

use crate::routes::{GET, Routes};

pub struct Asset {
    path: &'static str,
    content_type: &'static str,
    content: &'static str,
}

pub const STYLE: Asset = Asset {
    path: "/admin/style.css",
    content_type: "text/css; charset=utf-8",
    content: include_str!("../../assets/style.css"),
};
pub const SCRIPT: Asset = Asset {
    path: "/admin/console.js",
    content_type: "text/javascript; charset=utf-8",
    content: include_str!("../../assets/console.js"),
};

pub fn add(routes: &mut Routes) {
    routes.public(GET, STYLE.path, |_, _| Ok(STYLE.response()));
    routes.public(GET, SCRIPT.path, |_, _| Ok(SCRIPT.response()));
}

impl Asset {
    /// It holds a hash of the content, so browsers may keep what it leads to.
    pub fn link(&self) -> String {
        static EDITION: LazyLock<u64> = LazyLock::new(|| {
            BuildHasherDefault::<DefaultHasher>::new().hash_one((STYLE.content, SCRIPT.content))
        });
        format!("{}?{}", self.path, *EDITION)
    }

    fn response(&self) -> Response {
        let headers = [
            (header::CONTENT_TYPE, self.content_type),
            (header::CACHE_CONTROL, "max-age=31536000, immutable"),
        ];
        (headers, self.content).into_response()
    }
}
