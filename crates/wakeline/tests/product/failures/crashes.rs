//! Requests flow all the while, and every one that was answered must be stored once.

use std::collections::HashSet;
use std::io::{BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::databases::{Postgres, sql};
use super::{DATABASE, configure, eventually, terminate};
use crate::support::*;

const CLIENTS: usize = 4;
const PAUSE: Duration = Duration::from_millis(15);
const SECRET: [(&str, &str); 1] = [("WAKELINE_SECRET", "the same for every replica of one deployment")];

/// Clients that each hold one conversation, and take the servers in turn.
#[derive(Default)]
struct Load {
    servers: Mutex<Vec<SocketAddr>>,
    killed: Mutex<Vec<(SocketAddr, Instant)>>,
    /// Each request's id and server, and when it had ended.
    answered: Mutex<Vec<(String, SocketAddr, Instant)>>,
    unanswered: Mutex<Vec<SocketAddr>>,
    /// The longest that the machine has kept a thread from waking. A server's threads are kept waiting too.
    stall: Mutex<Duration>,
    is_over: AtomicBool,
}

impl Load {
    fn during(&self, provider: &Provider, faults: impl FnOnce()) {
        let reply = || Reply::json(MESSAGE);
        (0..20_000).for_each(|_| provider.will(reply()));
        thread::scope(|scope| {
            (0..CLIENTS).for_each(|client| drop(scope.spawn(move || self.converse(client))));
            let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(faults));
            self.is_over.store(true, Ordering::SeqCst);
            done.unwrap();
        });
    }

    fn converse(&self, client: usize) {
        for turn in (0..).take_while(|_| !self.is_over.load(Ordering::SeqCst)) {
            let due = Instant::now() + PAUSE;
            thread::sleep(PAUSE);
            let (late, mut stall) = (due.elapsed(), self.stall.lock());
            *stall = late.max(*stall);
            drop(stall);
            let servers = self.servers.lock().clone();
            let Some(&server) = servers.iter().cycle().nth(turn % 2) else { continue };
            match ask(server, client) {
                Some(id) => self.answered.lock().push((id, server, Instant::now())),
                None => self.unanswered.lock().push(server),
            }
        }
    }

    fn go_on(&self) {
        let goal = self.answered.lock().len() + 120;
        eventually(|| self.answered.lock().len() >= goal);
    }

    fn start(&self, home: &Home) -> Serving {
        let server = home.serve_with(&SECRET);
        self.servers.lock().push(server.address);
        server
    }

    fn kill(&self, mut server: Serving) {
        self.killed.lock().push((server.address, Instant::now()));
        server.child.kill().unwrap();
        self.servers.lock().retain(|address| *address != server.address);
    }

    /// `query` gives the first column of a query's rows, and `hex` spells an id.
    fn check(&self, hex: &str, query: impl Fn(&str) -> Vec<String>) {
        let stored = HashSet::<String>::from_iter(query(&format!("SELECT {hex} FROM requests")));
        let (answered, killed, unanswered) =
            (self.answered.lock(), self.killed.lock(), self.unanswered.lock());
        let killed_at = |server| killed.iter().find(|(address, _)| *address == server).map(|(_, at)| *at);
        assert!(unanswered.iter().all(|server| killed_at(*server).is_some()));
        let missing = Vec::from_iter(answered.iter().filter(|(id, ..)| !stored.contains(id)));
        let age = |(_, server, at): &&(_, SocketAddr, Instant)| {
            killed_at(*server).unwrap().saturating_duration_since(*at)
        };
        let oldest = missing.iter().map(age).max().unwrap_or_default();
        println!(
            "{} answered, {} missing, the oldest from {oldest:?} before a kill",
            answered.len(),
            missing.len()
        );
        assert!(oldest <= Duration::from_millis(100) + *self.stall.lock());
        assert!(stored.len() <= answered.len() - missing.len() + unanswered.len());
        for sum in ["sum(request_count) FROM sessions", "count(*) FROM request_logs"] {
            assert_eq!(
                query(&format!(
                    "SELECT CAST(total AS TEXT) FROM (SELECT {}) t",
                    sum.replace(" FROM", " AS total FROM")
                )),
                [stored.len().to_string()]
            );
        }
        assert_eq!(query("SELECT external_id FROM sessions").len(), CLIENTS);
    }
}

/// The request's id, unless the server died.
fn ask(server: SocketAddr, client: usize) -> Option<String> {
    let mut socket = TcpStream::connect(server).ok()?;
    let headers = format!(
        "host: x\r\nx-api-key: {KEY}\r\nx-wakeline-session-id: {client}\r\ncontent-length: {}",
        PROMPT.len()
    );
    socket.write_all(format!("POST /v1/messages HTTP/1.1\r\n{headers}\r\n\r\n{PROMPT}").as_bytes()).ok()?;
    let answer = read_message(&mut BufReader::new(socket)).filter(|answer| !answer.cut)?;
    assert_eq!((answer.status(), answer.text()), (200, MESSAGE));
    Some(answer.header("x-wakeline-request-id")?.replace('-', ""))
}

#[test]
fn two_replicas_while_one_is_killed_and_postgres_is_restarted() {
    let (postgres, provider, load) = (Postgres::new(), Provider::start(), Load::default());
    let homes = [Home::new(), Home::new()];
    homes.iter().for_each(|home| configure(home, &provider, &postgres.url, ""));
    let mut left = Vec::new();
    load.during(&provider, || {
        let [first, second] = thread::scope(|scope| {
            homes
                .each_ref()
                .map(|home| scope.spawn(|| load.start(home)))
                .map(|started| started.join().unwrap())
        });
        load.go_on();
        assert!(postgres.stop());
        load.go_on();
        load.kill(first);
        load.go_on();
        left.push(load.start(&homes[0]));
        load.go_on();
        postgres.start();
        load.go_on();
        load.kill(second);
        left.push(load.start(&homes[1]));
        load.go_on();
    });
    for (server, home) in left.into_iter().zip(&homes) {
        let spool = home.path(super::STATE).join("spool");
        eventually(|| spool.read_dir().unwrap().flatten().all(|entry| entry.path().is_dir()));
        terminate(server);
    }
    load.check("encode(id, 'hex')", |query| sql(&postgres.url, query));
}

#[test]
fn sqlite_opens_clean_after_each_kill() {
    let (home, provider, load) = (Home::new(), Provider::start(), Load::default());
    configure(&home, &provider, "sqlite://wakeline.db", "");
    load.during(&provider, || {
        for _ in 0..3 {
            let server = load.start(&home);
            load.go_on();
            load.kill(server);
        }
    });
    assert_eq!(home.run(&["sessions"]).code, 0);
    let database = rusqlite::Connection::open(home.path(DATABASE)).unwrap();
    let query = |sql: &str| {
        database
            .prepare(sql)
            .unwrap()
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect::<Vec<String>>()
    };
    assert_eq!(query("PRAGMA integrity_check"), ["ok"]);
    load.check("lower(hex(id))", query);
}
