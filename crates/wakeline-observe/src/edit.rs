//! The two changes that the gateway may make to a request's body. Every other byte stays as it was.

use std::ops::Range;

use wakeline_core::Operation;

use crate::json::Json;
use crate::prompt::Body;

/// Where in the decoded body the changes go.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    model: Option<(Range<usize>, String)>,
    is_streamed: bool,
    include_usage: Option<(Range<usize>, &'static str)>,
}

impl Edits {
    pub(crate) fn locate(operation: Operation, body: &Body<'_>, bytes: &[u8]) -> Self {
        let is_chat_stream = operation == Operation::Chat && body.stream.is_true();
        Self {
            model: body.model.text().map(|name| (body.model.span_in(bytes), name.into())),
            is_streamed: body.stream.is_true(),
            include_usage: is_chat_stream.then(|| usage_request(body, bytes)).flatten(),
        }
    }

    /// The model that the body names, in full.
    pub fn model(&self) -> Option<&str> {
        self.model.as_ref().map(|(_, name)| name.as_str())
    }

    pub fn is_streamed(&self) -> bool {
        self.is_streamed
    }

    /// Whether the gateway asks for a usage chunk that the client did not ask for.
    pub fn adds_usage_chunk(&self) -> bool {
        self.include_usage.is_some()
    }

    /// The edited body; `None` when nothing changes.
    pub fn apply(&self, body: &[u8], model: Option<&str>) -> Option<Vec<u8>> {
        let model = self
            .model
            .as_ref()
            .map(|(span, _)| span.clone())
            .zip(model.map(|model| serde_json::Value::from(model).to_string()));
        let usage = self.include_usage.clone().map(|(span, text)| (span, text.to_owned()));
        let mut splices: Vec<_> = model.into_iter().chain(usage).collect();
        if splices.is_empty() {
            return None;
        }
        splices.sort_by_key(|(span, _)| span.start);
        let (mut edited, mut copied) = (Vec::with_capacity(body.len() + 256), 0);
        for (span, text) in splices {
            edited.extend_from_slice(body.get(copied..span.start)?);
            edited.extend_from_slice(text.as_bytes());
            copied = span.end;
        }
        edited.extend_from_slice(body.get(copied..)?);
        Some(edited)
    }
}

fn usage_request(body: &Body<'_>, bytes: &[u8]) -> Option<(Range<usize>, &'static str)> {
    let (options, asked) = (body.stream_options, body.stream_options.get("include_usage"));
    let at = |position: usize| position..position;
    match (options.raw(), asked.raw()) {
        (b"", _) => Some((at(body.stream.span_in(bytes).end), r#","stream_options":{"include_usage":true}"#)),
        (b"null", _) => Some((options.span_in(bytes), r#"{"include_usage":true}"#)),
        (_, b"false" | b"null") => Some((asked.span_in(bytes), "true")),
        ([b'{', members @ ..], b"") => {
            let is_empty = Json::new(members).raw() == b"}";
            let text = if is_empty { r#""include_usage":true"# } else { r#""include_usage":true,"# };
            Some((at(options.span_in(bytes).start + 1), text))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(body: &str, model: Option<&str>) -> Option<String> {
        let edits = Edits::locate(
            Operation::Chat,
            &Body::read(body.as_bytes(), None, None).unwrap(),
            body.as_bytes(),
        );
        edits.apply(body.as_bytes(), model).map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn usage_is_asked_for_however_the_options_are_written() {
        for (options, expected) in [
            ("", r#","stream_options":{"include_usage":true}"#),
            (r#","stream_options":null"#, r#","stream_options":{"include_usage":true}"#),
            (r#","stream_options":{ }"#, r#","stream_options":{"include_usage":true }"#),
            (r#","stream_options":{"x":1.0}"#, r#","stream_options":{"include_usage":true,"x":1.0}"#),
            (r#","stream_options":{"include_usage":false}"#, r#","stream_options":{"include_usage":true}"#),
        ] {
            let body = |options| format!(r#"{{"z": 1.0,"stream":true{options}}}"#);
            assert_eq!(edited(&body(options), None), Some(body(expected)));
        }
    }

    #[test]
    fn a_body_that_needs_nothing_is_left_alone() {
        assert_eq!(edited(r#"{"stream":true,"stream_options":{"include_usage":true}}"#, None), None);
        assert_eq!(edited(r#"{"model":"a","stream":false}"#, None), None);
    }

    #[test]
    fn a_model_name_stays_text() {
        assert_eq!(
            edited(r#"{"stream":true,"x":{"model":"a"},"model" : "a"}"#, Some("b\"c")).unwrap(),
            r#"{"stream":true,"stream_options":{"include_usage":true},"x":{"model":"a"},"model" : "b\"c"}"#
        );
    }
}
