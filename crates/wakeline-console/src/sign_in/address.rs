//! Where a request comes from, behind any number of reverse proxies.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::http::request::Parts;
use ipnet::IpNet;

const PRIVATE: [&str; 6] =
    ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7"];

/// The addresses whose `X-Forwarded-For` is believed.
#[derive(Clone, serde::Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Proxies(Vec<IpNet>);

impl Default for Proxies {
    fn default() -> Self {
        Self(PRIVATE.iter().flat_map(|network| network.parse()).collect())
    }
}

impl TryFrom<Vec<String>> for Proxies {
    type Error = String;

    fn try_from(entries: Vec<String>) -> Result<Self, String> {
        let network = |text: &String| {
            let parsed = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
            parsed.map_err(|_| format!("`{text}` is not an address, or a network such as 10.0.0.0/8"))
        };
        entries.iter().map(network).collect::<Result<_, _>>().map(Self)
    }
}

impl Proxies {
    /// The nearest hop that is no proxy. The server puts its peer's address in the request's extensions.
    pub(super) fn client(&self, request: &Parts) -> Option<IpAddr> {
        let lines = request.headers.get_all("x-forwarded-for").iter();
        let hops =
            lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b',')).rev().map_while(address);
        let mut client = request.extensions.get::<SocketAddr>()?.ip().to_canonical();
        for hop in hops {
            if !self.0.iter().any(|network| network.contains(&client)) {
                break;
            }
            client = hop;
        }
        Some(match client {
            // One subscriber has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            IpAddr::V4(_) => client,
        })
    }
}

/// Some proxies add the port.
fn address(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let address = hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip()));
    address.ok().map(|address| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use axum::http::Request;

    use super::*;

    #[test]
    fn only_proxies_are_believed() {
        let exact = Proxies::try_from(vec!["10.0.0.1".to_owned()]).unwrap();
        for (proxies, peer, forwarded, client) in [
            (&Proxies::default(), "192.0.2.1:1", "192.0.2.2", "192.0.2.1"),
            (&Proxies::default(), "10.0.0.1:1", "192.0.2.9, 192.0.2.2:443, 10.0.0.2", "192.0.2.2"),
            (&Proxies::default(), "[::ffff:127.0.0.1]:1", "2001:db8:1:2:3::4", "2001:db8:1:2::"),
            (&Proxies::default(), "10.0.0.1:1", "192.0.2.9, unknown", "10.0.0.1"),
            (&exact, "10.0.0.1:1", "192.0.2.9, 10.0.0.2", "10.0.0.2"),
        ] {
            let request = Request::builder().extension(peer.parse::<SocketAddr>().unwrap());
            let parts = request.header("x-forwarded-for", forwarded).body(()).unwrap().into_parts().0;
            assert_eq!(proxies.client(&parts), client.parse().ok());
        }
    }
}
