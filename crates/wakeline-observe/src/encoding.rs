//! Content encodings. Only Wakeline's copy of a body is ever decoded.

use std::io::{self, Write};

use flate2::write::{MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;

use crate::headers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Identity,
    Gzip,
    Deflate,
    Brotli,
    Zstd,
    Unsupported,
}

#[derive(Debug, PartialEq, Eq)]
pub enum DecodeError {
    TooLarge,
    Unreadable,
}

impl Encoding {
    pub fn of(headers: &HeaderMap) -> Self {
        match headers::text(headers, "content-encoding").map(str::to_ascii_lowercase).as_deref() {
            None | Some("identity") => Self::Identity,
            Some("gzip" | "x-gzip") => Self::Gzip,
            Some("deflate") => Self::Deflate,
            Some("br") => Self::Brotli,
            Some("zstd") => Self::Zstd,
            Some(_) => Self::Unsupported,
        }
    }

    /// Decodes a whole body, and stops as soon as it grows past `limit`.
    pub fn decode(self, body: &[u8], limit: usize) -> Result<Vec<u8>, DecodeError> {
        let sink = Bounded { bytes: Vec::new(), limit, exceeded: false };
        let mut decoder = Decoder::new(self, sink);
        let written = decoder.feed(body);
        match (decoder.sink(), written) {
            (sink, _) if sink.exceeded => Err(DecodeError::TooLarge),
            (sink, Ok(())) => Ok(std::mem::take(&mut sink.bytes)),
            (_, Err(_)) => Err(DecodeError::Unreadable),
        }
    }
}

struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
    exceeded: bool,
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.exceeded |= self.bytes.len() + bytes.len() > self.limit;
        if self.exceeded { Err(io::ErrorKind::FileTooLarge.into()) } else { self.bytes.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Decodes chunk by chunk into a sink.
pub enum Decoder<W: Write> {
    Identity(W),
    Unsupported(W),
    Gzip(Box<MultiGzDecoder<W>>),
    Deflate(Box<ZlibDecoder<W>>),
    Brotli(Box<brotli_decompressor::DecompressorWriter<W>>),
    Zstd(Box<zstd::stream::write::Decoder<'static, W>>),
}

impl<W: Write> Decoder<W> {
    pub fn new(encoding: Encoding, sink: W) -> Self {
        match encoding {
            Encoding::Identity => Self::Identity(sink),
            Encoding::Gzip => Self::Gzip(Box::new(MultiGzDecoder::new(sink))),
            Encoding::Deflate => Self::Deflate(Box::new(ZlibDecoder::new(sink))),
            Encoding::Brotli => {
                Self::Brotli(Box::new(brotli_decompressor::DecompressorWriter::new(sink, 8192)))
            }
            Encoding::Zstd => match zstd::stream::raw::Decoder::new() {
                Ok(decoder) => {
                    Self::Zstd(Box::new(zstd::stream::write::Decoder::with_decoder(sink, decoder)))
                }
                Err(_) => Self::Unsupported(sink),
            },
            Encoding::Unsupported => Self::Unsupported(sink),
        }
    }

    pub fn feed(&mut self, chunk: &[u8]) -> io::Result<()> {
        let writer: &mut dyn Write = match self {
            Self::Identity(sink) => sink,
            Self::Unsupported(_) => return Err(io::ErrorKind::Unsupported.into()),
            Self::Gzip(decoder) => decoder,
            Self::Deflate(decoder) => decoder,
            Self::Brotli(decoder) => decoder,
            Self::Zstd(decoder) => decoder,
        };
        writer.write_all(chunk).and_then(|()| writer.flush())
    }

    pub fn sink(&mut self) -> &mut W {
        match self {
            Self::Identity(sink) | Self::Unsupported(sink) => sink,
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Deflate(decoder) => decoder.get_mut(),
            Self::Brotli(decoder) => decoder.get_mut(),
            Self::Zstd(decoder) => decoder.get_mut(),
        }
    }
}
