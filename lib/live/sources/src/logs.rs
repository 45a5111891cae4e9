//! Follows a conversation's own logs with the readers of `prism import`, so both see the same calls.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use prism_import::{LineReader, Seen};

#[derive(Default)]
pub struct Logs<R>(BTreeMap<PathBuf, (u64, R)>);

impl<R: LineReader> Logs<R> {
    /// The calls in the whole lines that are new. What can't be read is left to an import, which
    /// reports it.
    pub fn read(&mut self, path: &Path) -> Vec<Seen> {
        let ((offset, reader), mut calls) = (self.0.entry(path.into()).or_default(), Vec::new());
        let file =
            File::open(path).and_then(|mut it| it.seek(SeekFrom::Start(*offset)).map(|_| it));
        let (Ok(mut file), mut line) = (file.map(BufReader::new), Vec::new()) else { return calls };
        while file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            *offset += line.len() as u64;
            if !line.trim_ascii().is_empty() {
                _ = reader.line(line.trim_ascii(), &mut calls);
            }
            line.clear();
        }
        calls
    }
}
