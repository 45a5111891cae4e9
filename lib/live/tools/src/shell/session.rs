//! A shell and all that it starts, in a session of their own, which has no terminal.

use std::io::{self, PipeReader, PipeWriter};
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::Command;

use super::confine::{Bounds, restrict_thread};
use crate::call::Job;
use crate::workspace::at;

/// Standard input is a pipe that closes when Prism dies, however it dies. A watcher waits for that,
/// and ends the group. It is forked twice so that the command has no child to wait for. While it
/// lives, the group's id can't pass to another process.
const LAUNCHER: &str = r#"exec 3<&0 </dev/null
(trap '' HUP INT TERM; (read -r line <&3; kill -s TERM 0; sleep 1; kill -s KILL 0) &) >/dev/null 2>&1
exec bash -c -- "$1" bash 3<&-"#;

/// Dropping it kills them all.
pub struct Session {
    shell: Box<dyn ChildWrapper>,
    id: Pid,
    _lifeline: PipeWriter,
}

impl Session {
    /// With one pipe for output and errors, which keeps their order.
    pub fn start(script: &str, job: &Job, bounds: &Bounds) -> io::Result<(Self, PipeReader)> {
        let Job { kit, place, .. } = job;
        kit.workspace.folder(place)?;
        let temporary = kit.shell.temporary(&kit.settings)?;
        let ((watched, lifeline), (output, written)) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new("/bin/sh");
        command.args(["-c", LAUNCHER, "sh", script]);
        command.current_dir(kit.workspace.root().join(&place.real));
        command.env_clear().envs(kit.settings.environment.clone()).env("TMPDIR", &temporary);
        command.stdin(watched).stdout(written.try_clone()?).stderr(written);
        let runtime = tokio::runtime::Handle::current();
        let spawn = move || {
            if bounds.confined() {
                restrict_thread(&[&bounds.writable[..], &[temporary]].concat())?;
            }
            let _entered = runtime.enter();
            CommandWrap::from(command).wrap(ProcessSession).spawn()
        };
        // The thread ends at once: Landlock would let the command trace it.
        let shell = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, spawn)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let shell = shell.map_err(at("starting the command"))?;
        let id = shell.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let id = id.expect("a process that was not waited for has an id");
        Ok((Session { shell, id, _lifeline: lifeline }, output))
    }

    /// For the shell alone.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.shell.inner_mut().wait().await
    }

    pub fn signal(&self, signal: Signal) {
        // It fails only if they have gone, or are another user's.
        _ = kill_process_group(self.id, signal);
        self.strays().for_each(|process| _ = kill_process(process, signal));
    }

    /// Those in a group of their own, as `timeout` makes. Only Linux lists them.
    fn strays(&self) -> impl Iterator<Item = Pid> {
        let id = self.id.as_raw_nonzero().to_string();
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
            let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let status = std::fs::read(entry.path().join("stat")).ok()?;
            // After the name come the state, the parent, the group and the session.
            let fields = str::from_utf8(status.rsplit(|byte| *byte == b')').next()?).ok()?;
            let mut fields = fields.split_whitespace().skip(2);
            (fields.next()? != id && fields.next()? == id).then_some(process)
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
