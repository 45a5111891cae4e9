//! A program in a session of its own, which has no terminal, and the lines that it speaks in.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use prism_agent::abridged;
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{sleep, timeout};

use crate::{Kind, Result, Setup};

/// A line may echo several images.
pub const LINE_BYTES_MAX: usize = 64 << 20;
/// For a start, and for any answer that needs no model. A first start may migrate a database.
const ANSWER_WITHIN: Duration = Duration::from_secs(60);
/// For it to end its own commands and write its logs, before it is killed.
const EXIT_WITHIN: Duration = Duration::from_millis(500);
/// How much of the program's own words an error quotes.
const QUOTED_BYTES_MAX: usize = 600;

/// Dropping it kills the group.
pub struct Process {
    kind: Kind,
    child: Box<dyn ChildWrapper>,
    /// Absent once it is killed, since the id may then pass to another.
    group: Option<Pid>,
    stdin: Option<ChildStdin>,
    stdout: BufReader<ChildStdout>,
    line: Vec<u8>,
    last_words: tokio::sync::watch::Receiver<Vec<u8>>,
}

/// Only in absolute folders: a relative one would let the workspace supply the program.
pub fn find(kind: Kind, setup: &Setup) -> Result<PathBuf> {
    let paths = setup.environment.iter().filter(|(name, _)| name == "PATH");
    let folders = paths.flat_map(|(_, path)| std::env::split_paths(path));
    let mut places = folders.filter(|it| it.is_absolute()).map(|it| it.join(kind.name()));
    let runs = |it: &PathBuf| rustix::fs::access(it, rustix::fs::Access::EXEC_OK).is_ok();
    places.find(|it| it.is_file() && runs(it)).ok_or_else(|| {
        format!("there is no `{kind}` on PATH; `npm install -g {}` installs it", kind.package())
    })
}

pub fn command(kind: Kind, setup: &Setup) -> Result<Command> {
    Ok(in_workspace(Command::new(find(kind, setup)?), setup))
}

pub fn in_workspace(mut command: Command, setup: &Setup) -> Command {
    let root = setup.workspace.root();
    command.env_clear().envs(setup.environment.clone()).env("PWD", root).current_dir(root);
    command
}

/// What it prints, whatever its exit status. It runs outside the workspace, whose settings may run things.
pub async fn output(kind: Kind, setup: &Setup, arguments: &[&str]) -> Result<String> {
    let mut command = command(kind, setup)?;
    command.args(arguments).current_dir("/").env("PWD", "/");
    let (mut process, mut bytes) = (Process::start(kind, command)?, Vec::new());
    process.stdin = None;
    let mut stdout = (&mut process.stdout).take(LINE_BYTES_MAX as u64);
    in_time(kind, async { stdout.read_to_end(&mut bytes).await.map_err(|it| it.to_string()) })
        .await?;
    if bytes.is_empty() {
        return Err(process.ended().await);
    }
    Ok(plain(&String::from_utf8_lossy(&bytes)))
}

pub async fn in_time<T>(kind: Kind, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| format!("{} did not answer within {ANSWER_WITHIN:?}", kind.title());
    timeout(ANSWER_WITHIN, work).await.map_err(late)?
}

/// Without colours, or anything else that a terminal would act on.
fn plain(text: &str) -> String {
    let active = regex::Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|[\p{Cc}&&[^\n]]");
    active.expect("the pattern is valid").replace_all(text, "").into_owned()
}

pub fn quoted(text: &str) -> String {
    let words = plain(&abridged(text, QUOTED_BYTES_MAX));
    Vec::from_iter(words.split_whitespace()).join(" ")
}

pub fn parse(kind: Kind, line: &[u8]) -> Result<Value> {
    let object = |line: &[u8]| serde_json::from_slice(line).ok().filter(Value::is_object);
    // JavaScript cuts text inside a character, and writes the half that is left.
    let mended = || {
        let half = regex::bytes::Regex::new(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}").ok()?;
        object(&half.replace_all(line, &br"\ufffd"[..]))
    };
    object(line).or_else(mended).ok_or_else(|| {
        let line = quoted(&String::from_utf8_lossy(line));
        format!("{} wrote a line that is not of its protocol: {line}", kind.title())
    })
}

