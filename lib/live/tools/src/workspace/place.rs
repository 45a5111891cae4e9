//! Where a path leads.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

/// Linux's own limit.
const PATH_BYTES_MAX: usize = 4096;

/// Both paths are from the root, which is `.`, and have no `.` or `..` in them.
#[derive(Clone, Debug)]
pub struct Place {
    pub named: String,
    /// With every link followed. It need not exist.
    pub real: String,
}

impl Place {
    pub fn root() -> Self {
        Place { named: ".".into(), real: ".".into() }
    }

    pub(super) fn of(root: &Path, path: &Path) -> io::Result<Self> {
        let outside = || {
            let why = format!("it leads outside the workspace, which is {}", root.display());
            io::Error::new(ErrorKind::PermissionDenied, why)
        };
        plain(path)?;
        let whole = root.join(normal(path).ok_or_else(outside)?);
        let named = whole.strip_prefix(root).ok();
        // An absolute path may reach the root by another name, as /tmp does on macOS.
        let real = real(&whole).map_err(|error| if named.is_some() { error } else { outside() })?;
        let real = real.strip_prefix(root).map_err(|_| outside())?;
        Ok(Place { named: plain(named.unwrap_or(real))?, real: plain(real)? })
    }

    /// The folder that holds it, and its name there.
    pub(super) fn split(&self) -> (&str, &str) {
        self.real.rsplit_once('/').unwrap_or((".", &self.real))
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.named)
    }
}

fn plain(path: &Path) -> io::Result<String> {
    let why = match path.to_str() {
        None => "a path must be UTF-8",
        Some(text) if text.contains(char::is_control) => "a path can't hold a control character",
        Some(text) if text.len() > PATH_BYTES_MAX => "the path is too long",
        Some("") => return Ok(".".into()),
        Some(text) => return Ok(text.into()),
    };
    Err(io::Error::new(ErrorKind::InvalidInput, why))
}

/// Absent if it climbs above its start.
fn normal(path: &Path) -> Option<PathBuf> {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => normal.pop().then_some(())?,
            part => normal.push(part),
        }
    }
    Some(normal)
}

/// Like `canonicalize`, for a file that may be yet to be made, or a link to one.
fn real(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Err(error), Some(above), Some(name)) if error.kind() == ErrorKind::NotFound => {
            let above = real(above)?;
            let last = above.join(name);
            last.read_link().map_or(Ok(last), |target| real(&above.join(target)))
        }
        (resolved, ..) => resolved,
    }
}
