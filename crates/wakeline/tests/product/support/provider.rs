//! A provider that answers from a script and keeps what it was sent.

use std::collections::VecDeque;
use std::io::{BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use parking_lot::Mutex;

use super::http::{Message, PATIENCE, read_message};

#[derive(Default)]
pub struct Reply {
    /// With none, no head is sent.
    status: Option<u16>,
    headers: Vec<(String, String)>,
    chunked: bool,
    steps: Vec<Step>,
}

enum Step {
    Send(Vec<u8>),
    Await(Receiver<()>),
    Run(Box<dyn FnOnce() + Send>),
    /// Waits until the gateway closes the connection, and then says so.
    NoticeHangUp(Sender<()>),
    /// Gives the connection to the test.
    HandOver(Sender<TcpStream>),
    Close,
}

impl Reply {
    pub fn whole(status: u16, body: impl AsRef<[u8]>) -> Self {
        let body = body.as_ref();
        Self { status: Some(status), steps: vec![Step::Send(body.into())], ..Self::default() }
            .header("content-length", &body.len().to_string())
    }

    pub fn json(body: &str) -> Self {
        Self::whole(200, body).header("content-type", "application/json")
    }

    pub fn stream<T: AsRef<[u8]>>(chunks: impl IntoIterator<Item = T>) -> Self {
        Self { status: Some(200), chunked: true, ..Self::default() }
            .header("transfer-encoding", "chunked")
            .then(chunks)
    }

    pub fn switch_to_websocket(taker: Sender<TcpStream>) -> Self {
        Self { status: Some(101), steps: vec![Step::HandOver(taker)], ..Self::default() }
            .header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-accept", "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn then<T: AsRef<[u8]>>(mut self, chunks: impl IntoIterator<Item = T>) -> Self {
        self.steps.extend(chunks.into_iter().map(|chunk| Step::Send(chunk.as_ref().into())));
        self
    }

    pub fn then_await(mut self, signal: Receiver<()>) -> Self {
        self.steps.push(Step::Await(signal));
        self
    }

    /// Runs `action` before the first byte of the body is sent.
    pub fn but_first(mut self, action: impl FnOnce() + Send + 'static) -> Self {
        self.steps.insert(0, Step::Run(Box::new(action)));
        self
    }

    pub fn then_notice_hang_up(mut self, noticed: Sender<()>) -> Self {
        self.steps.push(Step::NoticeHangUp(noticed));
        self
    }

    pub fn then_close(mut self) -> Self {
        self.steps.push(Step::Close);
        self
    }

    /// `None` when the connection is over.
    fn play(self, socket: &mut TcpStream) -> Option<()> {
        if let Some(status) = self.status {
            let headers: String =
                self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            socket.write_all(format!("HTTP/1.1 {status} Scripted\r\n{headers}\r\n").as_bytes()).ok()?;
        }
        for step in self.steps {
            match step {
                Step::Send(bytes) if self.chunked => {
                    socket
                        .write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), &bytes, b"\r\n"].concat())
                        .ok()?;
                }
                Step::Send(bytes) => socket.write_all(&bytes).ok()?,
                Step::Await(signal) => signal.recv_timeout(PATIENCE).ok()?,
                Step::Run(action) => action(),
                Step::NoticeHangUp(noticed) => {
                    _ = socket.read(&mut [0]);
                    return noticed.send(()).ok().and(None);
                }
                Step::HandOver(taker) => return taker.send(socket.try_clone().ok()?).ok().and(None),
                Step::Close => return None,
            }
        }
        if self.chunked { socket.write_all(b"0\r\n\r\n").ok() } else { Some(()) }
    }
}

pub struct Provider {
    pub address: SocketAddr,
    script: Arc<Mutex<VecDeque<Reply>>>,
    received: Receiver<Message>,
    connections: Arc<AtomicUsize>,
}

impl Provider {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (keep, received) = mpsc::channel();
        let provider = Self {
            address: listener.local_addr().unwrap(),
            script: Arc::default(),
            received,
            connections: Arc::default(),
        };
        let (script, connections) = (provider.script.clone(), provider.connections.clone());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::SeqCst);
                let (script, keep) = (script.clone(), keep.clone());
                thread::spawn(move || serve(socket, &script, &keep));
            }
        });
        provider
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn will(&self, reply: Reply) {
        self.script.lock().push_back(reply);
    }

    pub fn drop_script(&self) {
        self.script.lock().clear();
    }

    /// The next request that it was sent.
    pub fn received(&self) -> Message {
        self.received.recv_timeout(PATIENCE).unwrap()
    }

    pub fn all_received(&self) -> Vec<Message> {
        self.received.try_iter().collect()
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

fn serve(socket: TcpStream, script: &Mutex<VecDeque<Reply>>, keep: &Sender<Message>) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(socket);
    loop {
        keep.send(read_message(&mut reader)?).ok()?;
        let reply = script.lock().pop_front().unwrap_or_else(|| Reply::whole(418, "the script has ended"));
        reply.play(reader.get_mut())?;
    }
}
