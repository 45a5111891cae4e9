//! One message to a line. rmcp's own transport says nothing about a line that isn't JSON, which
//! leaves its sender waiting.

use std::io;
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{Mutex, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::MESSAGE_BYTES_MAX;

type Writer = Arc<Mutex<dyn AsyncWrite + Send + Unpin>>;

pub(super) struct Lines {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    writer: Writer,
    /// A task, because rmcp drops a `receive` half way whenever it has something to send.
    _reading: AbortOnDropHandle<io::Result<()>>,
}

impl Lines {
    pub fn new(
        read: impl AsyncRead + Send + Unpin + 'static,
        write: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        let ((sender, messages), writer) = (mpsc::channel(1), Arc::new(Mutex::new(write)));
        let reading = tokio::spawn(pass_on(BufReader::new(read), sender, writer.clone()));
        Lines { messages, writer, _reading: AbortOnDropHandle::new(reading) }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let writer = self.writer.clone();
        // A send that is dropped must not leave half a line.
        async move { tokio::spawn(write(writer, message)).await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.lock().await.flush().await
    }
}

async fn write(writer: Writer, message: impl Serialize) -> io::Result<()> {
    let line = serde_json::to_string(&message)? + "\n";
    let mut writer = writer.lock().await;
    writer.write_all(line.as_bytes()).await?;
    writer.flush().await
}

async fn pass_on(
    mut reader: BufReader<impl AsyncRead + Unpin>,
    messages: mpsc::Sender<ClientJsonRpcMessage>,
    writer: Writer,
) -> io::Result<()> {
    let mut was_cut = false;
    loop {
        let mut line = Vec::new();
        if (&mut reader).take(MESSAGE_BYTES_MAX as u64 + 1).read_until(b'\n', &mut line).await? == 0
        {
            return Ok(());
        }
        let is_cut = line.len() > MESSAGE_BYTES_MAX && !line.ends_with(b"\n");
        let parsed = match (std::mem::replace(&mut was_cut, is_cut), is_cut) {
            (true, _) => continue,
            (false, true) => {
                let why = format!("a message may have at most {MESSAGE_BYTES_MAX} bytes");
                Err(refusal(&Value::Null, ErrorCode::INVALID_REQUEST, &why))
            }
            (false, false) => parse(&line),
        };
        match parsed {
            Ok(Some(message)) => messages.send(message).await.map_err(io::Error::other)?,
            Ok(None) => {}
            Err(refusal) => write(writer.clone(), refusal).await?,
        }
    }
}

/// `None` is for what must get no answer. The error is the answer.
fn parse(line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, Value> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Ok(None);
    }
    let value: Value = serde_json::from_slice(line).map_err(|why| {
        refusal(&Value::Null, ErrorCode::PARSE_ERROR, &format!("this line is not JSON: {why}"))
    })?;
    let has = |name| value.get(name).is_some();
    match serde_json::from_slice(line).ok() {
        request @ Some(ClientJsonRpcMessage::Request(_)) => Ok(request),
        notification if value["method"].is_string() && !has("id") => Ok(notification),
        // This server asks nothing, and two peers that answered each other's errors would not stop.
        _ if has("result") || has("error") => Ok(None),
        _ => {
            let why = "this is not one JSON-RPC 2.0 request";
            Err(refusal(&value["id"], ErrorCode::INVALID_REQUEST, why))
        }
    }
}

fn refusal(id: &Value, code: ErrorCode, message: &str) -> Value {
    let id = Some(id).filter(|id| id.is_string() || id.is_number());
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}
