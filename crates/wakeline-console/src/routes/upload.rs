//! A form with a file in it. The file's text is one more field.

use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::header;
use axum::http::request::Parts;

use crate::failure::Failure;

pub fn is_upload(parts: &Parts) -> bool {
    let kind = parts.headers.get(header::CONTENT_TYPE);
    !parts.method.is_safe() && kind.is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/form-data"))
}

/// The body is already in memory, so this waits for nothing.
pub fn fields(parts: &Parts, body: &Bytes) -> Result<Vec<(String, String)>, Failure> {
    let read = async {
        let request = Request::from_parts(parts.clone(), body.clone().into());
        let (mut form, mut fields) = (Multipart::from_request(request, &()).await.ok()?, Vec::new());
        while let Some(field) = form.next_field().await.ok()? {
            fields.push((field.name()?.to_owned(), field.text().await.ok()?));
        }
        Some(fields)
    };
    let fields = tokio::runtime::Handle::current().block_on(read);
    fields.ok_or_else(|| Failure::BadRequest("The form's upload is incomplete.".into()))
}
