//! A file for each session, with a line for each entry. Its writer holds a lock on it.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind::NotFound, Read, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use prism_receipt::Time;

use super::{Listed, Log, Store, parse};
use crate::{Entry, Error};

/// A first entry has only a short title and a path.
const FIRST_LINE_BYTES_MAX: u64 = 64 << 10;

pub struct Jsonl {
    folder: PathBuf,
}

struct Writer {
    file: File,
    path: PathBuf,
    /// Where the last whole entry ends.
    length: u64,
    /// The file has more than that, or lacks its last line's end.
    mend: Option<&'static [u8]>,
}

impl Jsonl {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Jsonl { folder: folder.into() }
    }

    pub fn path(&self, session: &str) -> Result<PathBuf, Error> {
        let is_plain = session.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
        is_plain
            .then(|| self.folder.join(format!("{session}.jsonl")))
            .ok_or_else(|| Error::NoSession(session.into()))
    }
}

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |why| match why.kind() {
        NotFound => Error::NoSession(path.file_stem().unwrap_or_default().display().to_string()),
        _ => Error::Store(format!("{}: {why}", path.display())),
    }
}

/// The entries, and where the last of them ends. A line that a kill cut short was never acknowledged.
fn entries(bytes: &[u8], path: &Path) -> Result<(Vec<Entry>, usize), Error> {
    let (mut entries, mut end) = (Vec::new(), 0);
    for (number, line) in (1..).zip(bytes.split_inclusive(|byte| *byte == b'\n')) {
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        match (!text.is_empty()).then(|| parse(text, entries.len())).transpose() {
            Ok(entry) => entries.extend(entry),
            Err(_) if !line.ends_with(b"\n") && !entries.is_empty() => break,
            Err(why) => return Err(Error::Store(format!("{}:{number}: {why}", path.display()))),
        }
        end += line.len();
    }
    Ok((entries, end))
}

impl Store for Jsonl {
    fn open(&self, session: &str, is_new: bool) -> Result<(Vec<Entry>, Box<dyn Log>), Error> {
        let path = self.path(session)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let made = if is_new { fs::create_dir_all(&self.folder) } else { Ok(()) };
        let mut file = made
            .and_then(|()| options.read(true).append(true).create_new(is_new).open(&path))
            .map_err(at(&path))?;
        file.try_lock().map_err(|why| match why {
            TryLockError::WouldBlock => Error::InUse(session.into()),
            TryLockError::Error(why) => at(&path)(why),
        })?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(at(&path))?;
        let (entries, end) = entries(&bytes, &path)?;
        let lacks_end = bytes[..end].last().is_some_and(|byte| *byte != b'\n');
        let mend =
            (lacks_end || end < bytes.len()).then_some(if lacks_end { &b"\n"[..] } else { b"" });
        Ok((entries, Box::new(Writer { file, path, length: end as u64, mend })))
    }

    fn read(&self, session: &str) -> Result<Vec<Entry>, Error> {
        let path = &self.path(session)?;
        Ok(entries(&fs::read(path).map_err(at(path))?, path)?.0)
    }

    fn list(&self) -> Result<Vec<Listed>, Error> {
        let listed = |path: PathBuf| {
            let id = path.file_name()?.to_str()?.strip_suffix(".jsonl")?.into();
            let (file, mut line) = (File::open(&path).ok()?, Vec::new());
            let updated = file.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
            BufReader::new(file.take(FIRST_LINE_BYTES_MAX)).read_until(b'\n', &mut line).ok()?;
            Listed::new(
                id,
                entries(&line, &path).ok()?.0.first()?,
                Time::from_unix_ms(updated.as_millis() as i64)?,
            )
        };
        match fs::read_dir(&self.folder) {
            Err(why) if why.kind() == NotFound => Ok(Vec::new()),
            files => Ok(files
                .map_err(at(&self.folder))?
                .filter_map(|it| listed(it.ok()?.path()))
                .collect()),
        }
    }
}

impl Log for Writer {
    fn append(&mut self, entry: &Entry) -> Result<(), Error> {
        let mut append = || {
            let mut line = Vec::from(self.mend.unwrap_or_default());
            serde_json::to_writer(&mut line, entry)?;
            line.push(b'\n');
            if self.mend.is_some() {
                self.file.set_len(self.length)?;
            }
            // A write that fails may leave part of its line.
            self.mend.get_or_insert_default();
            self.file.write_all(&line)?;
            (self.length, self.mend) = (self.length + line.len() as u64, None);
            Ok(())
        };
        append().map_err(at(&self.path))
    }

    fn sync(&mut self) -> Result<(), Error> {
        self.file
            .sync_data()
            .and_then(|()| prism_ledger::sync_parent(&self.path))
            .map_err(at(&self.path))
    }
}
