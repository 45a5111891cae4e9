//! Bounds where a command can write, with Landlock.

use std::fmt;
use std::path::PathBuf;

pub use system::restrict_thread;

use crate::toolbox::Kit;

/// `/dev/shm` holds the semaphores of Python's multiprocessing and of browsers. Terminals are left
/// out, since a command could write to the user's.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"];

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
enum Landlock {
    Off,
    Absent,
    /// Before Linux 5.19.
    First,
    /// Before Linux 6.2.
    Second,
    Whole,
}

pub struct Bounds {
    landlock: Landlock,
    pub writable: Vec<PathBuf>,
}

impl Bounds {
    pub(crate) fn of(Kit { workspace, settings, .. }: &Kit) -> Self {
        let landlock = if settings.confine { system::landlock() } else { Landlock::Off };
        let mut bounds = Bounds { landlock, writable: Vec::new() };
        if bounds.confined() {
            let others = settings.writable.iter().cloned().chain(DEVICES.map(PathBuf::from));
            let others = others.map(|path| workspace.root().join(path)).filter(|it| it.exists());
            bounds.writable = [workspace.root().into()].into_iter().chain(others).collect();
        }
        bounds
    }

    pub fn confined(&self) -> bool {
        !matches!(self.landlock, Landlock::Off | Landlock::Absent)
    }

    /// The kernel's refusal looks like any other, so this can only say that it may be the cause.
    pub fn hint(&self, output: &str) -> Option<String> {
        let signs = ["Permission denied", "permission denied", "EACCES"];
        (self.confined() && signs.iter().any(|sign| output.contains(sign))).then(|| {
            let folders = self.writable.iter().filter(|path| !path.starts_with("/dev"));
            let folders = String::from_iter(folders.map(|it| format!("{}, ", it.display())));
            format!(
                "\n[If a write was refused: commands can write only under {folders}and $TMPDIR. \
                 Write there, or ask the user to add the folder to `writable` in their settings \
                 file.]"
            )
        })
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const FREE: &str = "so nothing bounds a command: it can do whatever you can.";
        let gap = match self.landlock {
            Landlock::Off => return write!(f, "Confinement is turned off, {FREE}"),
            Landlock::Absent => return write!(f, "This system has no Landlock, {FREE}"),
            Landlock::First => {
                " This kernel's Landlock is old: a command can also empty any file that you can \
                 write, and can't rename a file into another folder."
            }
            Landlock::Second => {
                " This kernel's Landlock is old: a command can also empty any file that you can write."
            }
            Landlock::Whole => "",
        };
        write!(
            f,
            "Landlock bounds a command's writes to the writable paths and a temporary folder of its \
             own. It can still read whatever you can, change a file's mode and times, use the \
             network, signal your processes, and ask a local service to act for it.{gap}"
        )
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::{io, path::PathBuf};

    use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetStatus};
    use landlock::{RulesetAttr, RulesetCreatedAttr, path_beneath_rules};

    use super::Landlock;

    pub(super) fn landlock() -> Landlock {
        let has = |abi| {
            let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
            strict.handle_access(AccessFs::from_write(abi)).is_ok()
        };
        [(ABI::V3, Landlock::Whole), (ABI::V2, Landlock::Second), (ABI::V1, Landlock::First)]
            .into_iter()
            .find_map(|(abi, landlock)| has(abi).then_some(landlock))
            .unwrap_or(Landlock::Absent)
    }

    /// For good, and for every process that the thread starts.
    pub fn restrict_thread(writable: &[PathBuf]) -> io::Result<()> {
        // Later versions add no right to write to a file.
        let writes = AccessFs::from_write(ABI::V3);
        // With a device of its own, root could write to the disk.
        let granted = writes & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let restrict = || {
            let ruleset = Ruleset::default().handle_access(writes)?.create()?;
            ruleset.add_rules(path_beneath_rules(writable, granted))?.restrict_self()
        };
        match restrict().map_err(io::Error::other)?.ruleset {
            RulesetStatus::NotEnforced => Err(io::Error::other("Landlock was not enforced")),
            _ => Ok(()),
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(super) fn landlock() -> super::Landlock {
        super::Landlock::Absent
    }

    pub fn restrict_thread(_: &[std::path::PathBuf]) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
