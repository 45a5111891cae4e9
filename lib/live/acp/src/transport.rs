//! A message on each line of stdin and stdout.

use std::io;

use agent_client_protocol::{Agent, ConnectTo, Lines};
use futures_util::{sink, stream};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

/// Room for a prompt with several images, or for the largest file with its escapes.
const MESSAGE_BYTES_MAX: usize = 64 << 20;

pub fn stdio() -> impl ConnectTo<Agent> {
    let outgoing = sink::unfold(tokio::io::stdout(), |mut out, line: String| async move {
        out.write_all((line + "\n").as_bytes()).await?;
        out.flush().await.map(|()| out)
    });
    let incoming = stream::try_unfold(BufReader::new(tokio::io::stdin()), |mut input| async move {
        let mut line = String::new();
        match (&mut input).take(MESSAGE_BYTES_MAX as u64).read_line(&mut line).await? {
            0 => Ok(None),
            MESSAGE_BYTES_MAX => Err(io::Error::other(format!(
                "a message is over the limit of {} MiB",
                MESSAGE_BYTES_MAX >> 20
            ))),
            _ => Ok(Some((line.trim_start_matches('\u{feff}').trim().to_owned(), input))),
        }
    });
    let incoming = stream::TryStreamExt::try_filter(incoming, |line: &String| {
        std::future::ready(!line.is_empty())
    });
    Lines::new(Box::pin(outgoing), Box::pin(incoming))
}
