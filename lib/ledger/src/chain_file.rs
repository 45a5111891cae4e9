//! Appends to one chain's file, in step with other processes.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use prism_receipt::{Draft, Keyring, SecretKey};

use crate::durable::{create_folder, parent, sync_parent};
use crate::keys::random;
use crate::lock::Lock;
use crate::tail::Tail;
use crate::{Appended, At, Error, Sealer, Tip, now, read_public_keys};

pub(crate) struct ChainFile {
    path: PathBuf,
    /// How its name starts. A chain that was made again, or is outside the home, has more.
    stem: String,
    name: String,
    is_outside: bool,
    org: String,
    /// The file's length and tip after this process last wrote to it.
    known: Option<(u64, Tip)>,
}

/// The key that signs, and the file of all that may have. Another process may add to that file.
pub(crate) struct Keys {
    pub secret: SecretKey,
    pub public: PathBuf,
}

impl ChainFile {
    pub fn new(path: PathBuf, stem: String, org: String, is_outside: bool) -> Self {
        ChainFile { path, name: stem.clone(), stem, is_outside, org, known: None }
    }

    /// Appends the drafts that would verify, with one write and one sync, or appends none.
    pub fn commit(
        &mut self,
        drafts: &[Draft],
        keys: &Keys,
    ) -> Result<Vec<Result<Appended, Error>>, Error> {
        let path = &self.path.clone();
        create_folder(parent(path)).at(parent(path))?;
        let mut lock = Lock::exclusive(path).at(path)?;
        let mut open = File::options();
        let mut file =
            open.read(true).write(true).create(true).truncate(false).open(path).at(path)?;
        let tip = self.tip(&mut file, &mut lock, &keys.public)?;

        // Ids are made under the lock, so they increase even when calls finish out of order.
        let (now, random) = (now(), u128::from_le_bytes(random().at(path)?));
        let mut sealer = Sealer::new(&self.name, &keys.secret, tip);
        let (pushed, sealed) = sealer.seal(drafts, now, random);
        if let Some(tip) = sealer.tip().filter(|_| !sealed.is_empty()) {
            let lines = sealed.iter().map(|sealed| &sealed.line[..]).collect::<Vec<_>>().concat();
            self.known = Some((append(&mut file, &lines).at(path)?, tip));
            lock.acknowledge(tip.seq, tip.hash);
        }
        let mut sealed = sealed.into_iter();
        let answer = |pushed: Result<(), _>| {
            pushed.map(|()| sealed.next()).map_err(Error::Draft).transpose()
        };
        Ok(pushed.into_iter().filter_map(answer).collect())
    }

    /// Where the chain ends now, which is news only if another process has written since.
    fn tip(&mut self, file: &mut File, lock: &mut Lock, keys: &Path) -> Result<Option<Tip>, Error> {
        let path = &self.path;
        let (length, noted) = (file.metadata().at(path)?.len(), lock.acknowledged());
        let ours = self.known.map(|(_, tip)| (tip.seq, tip.hash));
        match self.known {
            Some((known, tip)) if known == length && noted == ours => return Ok(Some(tip)),
            Some(_) => {}
            None => sync_parent(path).at(path)?,
        }
        let damaged = |why| Err(Error::Damaged { path: path.clone(), why });
        let tail = Tail::read(path, file, &Keyring::new(read_public_keys(keys)?))?;
        let tip = tail.last.as_ref().map(|last| last.tip);
        if let Some(last) =
            tail.last.as_ref().filter(|l| !l.chain.starts_with(&self.stem) || l.org != self.org)
        {
            return damaged(format!("it holds the chain {} of {:?}", last.chain, last.org));
        }
        // Going on from an earlier point would sign a second receipt for a position: a fork.
        for (seq, hash) in noted.into_iter().chain(ours) {
            if tip.is_none_or(|tip| tip.seq < seq || (tip.seq == seq && tip.hash != hash)) {
                return damaged(format!("it no longer holds seq {seq}, which was acknowledged"));
            }
        }
        tail.mend(path, file)?;
        self.name = match tail.last {
            Some(last) => last.chain,
            None if self.is_outside => {
                format!("{}-{:08x}", self.stem, u32::from_le_bytes(random().at(path)?))
            }
            None => self.stem.clone(),
        };
        Ok(tip)
    }
}

/// Returns the new length. Lines that fail to be stored are taken back, so a retry repeats nothing.
fn append(file: &mut File, lines: &[u8]) -> io::Result<u64> {
    let length = file.seek(SeekFrom::End(0))?;
    let stored = file.write_all(lines).and_then(|()| file.sync_data());
    if stored.is_err() {
        // If this fails too, the next writer finds whole lines to keep or a torn one to move.
        let _ = file.set_len(length).and_then(|()| file.sync_data());
    }
    stored.map(|()| length + lines.len() as u64)
}
