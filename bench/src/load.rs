//! The load generator. Each client sends its next request when it has the last one's whole response.

use std::io::Read;
use std::net::{SocketAddr, TcpStream};
use std::sync::LazyLock;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use flate2::read::GzDecoder;
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

use crate::http::{Connection, UPGRADE, tail};
use crate::reply::Reply;
use crate::script::{Check, Script, Wire};
use crate::site::KEY;
use crate::template::{Slot, Stamp, Template, fresh_stamp};

static SHARED_SESSION: LazyLock<Stamp> = LazyLock::new(fresh_stamp);

/// Returns how long each request took. One bad response fails the run.
pub fn run(
    script: &Script,
    address: SocketAddr,
    clients: usize,
    duration: Duration,
) -> Result<Vec<Duration>> {
    let deadline = Instant::now() + duration;
    let converse = || {
        let mut client = Client::new(script, address);
        let mut latencies = vec![client.ask()?];
        // A growing history is played to its end, or a slower gateway would get smaller requests.
        while Instant::now() < deadline || !latencies.len().is_multiple_of(script.bodies.len()) {
            latencies.push(client.ask()?);
        }
        Ok(latencies)
    };
    thread::scope(|scope| {
        let clients = Vec::from_iter((0..clients).map(|_| scope.spawn(converse)));
        Ok(clients.into_iter().map(joined).collect::<Result<Vec<_>>>()?.concat())
    })
}

pub fn joined<T>(client: ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    client.join().map_err(|_| anyhow!("a client panicked"))?
}

pub struct Client<'a> {
    script: &'a Script,
    address: SocketAddr,
    link: Option<Link>,
    /// The request line and the headers, but for the length.
    head: Template,
    body: Template,
    reply: Reply,
    stamps: Vec<Stamp>,
    asked: usize,
}

enum Link {
    Http(Connection),
    Socket(Box<WebSocket<TcpStream>>),
}

impl<'a> Client<'a> {
    pub fn new(script: &'a Script, address: SocketAddr) -> Self {
        let Script { path, headers, content_type, .. } = script;
        let (method, more) = match script.wire {
            Wire::Plain => ("POST", ""),
            Wire::ZstdRequest => ("POST", "content-encoding: zstd\r\n"),
            Wire::GzipResponse => ("POST", "accept-encoding: gzip\r\n"),
            Wire::Socket => ("GET", UPGRADE),
        };
        let head = format!(
            "{method} {path} HTTP/1.1\r\nhost: 127.0.0.1\r\n{headers} {KEY}\r\ncontent-type: {content_type}\r\n{more}"
        );
        Self {
            script,
            address,
            link: None,
            head: Template::new(head),
            body: script.bodies[0].clone(),
            reply: script.reply.clone(),
            stamps: vec![*SHARED_SESSION; Slot::reply_to(script.bodies.len()).0],
            asked: 0,
        }
    }

    /// Gives how long the next turn took.
    pub fn ask(&mut self) -> Result<Duration> {
        let sent = self.send()?;
        self.receive()?;
        Ok(sent.elapsed())
    }

    /// Frees the request while it waits, so that thousands can.
    pub fn ask_once(mut self) -> Result<Duration> {
        let sent = self.send()?;
        self.body = Template::new("");
        self.receive()?;
        Ok(sent.elapsed())
    }

    /// Gives when the first byte left.
    fn send(&mut self) -> Result<Instant> {
        let Script { bodies, turns_per_session, wire, .. } = self.script;
        if bodies.len() > 1 {
            self.body.copy_from(&bodies[self.asked % bodies.len()]);
        }
        if turns_per_session.is_some_and(|turns| self.asked.is_multiple_of(turns)) {
            self.stamps[Slot::SESSION.0] = fresh_stamp();
            // A handshake names the session.
            self.link.take_if(|link| matches!(link, Link::Socket(_)));
        }
        self.stamps[Slot::MESSAGE.0] = fresh_stamp();
        self.head.stamp(&self.stamps);
        self.body.stamp(&self.stamps);
        let packed =
            (*wire == Wire::ZstdRequest).then(|| zstd::bulk::compress(&self.body.bytes, 1)).transpose()?;
        let body = packed.as_ref().unwrap_or(&self.body.bytes);

        let link = self.link.take().map_or_else(|| self.connect(), Ok)?;
        let started = Instant::now();
        match self.link.insert(link) {
            Link::Http(connection) => {
                let length = format!("content-length: {}\r\n\r\n", body.len());
                connection.send([&self.head.bytes, length.as_bytes(), body])?;
            }
            Link::Socket(socket) => socket.send(Message::text(str::from_utf8(body)?))?,
        }
        Ok(started)
    }

    fn connect(&self) -> Result<Link> {
        let mut connection = Connection::open(self.address)?;
        if self.script.wire != Wire::Socket {
            return Ok(Link::Http(connection));
        }
        connection.send([&self.head.bytes, b"\r\n"])?;
        connection.expect("101")?;
        Ok(Link::Socket(connection.into_socket(Role::Client).into()))
    }

    fn receive(&mut self) -> Result<()> {
        let mut unpacked = Vec::new();
        let (head, body) = match self.link.as_mut().context("nothing was sent")? {
            Link::Http(connection) if self.script.wire == Wire::GzipResponse => {
                GzDecoder::new(connection.expect("200")?).read_to_end(&mut unpacked)?;
                ("", &unpacked)
            }
            Link::Http(connection) => {
                connection.expect("200")?;
                (&*connection.head, &connection.body)
            }
            Link::Socket(socket) => {
                for _ in self.reply.parts() {
                    unpacked.extend_from_slice(&socket.read()?.into_data());
                }
                ("", &unpacked)
            }
        };
        let stamp = match self.script.check {
            Check::Exact => self.reply.recognize(body),
            Check::Rewritten(mark) => {
                ensure!(head.contains(mark), "a response lacks `{mark}`: {head}");
                self.reply.resembles(body).then(fresh_stamp)
            }
        };
        self.stamps[Slot::reply_to(self.asked % self.script.bodies.len()).0] =
            stamp.with_context(|| format!("a response is incomplete or changed; it ends: {}", tail(body)))?;
        self.asked += 1;
        Ok(())
    }
}
