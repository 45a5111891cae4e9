//! Opens one name in a folder that is already open, and never follows a link.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind};

use cap_std::fs::{Dir, FileType};
use rustix::fs::{Mode, OFlags, openat};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    Special,
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        match kind {
            _ if kind.is_file() => Kind::File,
            _ if kind.is_dir() => Kind::Folder,
            _ if kind.is_symlink() => Kind::Link,
            _ => Kind::Special,
        }
    }
}

fn open(folder: &Dir, name: &OsStr, flags: OFlags) -> io::Result<File> {
    // Without NONBLOCK, opening a FIFO waits for its writer.
    let always = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(openat(folder, name, flags | always, Mode::empty())?.into())
}

pub fn folder_in(folder: &Dir, name: &OsStr) -> io::Result<Dir> {
    open(folder, name, OFlags::DIRECTORY).map(Dir::from_std_file)
}

pub fn file_in(folder: &Dir, name: &OsStr) -> io::Result<File> {
    let file = open(folder, name, OFlags::RDONLY)?;
    match file.metadata()? {
        it if it.is_file() => Ok(file),
        it if it.is_dir() => Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder")),
        _ => Err(io::Error::new(ErrorKind::InvalidInput, "it is a pipe or a device, not a file")),
    }
}

/// In order of name.
pub fn entries(folder: &Dir) -> io::Result<Vec<(OsString, Kind)>> {
    let mut entries = Vec::new();
    for entry in folder.entries()? {
        let entry = entry?;
        let kind = match entry.file_type()?.into() {
            // Some file systems list no kinds.
            Kind::Special => entry.metadata().map_or(Kind::Special, |it| it.file_type().into()),
            kind => kind,
        };
        entries.push((entry.file_name(), kind));
    }
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}
