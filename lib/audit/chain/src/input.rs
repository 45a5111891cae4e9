//! Cuts inputs into chunks of whole lines, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use prism_receipt::LINE_BYTES_MAX;

/// A chunk is enough signatures to share one inversion, and small enough to stay in the cache.
const CHUNK_LINES_MAX: u64 = 512;
const CHUNK_BYTES_MAX: usize = 512 << 10;
/// An input is given up after this many bytes, or lines, in a row that hold no new receipt. It
/// ends an endless line or a compression bomb in a moment, and no damaged chain comes near it.
pub(crate) const BARREN_BYTES_MAX: u64 = 256 << 20;
pub(crate) const BARREN_LINES_MAX: u64 = 100_000;

type Reader<'a> = Box<dyn Read + Send + 'a>;

/// UTF-8 JSON Lines under a name. It is opened in its turn, so there may be any number.
pub struct Input<'a> {
    pub name: String,
    pub open: Box<dyn FnOnce() -> io::Result<Reader<'a>> + Send + 'a>,
}

impl<'a> Input<'a> {
    pub fn from_reader(name: impl Into<String>, reader: impl Read + Send + 'a) -> Self {
        Input { name: name.into(), open: Box::new(|| Ok(Box::new(reader))) }
    }
}

/// Consecutive lines of one input.
#[derive(Default)]
pub(crate) struct Chunk {
    pub input: usize,
    bytes: Vec<u8>,
    /// The number and extent of each line that isn't blank.
    lines: Vec<(u64, Range<usize>)>,
    /// The number of the last line read, and the bytes read for this chunk, kept or not.
    pub last_line: u64,
    pub bytes_read: u64,
    pub end: Option<End>,
}

pub(crate) enum End {
    Whole,
    /// The last line has no line end.
    Unterminated,
    /// The last line went on past [`BARREN_BYTES_MAX`].
    Endless,
    Failed(io::Error),
}

impl Chunk {
    pub fn lines(&self) -> impl ExactSizeIterator<Item = (u64, &[u8])> {
        self.lines.iter().map(|(number, extent)| (*number, &self.bytes[extent.clone()]))
    }
}

pub(crate) struct Chunker<'a> {
    waiting: std::iter::Enumerate<std::vec::IntoIter<Input<'a>>>,
    open: Option<Open<'a>>,
}

struct Open<'a> {
    input: usize,
    reader: BufReader<Reader<'a>>,
    line: u64,
}

impl<'a> Chunker<'a> {
    pub fn new(inputs: Vec<Input<'a>>) -> Self {
        Chunker { waiting: inputs.into_iter().enumerate(), open: None }
    }

    /// Fills `chunk` from the first input that isn't finished or below `wanted`.
    pub fn fill(&mut self, chunk: &mut Chunk, wanted: usize) -> bool {
        chunk.bytes.clear();
        chunk.lines.clear();
        (chunk.last_line, chunk.bytes_read) = (0, 0);
        let open = match self.open.take().filter(|open| open.input >= wanted) {
            Some(open) => Ok(open),
            None => {
                let Some((input, next)) = self.waiting.find(|(input, _)| *input >= wanted) else {
                    return false;
                };
                chunk.input = input;
                let buffered = |reader| BufReader::with_capacity(128 << 10, reader);
                (next.open)().map(|reader| Open { input, reader: buffered(reader), line: 0 })
            }
        };
        let read = open.and_then(|mut open| {
            let end = open.read(chunk)?;
            self.open = end.is_none().then_some(open);
            Ok(end)
        });
        chunk.end = read.unwrap_or_else(|error| Some(End::Failed(error)));
        true
    }
}

impl Open<'_> {
    fn read(&mut self, chunk: &mut Chunk) -> io::Result<Option<End>> {
        chunk.input = self.input;
        for _ in 0..CHUNK_LINES_MAX {
            let start = chunk.bytes.len();
            let end = self.read_line(chunk)?;
            self.line += 1;
            chunk.last_line = self.line;
            let line = &chunk.bytes[start..];
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            if line.len() > LINE_BYTES_MAX || !line.iter().all(|byte| b" \t\r".contains(byte)) {
                chunk.lines.push((self.line, start..start + line.len()));
            } else if let Some(End::Unterminated) = end {
                return Ok(Some(End::Whole));
            }
            if end.is_some() || chunk.bytes.len() >= CHUNK_BYTES_MAX {
                return Ok(end);
            }
        }
        Ok(None)
    }

    /// Appends a line without its LF; of one that is too long, only enough to show that it is.
    fn read_line(&mut self, chunk: &mut Chunk) -> io::Result<Option<End>> {
        let (mut room, give_up) = (LINE_BYTES_MAX + 2, chunk.bytes_read + BARREN_BYTES_MAX);
        while chunk.bytes_read < give_up {
            let buffer = match self.reader.fill_buf() {
                Ok([]) => return Ok(Some(End::Unterminated)),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                other => other?,
            };
            let line_end = memchr::memchr(b'\n', buffer);
            let kept = line_end.unwrap_or(buffer.len()).min(room);
            chunk.bytes.extend_from_slice(&buffer[..kept]);
            room -= kept;
            let used = line_end.map_or(buffer.len(), |at| at + 1);
            self.reader.consume(used);
            chunk.bytes_read += used as u64;
            if line_end.is_some() {
                return Ok(None);
            }
        }
        Ok(Some(End::Endless))
    }
}
