//! How a command ends.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use prism_chain::{Proof, Status};
use prism_report::escape;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Holds = 0,
    Failed = 1,
    CouldNotRun = 2,
    Inconclusive = 3,
    /// These three are for `judge --gate`.
    #[cfg(feature = "judge")]
    Revise = 10,
    #[cfg(feature = "judge")]
    Refuse = 20,
    #[cfg(feature = "judge")]
    Escalate = 30,
    /// As a shell reports a command that Ctrl-C ended.
    #[cfg(feature = "agent")]
    Interrupted = 130,
}

impl Exit {
    /// For a report that makes no claim about who wrote the receipts.
    pub fn of_findings(proof: &Proof) -> Self {
        Exit::unless(proof.status == Status::Failed)
    }

    pub fn of_status(status: Status) -> Self {
        match status {
            Status::Verified => Exit::Holds,
            Status::Failed => Exit::Failed,
            Status::Inconclusive => Exit::Inconclusive,
        }
    }

    pub fn unless(failed: bool) -> Self {
        if failed { Exit::Failed } else { Exit::Holds }
    }
}

pub type Outcome<T = Exit> = Result<T, Failure>;

/// Why a command could not run, and what to do about it.
pub struct Failure {
    cause: String,
    hint: Option<String>,
    exit: Exit,
}

impl Failure {
    pub fn new(cause: impl ToString) -> Self {
        Failure { cause: cause.to_string(), hint: None, exit: Exit::CouldNotRun }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Failure { hint: Some(hint.into()), ..self }
    }

    pub fn within(self, place: &str) -> Self {
        Failure { cause: format!("{place}: {}", self.cause), ..self }
    }

    /// It stopped because a check failed, not because it couldn't make one.
    pub fn failed(self) -> Self {
        Failure { exit: Exit::Failed, ..self }
    }

    pub fn report(self) -> Exit {
        let (red, bold) = (AnsiColor::Red.on_default().bold(), Style::new().bold());
        let mut stderr = anstream::stderr().lock();
        // If this fails, there is nowhere left to say so; the exit status still does.
        let _ = writeln!(stderr, "{red}error:{red:#} {}", escape(&self.cause));
        if let Some(hint) = self.hint {
            let _ = writeln!(stderr, " {bold}hint:{bold:#} {}", escape(&hint));
        }
        self.exit
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.cause)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl From<prism_ledger::Error> for Failure {
    fn from(error: prism_ledger::Error) -> Self {
        Failure::new(error)
    }
}

impl From<prism_chain::Error> for Failure {
    fn from(error: prism_chain::Error) -> Self {
        let failure = Failure::new(&error);
        match error {
            prism_chain::Error::Lone { .. } => {
                failure.hint("check them with `prism verify --receipt`, without pins")
            }
            prism_chain::Error::Scratch(_) => {
                failure.hint("set TMPDIR to a folder with free space")
            }
            prism_chain::Error::Read { .. } => failure,
        }
    }
}
