//! Withholds the usage chunk of a Chat stream from a client that did not ask for it.
//!
//! Such clients often read `choices[0]` of every chunk, and this one has no choices.

use crate::json::Json;

/// A usage chunk is far smaller, so a longer event is passed on without waiting for its end.
const MAX_HELD: usize = 16 << 10;

#[derive(Default)]
pub struct UsageFilter {
    /// The start of an event whose end has not arrived.
    held: Vec<u8>,
}

impl UsageFilter {
    /// The bytes to send on in place of `chunk`.
    pub fn pass(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.held.len() + chunk.len());
        for line in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.held.extend_from_slice(line);
            let ends_event = self.held.ends_with(b"\n\n") || self.held.ends_with(b"\n\r\n");
            if ends_event && is_usage_chunk(&self.held) {
                self.held.clear();
            } else if ends_event || self.held.len() > MAX_HELD || self.is_past_holding() {
                out.append(&mut self.held);
            }
        }
        out
    }

    /// What is still held when the stream ends.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }

    /// Comments and blank lines keep a connection alive, so they go out at once.
    fn is_past_holding(&self) -> bool {
        self.held.ends_with(b"\n") && !self.held.starts_with(b"data:")
    }
}

fn is_usage_chunk(event: &[u8]) -> bool {
    let data = Json::new(event.strip_prefix(b"data:").unwrap_or_default());
    let [choices, usage, error] = data.fields(["choices", "usage", "error"]);
    usage.is_object() && choices.items().next().is_none() && !error.is_set()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_usage_chunk_is_withheld_wherever_the_stream_is_split() {
        for end in ["\n", "\r\n"] {
            let before = format!(
                ": ping{end}{end}data: {{\"choices\":[],\"usage\":null}}{end}{end}\
                 data: {{\"choices\":[{{}}],\"usage\":{{}}}}{end}{end}"
            );
            let after = format!("data: [DONE]{end}");
            let stream = format!(
                "{before}data: {{\"choices\":[],\"usage\":{{\"prompt_tokens\":1}}}}{end}{end}{after}"
            );
            for size in 1..stream.len() {
                let mut filter = UsageFilter::default();
                let mut out: Vec<u8> = stream.as_bytes().chunks(size).flat_map(|c| filter.pass(c)).collect();
                out.extend(filter.finish());
                assert_eq!(String::from_utf8(out).unwrap(), format!("{before}{after}"));
            }
        }
    }

    #[test]
    fn a_comment_is_not_held_back() {
        assert_eq!(UsageFilter::default().pass(b": ping\n"), b": ping\n");
    }
}
