//! The load generator. Each connection sends its next request when it has the last one's whole response.

use std::net::SocketAddr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use crate::agent::{Agent, session_id};
use crate::http::{Connection, tail};
use crate::protocol::Protocol;
use crate::template::{Slot, Template, fresh_stamp};
use crate::workload::Script;

pub struct Load<'a> {
    script: &'a Script,
    /// The request line and headers for each of the script's bodies.
    heads: Vec<Template>,
}

impl<'a> Load<'a> {
    pub fn new(script: &'a Script, protocol: &Protocol, key: &str) -> Self {
        let Protocol { agent: Agent { user_agent, session_header, .. }, headers, .. } = protocol;
        let (path, session) = (script.path, session_id());
        let head = |body: &Template| {
            let length = body.bytes.len();
            Template::new(format!(
                "POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\nuser-agent: {user_agent}\r\n{headers} {key}\r\n\
                 {session_header}: {session}\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n"
            ))
        };
        Self { script, heads: script.bodies.iter().map(head).collect() }
    }

    /// Returns how long each request took. One bad response fails the run.
    pub fn run(&self, address: SocketAddr, connections: usize, duration: Duration) -> Result<Vec<Duration>> {
        let deadline = Instant::now() + duration;
        thread::scope(|scope| {
            let clients: Vec<_> =
                (0..connections).map(|_| scope.spawn(|| self.converse(address, deadline))).collect();
            let mut latencies = Vec::new();
            for client in clients {
                latencies.extend(client.join().map_err(|_| anyhow!("a client panicked"))??);
            }
            Ok(latencies)
        })
    }

    fn converse(&self, address: SocketAddr, deadline: Instant) -> Result<Vec<Duration>> {
        let Script { bodies, turns_per_session, reply, .. } = self.script;
        let mut connection = Connection::open(address)?;
        let (mut head, mut body, mut reply) = (self.heads[0].clone(), bodies[0].clone(), reply.clone());
        let mut stamps = vec![fresh_stamp(); Slot::reply_to(*turns_per_session).0];
        let mut latencies = Vec::new();
        for turn in (0..*turns_per_session).cycle() {
            let index = turn % bodies.len();
            // A growing history is played to its end, or a slower gateway would get smaller requests.
            if index == 0 && !latencies.is_empty() && Instant::now() >= deadline {
                break;
            }
            if bodies.len() > 1 {
                head.copy_from(&self.heads[index]);
                body.copy_from(&bodies[index]);
            }
            if turn == 0 {
                stamps[Slot::SESSION.0] = fresh_stamp();
            }
            stamps[Slot::MESSAGE.0] = fresh_stamp();
            head.stamp(&stamps);
            body.stamp(&stamps);

            let start = Instant::now();
            let response = connection.exchange(&head.bytes, &body.bytes)?;
            latencies.push(start.elapsed());
            stamps[Slot::reply_to(turn).0] = reply.recognize(response).with_context(|| {
                format!("a response is incomplete or changed; it ends: {}", tail(response))
            })?;
        }
        Ok(latencies)
    }
}
