//! A way to ClickHouse that can break.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use wakeline_store::ClickHouse;

use crate::warehouse::Warehouse;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fault {
    #[default]
    LosesRequests,
    LosesAnswers,
    Hangs,
    /// As another service may.
    AgreesToAll,
}

#[derive(Default)]
struct State {
    /// How many more requests pass. With `None`, all do.
    passes: Option<usize>,
    fault: Fault,
    hidden: Vec<(&'static str, &'static str)>,
    requests: Vec<String>,
}

#[derive(Clone)]
pub struct Link {
    pub settings: ClickHouse,
    server: String,
    state: Arc<Mutex<State>>,
}

impl Link {
    pub fn to(warehouse: &Warehouse) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let settings = ClickHouse {
            url: format!("http://{}", listener.local_addr().unwrap()),
            ..warehouse.settings.clone()
        };
        let link =
            Self { settings, server: warehouse.settings.url.replace("http://", ""), state: Arc::default() };
        let shared = link.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let link = shared.clone();
                thread::spawn(move || link.relay(client));
            }
        });
        link
    }

    pub fn break_after(&self, requests: usize, fault: Fault) {
        let mut state = self.state.lock();
        (state.passes, state.fault) = (Some(requests), fault);
    }

    /// The server then does not see what runs from `start` to `end`.
    pub fn hide(&self, start: &'static str, end: &'static str) {
        self.state.lock().hidden.push((start, end));
    }

    pub fn mend(&self) {
        self.state.lock().passes = None;
    }

    pub fn requests(&self) -> Vec<String> {
        self.state.lock().requests.clone()
    }

    pub fn inserts(&self) -> Vec<String> {
        self.requests().into_iter().filter(|request| request.contains("query=INSERT")).collect()
    }

    pub fn send(&self, request: &str) -> String {
        String::from_utf8_lossy(&self.exchange(request)).into()
    }

    fn exchange(&self, request: &str) -> Vec<u8> {
        let mut request = request.to_owned();
        for (start, end) in &self.state.lock().hidden {
            if let Some((at, length)) =
                request.find(start).and_then(|at| Some((at, request[at..].find(end)? + end.len())))
            {
                request.replace_range(at..at + length, &" ".repeat(length));
            }
        }
        let (mut server, mut answer) = (TcpStream::connect(&self.server).unwrap(), Vec::new());
        server.write_all(request.replacen("\r\n", "\r\nconnection: close\r\n", 1).as_bytes()).unwrap();
        server.read_to_end(&mut answer).unwrap();
        answer
    }

    /// One request for each connection.
    fn relay(&self, mut client: TcpStream) -> Option<()> {
        let request = read_request(&client)?;
        let fault = {
            let mut state = self.state.lock();
            state.requests.push(request.clone());
            let fault = (state.passes == Some(0)).then_some(state.fault);
            state.passes = state.passes.map(|left| left.saturating_sub(1));
            fault
        };
        match fault {
            Some(Fault::LosesRequests) => {}
            Some(Fault::LosesAnswers) => drop(self.exchange(&request)),
            Some(Fault::Hangs) => drop(client.read(&mut [0])),
            Some(Fault::AgreesToAll) => {
                client
                    .write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
                    .ok()?;
            }
            None => {
                let answer = self.exchange(&request);
                let (status, rest) = answer.split_at(answer.iter().position(|byte| *byte == b'\n')? + 1);
                client.write_all(&[status, b"connection: close\r\n", rest].concat()).ok()?;
            }
        }
        Some(())
    }
}

fn read_request(client: &TcpStream) -> Option<String> {
    let (mut reader, mut request) = (BufReader::new(client), String::new());
    let mut read_until = |request: &mut String, end: &str| {
        while !request.ends_with(end) {
            reader.read_line(request).ok().filter(|bytes| *bytes > 0)?;
        }
        Some(())
    };
    read_until(&mut request, "\r\n\r\n")?;
    match request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()) {
        Some(length) => drop(reader.take(length).read_to_string(&mut request)),
        None => read_until(&mut request, "\r\n0\r\n\r\n")?,
    }
    Some(request)
}
