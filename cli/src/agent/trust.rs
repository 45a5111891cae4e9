//! Which repositories' settings the user has read and accepted. An edit takes the trust away.

use std::io::Write;
use std::path::{Path, PathBuf};

use prism_receipt::Hash;

use crate::failure::{Failure, Outcome};
use crate::state;

/// A file for each workspace, which holds the digest of its settings.
fn record(workspace: &Path) -> Outcome<PathBuf> {
    let real = workspace
        .canonicalize()
        .map_err(|why| Failure::new(format!("{}: {why}", workspace.display())))?;
    let name = const_hex::encode(Hash::of_parts([real.as_os_str().as_encoded_bytes()]).0);
    Ok(state::home()?.file("trusted").join(name))
}

fn digest(settings: &str) -> String {
    Hash::of_parts([settings.as_bytes()]).to_string()
}

pub fn holds(workspace: &Path, settings: &str) -> Outcome<bool> {
    Ok(std::fs::read_to_string(record(workspace)?).is_ok_and(|it| it == digest(settings)))
}

/// With no settings, it revokes.
pub fn set(workspace: &Path, settings: Option<&str>) -> Outcome<()> {
    let digest = settings.map(digest).unwrap_or_default();
    Ok(prism_ledger::replace(&record(workspace)?, |file| file.write_all(digest.as_bytes()))?)
}
