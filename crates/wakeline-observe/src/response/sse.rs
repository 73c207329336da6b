//! Splits server-sent events, wherever the chunks fall. Only `data` matters: every protocol repeats the
//! event's name inside it.

use memchr::memchr2;

#[derive(Default)]
pub struct Events {
    /// The start of a line whose end has not arrived.
    line: Vec<u8>,
    data: Vec<u8>,
    /// The last line ended in CR, so an LF that follows belongs to it.
    after_cr: bool,
    used: bool,
    in_bare_json: bool,
}

impl Events {
    pub fn feed(&mut self, mut chunk: &[u8], mut emit: impl FnMut(&[u8])) {
        while let Some((&first, rest)) = chunk.split_first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                chunk = rest;
                continue;
            }
            let Some(end) = memchr2(b'\n', b'\r', chunk) else {
                return self.line.extend_from_slice(chunk);
            };
            if self.line.is_empty() {
                self.take_line(&chunk[..end], &mut emit);
            } else {
                let mut line = std::mem::take(&mut self.line);
                line.extend_from_slice(&chunk[..end]);
                self.take_line(&line, &mut emit);
            }
            self.after_cr = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
        }
    }

    pub fn finish(mut self, emit: impl FnMut(&[u8])) {
        self.feed(b"\r\r", emit);
    }

    pub fn held(&self) -> usize {
        self.line.len() + self.data.len()
    }

    /// No data line came, so this was no event stream.
    pub fn is_unused(&self) -> bool {
        !self.used && !self.line.starts_with(b"data:")
    }

    fn take_line(&mut self, line: &[u8], emit: &mut impl FnMut(&[u8])) {
        if let Some(data) = line.strip_prefix(b"data:") {
            self.used = true;
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if self.in_bare_json && !line.is_empty() || line.starts_with(b"{") {
            // Gemini reports an error in mid-stream as JSON with no `data:` before it.
            self.in_bare_json = true;
            self.data.extend_from_slice(line);
        } else if line.is_empty() {
            self.in_bare_json = false;
            if !self.data.trim_ascii().is_empty() {
                emit(&self.data);
            }
            self.data.clear();
        }
    }
}
