//! The folder that the file tools can't leave.
//!
//! A path is first resolved to a [`Place`], which holds no links. That is then opened a name at a
//! time from the root's handle, following none. A link swapped in between fails the opening.

mod handles;
mod place;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
pub use handles::{Kind, entries, file_in, folder_in};
pub use place::Place;

/// A file that is changed is held in memory, before and after, and kept for a rewind.
pub const FILE_BYTES_MAX: usize = 16 << 20;

/// A path is from the root, or absolute. An error names it.
#[derive(Clone, Debug)]
pub struct Workspace {
    root: PathBuf,
    handle: Arc<Dir>,
}

impl Workspace {
    pub fn open(root: impl AsRef<Path>) -> io::Result<Self> {
        let open = || {
            let root = root.as_ref().canonicalize()?;
            let handle = Dir::open_ambient_dir(&root, cap_std::ambient_authority())?.into();
            Ok(Workspace { root, handle })
        };
        open().map_err(at(root.as_ref().display()))
    }

    /// Absolute, and without links.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// From the root, with no `.` or `..`. The root is `.`.
    pub fn relative(&self, path: impl AsRef<Path>) -> io::Result<String> {
        Ok(self.place(path.as_ref())?.named)
    }

    /// As a permission decision takes it: from the root, and then with every link followed.
    pub fn names(&self, path: impl AsRef<Path>) -> io::Result<Vec<String>> {
        let Place { named, real } = self.place(path.as_ref())?;
        Ok(if named == real { vec![named] } else { vec![named, real] })
    }

    /// Absent if there is no such file.
    pub fn read(&self, path: impl AsRef<Path>) -> io::Result<Option<Vec<u8>>> {
        self.bytes(&self.place(path.as_ref())?)
    }

    /// Whole or not at all. Makes the folders above it, and keeps a file's mode.
    pub fn write(&self, path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
        self.replace(&self.place(path.as_ref())?, bytes)
    }

    /// Removes the file that `write` would write, if there is one.
    pub fn remove(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let place = self.place(path.as_ref())?;
        let (above, name) = place.split();
        let removed = self.descend(above, false).and_then(|folder| folder.remove_file(name));
        found(removed).map(drop).map_err(at(&place))
    }

    pub(crate) fn place(&self, path: &Path) -> io::Result<Place> {
        Place::of(&self.root, path).map_err(at(crate::text::one_line(&path.to_string_lossy())))
    }

    pub(crate) fn handle(&self) -> Arc<Dir> {
        self.handle.clone()
    }

    pub(crate) fn folder(&self, place: &Place) -> io::Result<Arc<Dir>> {
        self.descend(&place.real, false).map_err(at(place))
    }

    pub(crate) fn file(&self, place: &Place) -> io::Result<File> {
        let (above, name) = place.split();
        self.descend(above, false).and_then(|it| file_in(&it, name.as_ref())).map_err(at(place))
    }

    pub(crate) fn bytes(&self, place: &Place) -> io::Result<Option<Vec<u8>>> {
        found(self.file(place))?.map(|file| whole(file).map_err(at(place))).transpose()
    }

    pub(crate) fn replace(&self, place: &Place, bytes: &[u8]) -> io::Result<()> {
        let replace = || {
            let (above, name) = place.split();
            let folder = self.descend(above, true)?;
            let mut staged = cap_tempfile::TempFile::new(&folder)?;
            if let Some(old) = found(file_in(&folder, name.as_ref()))? {
                let old = old.metadata()?;
                // A rename would replace it all the same.
                if old.permissions().readonly() {
                    return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
                }
                // Only root can give a file away. Anyone else becomes its owner, as with an editor.
                _ = fchown(staged.as_file(), None, Some(old.gid()));
                _ = fchown(staged.as_file(), Some(old.uid()), None);
                let mode = cap_std::fs::Permissions::from_std(old.permissions());
                staged.as_file().set_permissions(mode)?;
            }
            staged.write_all(bytes)?;
            staged.as_file().sync_all()?;
            staged.replace(name)
        };
        replace().map_err(at(place))
    }

    fn descend(&self, path: &str, create: bool) -> io::Result<Arc<Dir>> {
        path.split('/').filter(|name| *name != ".").try_fold(self.handle(), |folder, name| {
            if create && !folder.exists(name) {
                folder.create_dir_all(name)?;
            }
            folder_in(&folder, name.as_ref()).map(Arc::new)
        })
    }
}

pub fn whole(file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    within_limit(file.take(FILE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes)?)?;
    Ok(bytes)
}

pub fn within_limit(bytes: usize) -> io::Result<()> {
    if bytes > FILE_BYTES_MAX {
        let limit = format!("over the limit of {} MiB for a whole file", FILE_BYTES_MAX >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, limit));
    }
    Ok(())
}

pub fn at(path: impl std::fmt::Display) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{path}: {error}"))
}

fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
