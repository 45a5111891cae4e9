//! An engine's process. It exits when its stdin closes, so it never outlives its parent.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use prism_engine::wire::Said;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Split};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use crate::Host;

/// The end of its stderr holds the assertion that failed.
const WORDS_BYTES_MAX: usize = 600;
/// A process whose pipe has closed is on its way out, though much memory takes a while to free.
const EXIT_WITHIN: Duration = Duration::from_secs(5);
const SIGILL: i32 = 4;
const SIGKILL: i32 = 9;

pub(super) struct Process {
    pub pid: u32,
    /// Lines for its stdin.
    pub orders: mpsc::UnboundedSender<String>,
    child: Child,
    stdout: Split<BufReader<ChildStdout>>,
    words: watch::Receiver<Vec<u8>>,
}

impl Process {
    pub fn start(host: &Host) -> Result<Self, String> {
        let mut command = Command::new(&host.program);
        command.args(&host.arguments).env_clear().envs(host.variables.clone());
        // ONNX Runtime would report to its maker otherwise.
        command.env("ORT_DISABLE_TELEMETRY", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Ctrl-C is for the parent, which first lets its calls end.
        let child = command.process_group(0).kill_on_drop(true).spawn();
        let mut child =
            child.map_err(|why| format!("{} did not start: {why}", host.program.display()))?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), stderr) = pipes.expect("all three were piped");
        let (orders, mut lines) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(line) = lines.recv().await {
                stdin.write_all(line.as_bytes()).await.ok()?;
            }
            Some(())
        });
        let (kept, words) = watch::channel(Vec::new());
        tokio::spawn(keep_the_end(stderr, kept));
        let (pid, stdout) = (child.id().unwrap_or_default(), BufReader::new(stdout).split(b'\n'));
        Ok(Process { pid, orders, child, stdout, words })
    }

    /// `None` once it says no more. A native library may print, so other lines are passed over.
    pub async fn next(&mut self) -> Option<Result<Said, serde_json::Error>> {
        loop {
            let line = self.stdout.next_segment().await.ok()??;
            // What a crash cut short has no end.
            if line.starts_with(b"{\"") && line.ends_with(b"}") {
                return Some(serde_json::from_slice(&line));
            }
        }
    }

    /// How it ended, once it says no more.
    pub async fn end(&mut self) -> String {
        let how = match timeout(EXIT_WITHIN, self.child.wait()).await {
            Ok(Ok(status)) => match status.signal() {
                Some(SIGILL) => {
                    format!("{status}: this CPU lacks instructions that the build uses")
                }
                Some(SIGKILL) => format!("{status}: it was killed, perhaps for want of memory"),
                _ => status.to_string(),
            },
            _ => "it closed its output".into(),
        };
        let _ = timeout(EXIT_WITHIN / 10, self.words.wait_for(|_| false)).await;
        let words = String::from_utf8_lossy(&self.words.borrow()).replace(char::is_control, " ");
        match Vec::from_iter(words.split_whitespace()).join(" ") {
            none if none.is_empty() => format!("ended ({how})"),
            words => format!("ended ({how}); its last words: {words}"),
        }
    }

    /// It has nothing to save.
    pub async fn kill(mut self) {
        let _ = self.child.kill().await;
    }
}

async fn keep_the_end(mut stderr: ChildStderr, kept: watch::Sender<Vec<u8>>) {
    let mut buffer = vec![0; 8192];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        kept.send_modify(|words| {
            words.extend(&buffer[..count]);
            words.drain(..words.len().saturating_sub(WORDS_BYTES_MAX));
        });
    }
}
