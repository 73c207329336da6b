//! The lines of a file, borrowed from one buffer that never grows past the longest line allowed.

use std::io::{self, Read};

pub const MAX_LINE_BYTES: usize = 64 << 20;
pub const BOM: &[u8] = b"\xEF\xBB\xBF";
/// Small enough to stay in the processor's cache.
const BUFFER_BYTES: usize = 256 << 10;

pub struct Line<'a> {
    /// Where in the file it starts.
    pub offset: u64,
    /// `None` for a line above the limit.
    pub text: Option<&'a [u8]>,
    pub has_newline: bool,
}

/// Calls `visit` for each line, until that gives false. Gives how many bytes were read.
pub fn each(
    mut file: impl Read,
    buffer: &mut Vec<u8>,
    mut visit: impl FnMut(Line<'_>) -> bool,
) -> io::Result<u64> {
    buffer.resize(BUFFER_BYTES, 0);
    buffer.shrink_to_fit();
    // The buffer starts with `held` bytes of the line at `offset`. Its `dropped` earlier ones were too many.
    let (mut offset, mut held, mut dropped) = (0, 0, 0);
    loop {
        if held > MAX_LINE_BYTES || dropped > 0 {
            dropped += std::mem::take(&mut held) as u64;
        } else if held == buffer.len() {
            buffer.resize(held + BUFFER_BYTES, 0);
        }
        let filled = match file.read(&mut buffer[held..]) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => held + read?,
        };
        let (mut start, is_end) = (0, filled == held);
        let newlines = memchr::memchr_iter(b'\n', &buffer[held..filled]).map(|at| held + at);
        for end in newlines.chain(is_end.then_some(filled)) {
            let text = Some(&buffer[start..end]).filter(|text| dropped == 0 && text.len() <= MAX_LINE_BYTES);
            let line = Line {
                offset,
                text: text.map(|text| text.strip_prefix(BOM).unwrap_or(text)),
                has_newline: !is_end,
            };
            offset += std::mem::take(&mut dropped) + (end - start) as u64 + u64::from(!is_end);
            if !visit(line) || is_end {
                return Ok(offset);
            }
            start = end + 1;
        }
        if start > 0 {
            buffer.copy_within(start..filled, 0);
        }
        held = filled - start;
    }
}
