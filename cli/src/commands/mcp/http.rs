//! `prism mcp --http`.

use std::io::ErrorKind::AlreadyExists;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use futures_util::StreamExt;
use prism_ledger::{At, create_new, read_text};
use prism_mcp::{Access, Server};
use prism_report::terminal::{Mark, Page};

use crate::failure::{Exit, Failure, Outcome};
use crate::output::Output;
use crate::{signals, state};

const TOKEN_BYTES: usize = 24;
/// A token that the user wrote must be past guessing too.
const TOKEN_CHARACTERS_MIN: usize = 32;
const TOKEN_FILE_BYTES_MAX: u64 = 4 << 10;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Serve Streamable HTTP on this port or IP:PORT, instead of stdio [default: 127.0.0.1:5273]
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "5273")]
    #[arg(value_parser = address)]
    pub http: Option<SocketAddr>,
    /// Ask for no token, so every user of this machine can call every tool (loopback only)
    #[arg(long, requires = "http")]
    no_token: bool,
    /// A name or address that clients reach this server by, beside loopback's and its own
    #[arg(long, value_name = "HOST", requires = "http")]
    allow_host: Vec<String>,
    /// Say where it listens as one JSON object
    #[arg(long, requires = "http")]
    json: bool,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    let on_loopback = port.map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| "write a port, or IP:PORT")
}

impl Args {
    pub async fn serve(self, server: Server, address: SocketAddr) -> Outcome {
        let file = (!self.no_token).then(state::home).transpose()?;
        let file = file.map(|home| home.file("keys/mcp-token"));
        let access =
            Access { token: file.as_deref().map(token).transpose()?, hosts: self.allow_host };
        let mut stops = signals::stops_or_hangup()?;
        let listening = server.listen(address, access).await.map_err(Failure::new)?;
        let (url, file) = (listening.url(), file.map(|it| it.display().to_string()));
        Output { json: self.json }.print(
            &serde_json::json!({"url": url, "token_file": file}),
            || {
                let mut page = Page::default();
                page.headline(Mark::Good, &format!("Serving MCP on {url}"));
                page.gap();
                match &file {
                    Some(file) => {
                        page.field("token", &format!("in {file}; send it as a bearer token"))
                    }
                    None => {
                        page.item(Mark::Open, "no token", "any user of this machine can call it")
                    }
                }
                if !address.ip().is_loopback() {
                    page.item(Mark::Open, "no TLS", "put a tunnel or a TLS proxy in front of it");
                }
                page.into()
            },
        )?;
        listening.serve(stops.next()).await;
        Ok(Exit::Holds)
    }
}

/// It is made once, so that a client's settings outlast a restart.
fn token(path: &Path) -> Outcome<String> {
    if !path.exists() {
        let mut random = [0; TOKEN_BYTES];
        getrandom::fill(&mut random).map_err(Failure::new)?;
        match create_new(path, format!("prism-{}\n", const_hex::encode(random)).as_bytes()) {
            Err(prism_ledger::Error::Io { cause, .. }) if cause.kind() == AlreadyExists => {}
            made => made?,
        }
    }
    let token = read_text(path, TOKEN_FILE_BYTES_MAX)?.trim().to_owned();
    let why = if path.metadata().at(path)?.permissions().mode() & 0o077 != 0 {
        "other users can read this token".into()
    } else if token.len() < TOKEN_CHARACTERS_MIN || !token.bytes().all(|it| it.is_ascii_graphic()) {
        format!("a token is one word of at least {TOKEN_CHARACTERS_MIN} ASCII characters")
    } else {
        return Ok(token);
    };
    Err(Failure::new(format!("{}: {why}", path.display())).hint("delete it, and a new one is made"))
}
