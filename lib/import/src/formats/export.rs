//! What the readers of proxies' and gateways' exports share.

pub mod counts;
pub mod delimited;
pub mod names;
pub mod objects;
pub mod row;

use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use crate::Found;

/// One record, which may hold a prompt with its images.
const RECORD_BYTES_MAX: usize = 32 << 20;
/// The start of a file, where its header is looked for.
const HEAD_BYTES_MAX: usize = 1 << 20;

pub const NOT_JSON: &str = "it is not whole JSON, or a member has the wrong type";

/// An open export.
pub struct File {
    /// Its start, which shows what sort of file it is.
    head: Vec<u8>,
    rest: Box<dyn Read>,
}

/// An error that came after some of the head was read. It is met again in its place.
struct Failed(Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

impl File {
    pub fn open(path: &Path) -> Result<File, String> {
        let unreadable = |why| format!("it can't be read: {why}");
        let (mut file, mut head) = (prism_ledger::open(path).map_err(unreadable)?, Vec::new());
        match file.by_ref().take(HEAD_BYTES_MAX as u64).read_to_end(&mut head) {
            Ok(_) => Ok(File { head, rest: file }),
            Err(why) if head.is_empty() => Err(unreadable(why)),
            Err(why) => Ok(File { head, rest: Box::new(Failed(Some(why))) }),
        }
    }

    /// Any of the first lines will do, since a log may start in the middle of a record.
    pub fn is_json(&self) -> bool {
        let lines = self.head.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_start);
        let mut lines = lines.filter(|line| !line.is_empty()).take(3).peekable();
        lines.peek().is_none() || lines.any(|line| matches!(line, [b'{' | b'[', ..]))
    }

    fn whole(self) -> BufReader<impl Read> {
        BufReader::new(Cursor::new(self.head).chain(self.rest))
    }
}

/// A file with records, none of them of this format, is the wrong file and not a damaged one.
pub fn finish(mut found: Found, recognised: bool, format: &str) -> Result<Found, String> {
    found.skipped.sort_by_key(|(line, _)| *line);
    match found.skipped.first() {
        Some((line, why)) if !recognised => Err(format!("it is not {format} (line {line}: {why})")),
        _ => Ok(found),
    }
}
