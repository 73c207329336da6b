//! The provider: a thread for each connection, and the same reply to every request.

use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use anyhow::Result;

use crate::http::{self, Connection};
use crate::reply::Reply;
use crate::template::fresh_stamp;
use crate::workload::Script;

pub struct Mock {
    pub address: SocketAddr,
    /// The mock accepts connections for as long as this exists.
    alive: Option<Arc<()>>,
}

impl Mock {
    pub fn start(script: &Script) -> Result<Self> {
        let (listener, alive) = (http::listen()?, Arc::new(()));
        let (address, owner) = (listener.local_addr()?, Arc::downgrade(&alive));
        let (path, reply) = (script.path, script.reply.clone());
        thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok).take_while(|_| owner.strong_count() > 0) {
                let reply = reply.clone();
                // An error ends only this connection. If a response is lost, the load generator says so.
                thread::spawn(move || serve(stream, path, reply));
            }
        });
        Ok(Self { address, alive: Some(alive) })
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.alive = None;
        // Wakes the accepting thread.
        drop(TcpStream::connect(self.address));
    }
}

fn serve(stream: TcpStream, path: &str, mut reply: Reply) -> Result<()> {
    let mut connection = Connection::over(stream)?;
    let head = format!("HTTP/1.1 200 OK\r\ncontent-type: {}\r\n", reply.framing.content_type);
    while connection.receive().is_ok() {
        reply.stamp(fresh_stamp());
        let mut parts = reply.parts();
        if connection.start_line.split(' ').nth(1) != Some(path) {
            connection.send([b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n"])?;
        } else if let (1, Some(body)) = (parts.len(), parts.next()) {
            connection.send([format!("{head}content-length: {}\r\n\r\n", body.len()).as_bytes(), body])?;
        } else {
            connection.send([head.as_bytes(), b"transfer-encoding: chunked\r\n\r\n"])?;
            stream_events(&mut connection, &reply)?;
        }
    }
    Ok(())
}

/// One write for each event, as a provider sends them.
fn stream_events(connection: &mut Connection, reply: &Reply) -> Result<()> {
    let (start, mut size) = (Instant::now(), Vec::new());
    for (event, index) in reply.parts().zip(0..) {
        if let Some(pace) = reply.pace {
            thread::sleep((pace * index).saturating_sub(start.elapsed()));
        }
        size.clear();
        write!(size, "{:x}\r\n", event.len())?;
        connection.send([&size, event, b"\r\n"])?;
    }
    connection.send([b"0\r\n\r\n"])
}
