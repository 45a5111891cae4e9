//! The synced folder. Anything in it may be missing, cut short, doubled or made up.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use prism_ledger::{At, Error, replace};

use crate::Fingerprint;

pub const ANNOUNCEMENT: &str = "device";
pub const LETTER: &str = "age";
/// Far more than any number of devices and their conflict copies.
const FILES_MAX: usize = 4096;
/// Of one file. Each may be as large as a letter.
const COPIES_MAX: usize = 8;

pub struct Folder {
    path: PathBuf,
    /// A file comes before its conflict copies, whose names are longer.
    names: Vec<String>,
}

impl Folder {
    pub fn open(synced: &Path) -> Result<Self, Error> {
        // To make it would hide that a drive is not mounted.
        synced.read_dir().at(synced)?;
        let path = synced.join("prism-handoff");
        if path.is_symlink() {
            return Err(io::Error::other("it is a link, and is not followed")).at(&path);
        }
        let entries = path.exists().then(|| path.read_dir()).transpose().at(&path)?;
        let entries = entries.into_iter().flatten().flatten().take(FILES_MAX + 1);
        let mut names =
            Vec::from_iter(entries.map(|it| it.file_name().to_string_lossy().into_owned()));
        if names.len() > FILES_MAX {
            return Err(io::Error::other(format!("it has over {FILES_MAX} files"))).at(&path);
        }
        names.sort_by_key(|name| (name.len(), name.clone()));
        Ok(Folder { path, names })
    }

    /// The devices that files are named for.
    pub fn claimed(&self) -> impl Iterator<Item = Fingerprint> {
        self.names.iter().filter_map(|name| name.get(..Fingerprint::CHARS)?.parse().ok())
    }

    /// The file and its conflict copies, since a sync tool may have put the newer one aside.
    pub fn copies(
        &self,
        device: Fingerprint,
        kind: &str,
        bytes_max: u64,
    ) -> impl Iterator<Item = Result<Vec<u8>, String>> {
        let (stem, kind) = (device.to_string(), format!(".{kind}"));
        let names = self.names.iter().filter(move |it| it.starts_with(&stem) && it.contains(&kind));
        let read =
            move |name| read(&self.path.join(name), bytes_max).map_err(|why| why.to_string());
        names.take(COPIES_MAX).map(read)
    }

    pub fn write(&self, device: Fingerprint, kind: &str, bytes: &[u8]) -> Result<(), Error> {
        replace(&self.path.join(format!("{device}.{kind}")), |file| file.write_all(bytes))
    }
}

fn read(path: &Path, bytes_max: u64) -> io::Result<Vec<u8>> {
    if !path.symlink_metadata()?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut bytes = Vec::new();
    if std::fs::File::open(path)?.take(bytes_max + 1).read_to_end(&mut bytes)? as u64 > bytes_max {
        return Err(io::Error::other(format!("it is over the limit of {} KiB", bytes_max >> 10)));
    }
    Ok(bytes)
}
