//! Which addresses a model may have Prism connect to.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use reqwest::Url;

use crate::{Result, Settings};

/// The addresses of a host's name. It must not block.
pub type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

/// From IANA's registry of special addresses, with multicast and the reserved block last.
const SPECIAL_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Whether it is an ordinary address on the public internet.
pub fn is_global(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|&(block, bits)| {
            (address.to_bits() ^ Ipv4Addr::from(block).to_bits()).leading_zeros() >= bits
        }),
        IpAddr::V6(address) => match address.segments() {
            // Protocols such as Teredo, examples, and 6to4.
            [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] | [0x2002, ..] => false,
            // All else that is global, which leaves out mapped and NAT64 addresses.
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// As rules name it: a final dot or brackets would make another name of the same host.
pub fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.')
}

/// The only addresses that the request may be sent to.
pub async fn checked(url: &Url, settings: &Settings) -> Result<Vec<SocketAddr>> {
    let (host, port) = (host(url), url.port_or_known_default().unwrap_or_default());
    let addresses = match (host.parse(), &settings.resolver) {
        (Ok(literal), _) => Ok(vec![literal]),
        (_, Some(resolve)) => resolve(host),
        _ => tokio::net::lookup_host((host, port)).await.map(|all| all.map(|it| it.ip()).collect()),
    };
    let addresses = addresses.map_err(|why| format!("{host} could not be resolved: {why}"))?;
    let written = url.host_str().unwrap_or_default();
    let names = [host, written, &format!("{written}:{port}")];
    let allowed = |entry: &String| names.iter().any(|name| entry.eq_ignore_ascii_case(name));
    if !addresses.iter().all(|it| is_global(*it)) && !settings.private_hosts.iter().any(allowed) {
        let why = "is not a public address, nor a private host that the user's settings allow";
        return Err(format!("{host} {why}").into());
    }
    Ok(addresses.into_iter().map(|address| (address, port).into()).collect())
}
