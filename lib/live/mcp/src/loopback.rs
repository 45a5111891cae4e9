//! A mock server, to try the whole path with nothing installed.

use std::sync::Arc;

use prism_agent::{Class, tool};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::{DuplexStream, duplex, split};

use crate::Server;

/// The mock's name among the configured servers.
pub const LOOPBACK: &str = "loopback";
const PIPE_BYTES: usize = 64 << 10;

#[derive(Deserialize, JsonSchema)]
struct Text {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Pair {
    a: i64,
    b: i64,
}

/// The client's end of its pipe. The server stops when that is dropped.
pub(crate) fn start() -> DuplexStream {
    let class = Class::ReadOnly;
    let echo =
        tool(
            "echo",
            class,
            "A mock: gives the text back.",
            |it: Text, _| async move { Ok(it.text) },
        );
    let add = tool("add", class, "A mock: adds two whole numbers.", |it: Pair, _| async move {
        Ok((i128::from(it.a) + i128::from(it.b)).to_string())
    });
    let count = tool("count", class, "A mock: counts a text's words.", |it: Text, _| async move {
        Ok(it.text.split_whitespace().count().to_string())
    });
    let server =
        Server::new("prism-loopback-mock", vec![Arc::new(echo), Arc::new(add), Arc::new(count)]);
    let (near, far) = duplex(PIPE_BYTES);
    let (read, write) = split(far);
    tokio::spawn(server.labelled("[mock] ").serve(read, write));
    near
}
