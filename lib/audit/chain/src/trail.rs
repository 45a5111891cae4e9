//! The hashes read so far, kept outside memory, so that a later input can be compared with them.

use std::io::{self, Read, Seek, SeekFrom, Write};

use prism_receipt::Hash;

const PAGE_HASHES: usize = 64;

/// Somewhere empty to write to and read back from, such as a temporary file.
pub trait Scratch: Read + Write + Seek + Send {}
impl<T: Read + Write + Seek + Send> Scratch for T {}

pub(crate) struct Trail<'a> {
    scratch: Box<dyn Scratch + 'a>,
    /// The page last read, and its offset.
    cached: (Option<u64>, [[u8; 32]; PAGE_HASHES]),
}

/// One list of hashes: the offsets of its full pages, then the rest.
#[derive(Default)]
pub(crate) struct Hashes {
    pages: Vec<u64>,
    rest: Vec<[u8; 32]>,
}

impl<'a> Trail<'a> {
    pub fn new(scratch: Box<dyn Scratch + 'a>) -> Self {
        Trail { scratch, cached: (None, [[0; 32]; PAGE_HASHES]) }
    }

    pub fn push(&mut self, hashes: &mut Hashes, hash: Hash) -> io::Result<()> {
        hashes.rest.push(hash.0);
        if hashes.rest.len() == PAGE_HASHES {
            hashes.pages.push(self.scratch.seek(SeekFrom::End(0))?);
            self.scratch.write_all(hashes.rest.as_flattened())?;
            hashes.rest.clear();
        }
        Ok(())
    }

    pub fn get(&mut self, hashes: &Hashes, index: u64) -> io::Result<Hash> {
        let (page, within) = (index as usize / PAGE_HASHES, index as usize % PAGE_HASHES);
        let Some(&offset) = hashes.pages.get(page) else { return Ok(Hash(hashes.rest[within])) };
        if self.cached.0 != Some(offset) {
            self.scratch.seek(SeekFrom::Start(offset))?;
            self.scratch.read_exact(self.cached.1.as_flattened_mut())?;
            self.cached.0 = Some(offset);
        }
        Ok(Hash(self.cached.1[within]))
    }
}
