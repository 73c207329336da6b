//! The provider: a thread for each connection, and the same reply to every request at a path.

use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Instant;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use tungstenite::Message;
use tungstenite::protocol::Role;

use crate::http::{self, Connection, UPGRADED};
use crate::reply::Reply;
use crate::script::{Script, Wire};
use crate::template::fresh_stamp;

pub struct Mock {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    routes: Vec<(String, Wire, Reply)>,
    is_stopped: AtomicBool,
    streams: AtomicUsize,
    most_streams: AtomicUsize,
}

impl Mock {
    pub fn start(scripts: &[&Script]) -> Result<Self> {
        let routes = scripts.iter().map(|it| (it.path.clone(), it.wire, it.reply.clone())).collect();
        let (listener, shared) = (http::listen()?, Arc::new(Shared { routes, ..Shared::default() }));
        let mock = Self { address: listener.local_addr()?, shared: shared.clone() };
        thread::spawn(move || {
            for stream in
                listener.incoming().map_while(Result::ok).take_while(|_| !shared.is_stopped.load(Relaxed))
            {
                let shared = shared.clone();
                // An error ends only this connection. If a response is lost, the load generator says so.
                thread::spawn(move || serve(stream, &shared));
            }
        });
        Ok(mock)
    }

    /// How many it was sending at the busiest moment.
    pub fn most_streams(&self) -> usize {
        self.shared.most_streams.load(Relaxed)
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Relaxed);
        // Wakes the accepting thread.
        drop(TcpStream::connect(self.address));
    }
}

fn serve(stream: TcpStream, shared: &Shared) -> Result<()> {
    let (mut connection, mut routes) = (Connection::over(stream)?, shared.routes.clone());
    while connection.receive().is_ok() {
        let asked = (connection.second_word(), connection.head.starts_with("GET"));
        let Some((_, wire, reply)) =
            routes.iter_mut().find(|(path, wire, _)| asked == (path, *wire == Wire::Socket))
        else {
            connection.send([b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n"])?;
            continue;
        };
        if *wire == Wire::Socket {
            return serve_socket(connection, reply);
        }
        if let Some(delay) = reply.delay {
            // Thousands wait at once.
            connection.body = Vec::new();
            thread::sleep(delay);
        }
        reply.stamp(fresh_stamp());
        let head = format!("HTTP/1.1 200 OK\r\ncontent-type: {}\r\n", reply.framing.content_type);
        let mut parts = reply.parts();
        if let (1, Some(body)) = (parts.len(), parts.next()) {
            connection.send([format!("{head}content-length: {}\r\n\r\n", body.len()).as_bytes(), body])?;
        } else {
            shared.most_streams.fetch_max(shared.streams.fetch_add(1, Relaxed) + 1, Relaxed);
            let sent = stream_events(&mut connection, &head, reply, *wire == Wire::GzipResponse);
            shared.streams.fetch_sub(1, Relaxed);
            sent?;
        }
    }
    Ok(())
}

/// One write for each event, as a provider sends them.
fn stream_events(connection: &mut Connection, head: &str, reply: &Reply, in_gzip: bool) -> Result<()> {
    let encoding = if in_gzip { "content-encoding: gzip\r\n" } else { "" };
    connection.send([head, encoding, "transfer-encoding: chunked\r\n\r\n"].map(str::as_bytes))?;
    let (start, mut size) = (Instant::now(), Vec::new());
    let mut send_chunk = |chunk: &[u8]| {
        size.clear();
        write!(size, "{:x}\r\n", chunk.len())?;
        connection.send([&size, chunk, b"\r\n"])
    };
    let mut gzip = in_gzip.then(|| GzEncoder::new(Vec::new(), Compression::fast()));
    for (event, index) in reply.parts().zip(0..) {
        if let Some(pace) = reply.pace {
            thread::sleep((pace * index).saturating_sub(start.elapsed()));
        }
        match &mut gzip {
            Some(gzip) => {
                gzip.write_all(event).and_then(|()| gzip.flush())?;
                send_chunk(gzip.get_mut().drain(..).as_slice())?;
            }
            None => send_chunk(event)?,
        }
    }
    gzip.map(|gzip| send_chunk(&gzip.finish()?)).transpose()?;
    send_chunk(b"")
}

fn serve_socket(mut connection: Connection, reply: &mut Reply) -> Result<()> {
    connection.send([UPGRADED.as_bytes()])?;
    let mut socket = connection.into_socket(Role::Server);
    while socket.read()?.is_text() {
        reply.stamp(fresh_stamp());
        for event in reply.parts() {
            socket.send(Message::text(str::from_utf8(event)?))?;
        }
    }
    Ok(())
}
