//! As much of HTTP/1.1 as the mock and the load generator need.

use std::io::{BufRead, BufReader, IoSlice, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use anyhow::{Result, ensure};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_BODY: usize = 64 << 20;

pub fn listen() -> Result<TcpListener> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?)
}

pub struct Connection {
    stream: BufReader<TcpStream>,
    line: String,
    /// The request or status line of the last message received.
    pub start_line: String,
    pub body: Vec<u8>,
}

impl Connection {
    pub fn open(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        Self::over(stream)
    }

    pub fn over(stream: TcpStream) -> Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(TIMEOUT))?;
        let stream = BufReader::with_capacity(64 << 10, stream);
        Ok(Self { stream, line: String::new(), start_line: String::new(), body: Vec::new() })
    }

    /// Sends the parts in one write if they fit, so that the other side is woken once.
    pub fn send<const N: usize>(&mut self, parts: [&[u8]; N]) -> Result<()> {
        let mut slices = parts.map(IoSlice::new);
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            let written = self.stream.get_mut().write_vectored(rest)?;
            ensure!(written > 0, "the connection takes no more");
            IoSlice::advance_slices(&mut rest, written);
        }
        Ok(())
    }

    /// Sends a request, and returns the body of its response if that is a success.
    pub fn exchange(&mut self, head: &[u8], body: &[u8]) -> Result<&[u8]> {
        self.send([head, body])?;
        self.receive()?;
        ensure!(self.start_line.starts_with("HTTP/1.1 200"), "{}: {}", self.start_line, tail(&self.body));
        Ok(&self.body)
    }

    pub fn receive(&mut self) -> Result<()> {
        self.start_line = self.read_line()?.into();
        let (mut length, mut chunked) = (0, false);
        while let Some((name, value)) = self.read_line()?.split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = value.trim().parse()?;
            }
            chunked |= name.eq_ignore_ascii_case("transfer-encoding");
        }
        self.body.clear();
        self.read_body(length)?;
        while chunked {
            let length = usize::from_str_radix(self.read_line()?, 16)?;
            self.read_body(length)?;
            self.read_line()?;
            chunked = length > 0;
        }
        Ok(())
    }

    fn read_line(&mut self) -> Result<&str> {
        self.line.clear();
        ensure!(self.stream.read_line(&mut self.line)? > 0, "the connection was closed");
        Ok(self.line.trim_end())
    }

    fn read_body(&mut self, length: usize) -> Result<()> {
        ensure!(length <= MAX_BODY - self.body.len(), "the body is too long");
        self.body.reserve(length);
        let read = self.stream.by_ref().take(length as u64).read_to_end(&mut self.body)?;
        ensure!(read == length, "the body was cut short");
        Ok(())
    }
}

/// The end of a body, for an error message.
pub fn tail(body: &[u8]) -> String {
    body[body.len().saturating_sub(400)..].escape_ascii().to_string()
}