pub fn too_long(kind: Kind) -> String {
    format!("{} wrote a line of over {} MiB", kind.title(), LINE_BYTES_MAX >> 20)
}

impl Process {
    pub fn start(kind: Kind, mut command: Command) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = CommandWrap::from(command).wrap(ProcessSession).spawn();
        let mut child = child.map_err(|why| format!("{} did not start: {why}", kind.title()))?;
        let pipes = child.stdout().take().zip(child.stderr().take());
        let (stdout, stderr) = pipes.expect("both were piped");
        let (words, last_words) = tokio::sync::watch::channel(Vec::new());
        tokio::spawn(keep_the_end(stderr, words));
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let (stdin, stdout) = (child.stdin().take(), BufReader::new(stdout));
        Ok(Process { kind, child, group, stdin, stdout, line: Vec::new(), last_words })
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.inner_mut().try_wait(), Ok(None))
    }

    pub async fn send(&mut self, message: Value) -> Result<()> {
        let (line, Some(stdin)) = (format!("{message}\n"), &mut self.stdin) else { return Ok(()) };
        match in_time(self.kind, async { Ok(stdin.write_all(line.as_bytes()).await) }).await? {
            Ok(()) => Ok(()),
            Err(_) => Err(self.ended().await),
        }
    }

    /// The next that is not blank. Dropping the future loses nothing.
    pub async fn line(&mut self) -> Result<Vec<u8>> {
        loop {
            let mut rest = (&mut self.stdout).take((LINE_BYTES_MAX - self.line.len()) as u64);
            tokio::select! {
                biased;
                _ = rest.read_until(b'\n', &mut self.line) => {}
                // Something that it started may hold the pipe open.
                () = async { _ = self.child.inner_mut().wait().await; sleep(EXIT_WITHIN / 10).await } => {}
            }
            match self.line.last() {
                Some(b'\n') if self.line.trim_ascii().is_empty() => self.line.clear(),
                Some(b'\n') => return Ok(std::mem::take(&mut self.line)),
                _ if self.line.len() == LINE_BYTES_MAX => return Err(too_long(self.kind)),
                _ => return Err(self.ended().await),
            }
        }
    }

    pub async fn next(&mut self) -> Result<Value> {
        parse(self.kind, &self.line().await?)
    }

    /// Says how it ended, once it no longer reads or writes.
    pub async fn ended(&mut self) -> String {
        let status = match timeout(EXIT_WITHIN / 5, self.child.inner_mut().wait()).await {
            Ok(Ok(status)) => format!(" ({status})"),
            _ => String::new(),
        };
        _ = timeout(EXIT_WITHIN / 10, self.last_words.wait_for(|_| false)).await;
        let words = quoted(&String::from_utf8_lossy(&self.last_words.borrow()));
        let colon = if words.is_empty() { "" } else { ": " };
        format!("{} ended{status}{colon}{words}", self.kind.title())
    }

    pub async fn close(&mut self) {
        self.stdin = None;
        self.group.iter().for_each(|group| _ = kill_process_group(*group, Signal::TERM));
        _ = timeout(EXIT_WITHIN, self.child.inner_mut().wait()).await;
        self.kill();
    }

    fn kill(&mut self) {
        // It fails only if they have all gone.
        self.group.take().into_iter().for_each(|group| _ = kill_process_group(group, Signal::KILL));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

async fn keep_the_end(mut stderr: ChildStderr, words: tokio::sync::watch::Sender<Vec<u8>>) {
    let mut buffer = vec![0; 8192];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        words.send_modify(|words| {
            words.extend(&buffer[..count]);
            words.drain(..words.len().saturating_sub(QUOTED_BYTES_MAX));
        });
    }
}
