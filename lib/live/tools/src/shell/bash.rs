//! `bash`.

use std::time::Duration;

use prism_agent::{Action, Class, Output};
use schemars::JsonSchema;
use serde::Deserialize;

use super::process::Process;
use crate::Result;
use crate::call::{Call, Job};

const TIMEOUT_MS_DEFAULT: u64 = 120_000;
/// Anything longer belongs in the background, where the agent can do other work.
const TIMEOUT_MS_MAX: u64 = 600_000;
/// Linux passes no argument over 128 KiB.
const COMMAND_BYTES_MAX: usize = 100_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bash {
    command: String,
    /// The deadline. The default is 120000.
    #[schemars(range(min = 1, max = TIMEOUT_MS_MAX))]
    timeout_ms: Option<u64>,
    /// The folder to start in. The default is the workspace.
    cwd: Option<String>,
}

impl Call for Bash {
    const NAME: &str = "bash";
    const CLASS: Class = Class::Execute;
    const DESCRIPTION: &str = "Run a shell command, with a deadline\n\
        For builds, tests, git and other programs; for files, prefer read, edit, write, grep and \
        glob. Each call is a new bash with no input and no terminal, so cd and variables don't \
        last, and nothing can prompt. Gives the exit status, then output and errors together; \
        long output keeps its start and its end. Whatever the command leaves running is stopped: \
        start a server with bg_start. Put scratch files in $TMPDIR, since writes elsewhere outside \
        the workspace, /tmp included, may be refused.";

    fn path(&self) -> Option<&str> {
        self.cwd.as_deref().or(Some("."))
    }

    fn declare(&self, action: &mut Action) -> Result<()> {
        declare(&self.command, action)
    }

    async fn run(self, job: Job) -> Result<Output> {
        let limit = self.timeout_ms.unwrap_or(TIMEOUT_MS_DEFAULT).min(TIMEOUT_MS_MAX);
        let stop = job.over.clone();
        let process = Process::start(self.command, job, Duration::from_millis(limit), stop).await?;
        let ending = process.ending.wait().await;
        let text = format!("{ending}{}", process.output());
        Ok(Output { is_error: !ending.is_success(), ..Output::text(text) })
    }
}

pub fn declare(command: &str, action: &mut Action) -> Result<()> {
    if command.len() > COMMAND_BYTES_MAX {
        let limit = format!("the command is over {COMMAND_BYTES_MAX} bytes; write it to a file");
        return Err(limit.into());
    }
    if command.contains('\0') {
        return Err("a command can't hold a NUL byte".into());
    }
    action.command = Some(command.into());
    Ok(())
}
