//! A WebSocket through the gateway, with both of its ends in the test's hands.

use std::net::TcpStream;
use std::sync::mpsc;

use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{Message as Frame, WebSocket};

use super::http::PATIENCE;
use super::{Call, Gateway, KEY, Message, Provider, Reply, read_message};

pub struct Link {
    pub client: WebSocket<TcpStream>,
    pub provider: WebSocket<TcpStream>,
    /// The handshake as the provider got it, and its answer as the client did.
    pub handshake: (Message, Message),
}

impl Call {
    pub fn asking_for_websocket(self) -> Self {
        self.header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ==")
    }
}

impl Gateway {
    pub fn socket(&self) -> Link {
        Link::open(self.anonymous("GET", "/v1/responses").header("x-wakeline-key", KEY), &self.provider)
    }
}

impl Link {
    pub fn open(call: Call, provider: &Provider) -> Self {
        let (taker, taken) = mpsc::channel();
        provider.will(Reply::switch_to_websocket(taker));
        let mut client = call.asking_for_websocket().open();
        let answer = read_message(&mut client).unwrap();
        assert_eq!(answer.status(), 101, "{}", answer.text());
        let far_end = taken.recv_timeout(PATIENCE).unwrap();
        far_end.set_read_timeout(Some(PATIENCE)).unwrap();
        client.get_ref().set_nodelay(true).unwrap();
        Self {
            client: WebSocket::from_raw_socket(client.into_inner(), Role::Client, None),
            provider: WebSocket::from_raw_socket(far_end, Role::Server, None),
            handshake: (provider.received(), answer),
        }
    }

    /// Sends a frame to the provider, and checks that it arrives unchanged.
    pub fn up(&mut self, text: &str) {
        self.client.send(Frame::text(text)).unwrap();
        assert_eq!(self.provider.read().unwrap(), Frame::text(text));
    }

    /// The same, to the client.
    pub fn down(&mut self, text: &str) {
        self.provider.send(Frame::text(text)).unwrap();
        assert_eq!(self.client.read().unwrap(), Frame::text(text));
    }
}

/// The data of each server-sent event.
pub fn events_of(stream: &str) -> impl Iterator<Item = &str> {
    stream.lines().filter_map(|line| line.strip_prefix("data: "))
}
