//! Other programs' settings, for `prism connect`.
//!
//! [`HOSTS`] says where each program keeps what. [`Host::targets`] turns a request into files, a
//! [`Plan`] is what would change in one of them, and the [`Record`] remembers what did, to undo it.
//!
//! ```
//! use prism_hosts::{Host, Machine, Part, Plan, Prism, Record, Request};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let home = tempfile::tempdir()?;
//! let (user, project) = (home.path().into(), home.path().join("project"));
//! let machine = Machine { user, project, is_macos: false, variable: &|_| None };
//! let prism = Prism { program: "/opt/prism".into(), home: None, model: None };
//! let request = Request { parts: vec![Part::Server], ..Request::default() };
//! let mut record = Record::load(home.path().join("connect.json"))?;
//!
//! let codex = Host::named("codex").ok_or("no such host")?;
//! let target = &codex.targets(&machine, &request)[0];
//! let plan = Plan::connect(target, &prism, &record)?;
//! assert_eq!(plan.diff()?[0], "+[mcp_servers.prism]");
//! plan.write(&mut record)?;
//! assert!(Plan::connect(target, &prism, &record)?.is_empty());
//! # Ok(())
//! # }
//! ```

mod change;
mod file;
mod format;
mod place;
mod plan;
mod record;
mod table;
mod target;
mod undo;
mod wanted;

pub use place::Machine;
pub use plan::Plan;
pub use record::Record;
pub use table::{HOSTS, Host};
pub use target::{Part, Request, Target};
pub use wanted::{Launch, Prism};

/// Why a file was left as it is. It never quotes the file, which may hold secrets.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Error(error.to_string())
    }
}

impl From<prism_ledger::Error> for Error {
    fn from(error: prism_ledger::Error) -> Self {
        Error(error.to_string())
    }
}

type Result<T> = std::result::Result<T, Error>;
