//! Earlier contents of skills' folders, numbered from 1 for each name.

use std::fs;
use std::path::{Path, PathBuf};

use prism_ledger::{At, create_filled, sync_parent};
use serde::Serialize;

use crate::{Error, Name, Scope, Shelves};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Archived {
    pub name: Name,
    pub version: u32,
    pub scope: Scope,
    #[serde(serialize_with = "crate::lossy")]
    pub folder: PathBuf,
}

impl Shelves {
    /// By name, then from the oldest.
    pub fn archived(&self) -> Vec<Archived> {
        let read = |entry: fs::DirEntry| {
            let file = entry.file_name().into_string().ok()?;
            let [name, version, scope] = *Vec::from_iter(file.split('@')).as_array()?;
            let (name, version, scope) = (name.parse(), version.parse(), scope.parse());
            let folder = entry.path();
            Some(Archived { name: name.ok()?, version: version.ok()?, scope: scope.ok()?, folder })
        };
        let entries = self.attic().read_dir().into_iter().flatten().flatten();
        let mut all = Vec::from_iter(entries.filter_map(read));
        all.sort();
        all
    }

    fn attic(&self) -> PathBuf {
        self.home.file("skills-archive")
    }

    /// Copies the folder, if it is there. The caller holds the lock.
    pub(crate) fn archive(&self, scope: Scope, name: &Name) -> Result<Option<u32>, Error> {
        let folder = self.folder(scope, name)?;
        if !folder.try_exists().at(&folder)? {
            return Ok(None);
        }
        let last = self.archived().into_iter().rfind(|it| it.name == *name);
        let version = last.map_or(1, |it| it.version.saturating_add(1));
        let kept = self.attic().join(format!("{name}@{version}@{scope}"));
        create_filled(&kept, |staged| copy(&folder, staged))?;
        Ok(Some(version))
    }

    /// Puts back a version, by default the last. Gives it, and the version that it displaced.
    pub fn restore(
        &self,
        scope: Option<Scope>,
        name: &Name,
        version: Option<u32>,
    ) -> Result<(Archived, Option<u32>), Error> {
        let _lock = self.lock()?;
        let wanted = self.archived().into_iter().rfind(|it| {
            it.name == *name
                && scope.is_none_or(|scope| scope == it.scope)
                && version.is_none_or(|version| version == it.version)
        });
        let wanted = wanted.ok_or_else(|| {
            Error::Refused(format!("{name} is not released, and has no such version archived"))
        })?;
        let folder = self.writable(wanted.scope, name)?;
        // Otherwise a repeated restore would take a shared skill back in time.
        if folder.exists() && version.is_none() {
            return Err(Error::Refused(format!(
                "{name} is in place; to go back to earlier content, name a version (the last is {})",
                wanted.version
            )));
        }
        let displaced = self.archive(wanted.scope, name)?;
        if displaced.is_some() {
            fs::remove_dir_all(&folder).at(&folder)?;
        }
        create_filled(&folder, |staged| copy(&wanted.folder, staged))?;
        self.unhide(Some(wanted.scope), name)?;
        Ok((wanted, displaced))
    }
}

/// Links stay links. The copy is synced, since the original is about to go.
fn copy(from: &Path, to: &Path) -> Result<(), prism_ledger::Error> {
    for entry in walkdir::WalkDir::new(from).min_depth(1) {
        let entry = entry.map_err(std::io::Error::from).at(from)?;
        let (path, kind) = (entry.path(), entry.file_type());
        let target = to.join(path.strip_prefix(from).unwrap_or(path));
        let copied = if kind.is_dir() {
            fs::create_dir(&target)
        } else if kind.is_symlink() {
            fs::read_link(path).and_then(|link| std::os::unix::fs::symlink(link, &target))
        } else if kind.is_file() {
            fs::copy(path, &target).and_then(|_| fs::File::open(&target)?.sync_all())
        } else {
            Ok(())
        };
        copied.and_then(|()| sync_parent(&target)).at(path)?;
    }
    Ok(())
}
