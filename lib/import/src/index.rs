//! A cache of which calls the chains hold, and of how far each log has been read.
//!
//! It is believed only while every chain that it saw still starts as it did. Otherwise it is made
//! again from the chains, and every log is read again.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use foldhash::HashSet;
use prism_chain::{Fold, Input, Options, verify};
use prism_ledger::{Source, replace};
use prism_receipt::{Code, Hash, Receipt};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::scan::Progress;

/// An index from another version is made again, since its readers may have read otherwise.
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// How much before a place in a file is hashed, to tell that the file has only grown since.
const MARK_BYTES: u64 = 1024;

/// What tells a call from all others.
pub(crate) type CallKey = [u8; 16];

pub(crate) fn call_key(provider: &str, upstream: &str, part: u64) -> CallKey {
    let (length, part) = ((provider.len() as u64).to_le_bytes(), part.to_le_bytes());
    Hash::of_parts([&length[..], &part, provider.as_bytes(), upstream.as_bytes()]).0.as_chunks().0
        [0]
}

/// A place in a file, with a hash of the bytes at its start and just before the place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub offset: u64,
    hash: Hash,
}

impl Mark {
    pub fn at(path: &Path, offset: u64) -> io::Result<Self> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        for start in [0, offset.saturating_sub(MARK_BYTES)] {
            file.seek(SeekFrom::Start(start))?;
            (&file).take(offset.min(MARK_BYTES)).read_to_end(&mut bytes)?;
        }
        Ok(Mark { offset, hash: Hash::of(&bytes) })
    }

    pub fn holds(&self, path: &Path) -> bool {
        Mark::at(path, self.offset).is_ok_and(|now| now == *self)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Index {
    version: String,
    chains: BTreeMap<String, Mark>,
    pub logs: BTreeMap<String, Progress>,
    /// Of `calls`, which follow the JSON in the file.
    digest: Option<Hash>,
    #[serde(skip)]
    calls: Vec<CallKey>,
    #[serde(skip)]
    pub changed: bool,
}

impl Index {
    /// The index at `path`, brought up to date with `chains`.
    pub fn open(path: &Path, chains: &[Source]) -> Result<Self, Error> {
        let is_sound = |index: &Index| {
            let is_there = |name: &String| chains.iter().any(|chain| chain.name() == *name);
            index.chains.iter().all(|(name, mark)| is_there(name) && mark.holds(Path::new(name)))
        };
        let mut index = Index::load(path).filter(is_sound).unwrap_or_default();
        for chain in chains {
            index.catch_up(chain)?;
        }
        Ok(index)
    }

    fn load(path: &Path) -> Option<Self> {
        let bytes = std::fs::read(path).ok()?;
        let (json, calls) = bytes.split_at(memchr::memchr(b'\n', &bytes)? + 1);
        let index: Index = serde_json::from_slice(json).ok()?;
        let is_whole = index.version == VERSION && index.digest == Some(Hash::of(calls));
        is_whole.then(|| Index { calls: calls.as_chunks().0.to_vec(), ..index })
    }

    fn catch_up(&mut self, chain: &Source) -> Result<(), Error> {
        let from = self.chains.get(&chain.name()).map_or(0, |mark| mark.offset);
        if Some(from) == chain.bytes {
            return Ok(());
        }
        let unreadable = |cause| prism_chain::Error::Read { name: chain.name(), cause };
        let (to, text) = prism_ledger::open_from(&chain.path, from).map_err(unreadable)?;
        let options = Options { threads: rayon::current_num_threads(), ..Options::default() };
        let (proof, Keys(calls)) =
            verify(vec![Input::from_reader(chain.name(), text)], options, || Keys(Vec::new()))?
                .into_parts();
        let is_harmless =
            |code| matches!(code, Code::NotFromGenesis | Code::Empty | Code::TornTail);
        if let Some(finding) = proof.findings.iter().find(|finding| !is_harmless(finding.code)) {
            return Err(Error::Damaged {
                file: chain.name(),
                why: format!("{}: {}", finding.code, finding.message),
            });
        }
        self.calls.extend(calls);
        // A torn tail will be moved aside, so there is no place after it to go on from.
        let to = if proof.finding_counts.contains_key(&Code::TornTail) { from } else { to };
        self.chains.insert(chain.name(), Mark::at(&chain.path, to).map_err(unreadable)?);
        self.changed = true;
        Ok(())
    }

    pub fn known(&self) -> HashSet<CallKey> {
        self.calls.iter().copied().collect()
    }

    /// Notes `bytes` of receipts that were just appended. If others wrote too, the next run reads all.
    pub fn appended(&mut self, chain: &Path, bytes: u64, calls: Vec<CallKey>) {
        let name = chain.display().to_string();
        let end = self.chains.get(&name).map_or(0, |mark| mark.offset) + bytes;
        // Even a mark short of the end shows if the chain is later replaced.
        let end =
            if chain.metadata().is_ok_and(|now| now.len() == end) { end } else { end - bytes };
        if let Ok(mark) = Mark::at(chain, end) {
            self.chains.insert(name, mark);
        }
        self.calls.extend(calls);
        self.changed = true;
    }

    pub fn save(mut self, path: &Path) -> Result<(), Error> {
        if self.changed {
            (self.version, self.digest) =
                (VERSION.into(), Some(Hash::of(self.calls.as_flattened())));
            replace(path, |file| {
                file.write_all(
                    &[&serde_json::to_vec(&self)?, &b"\n"[..], self.calls.as_flattened()].concat(),
                )
            })?;
        }
        Ok(())
    }
}

struct Keys(Vec<CallKey>);

impl Fold for Keys {
    fn add(&mut self, Receipt { draft, .. }: &Receipt) {
        let call = draft.call().filter(|_| !draft.synthetic);
        self.0.extend(call.and_then(|it| {
            Some(call_key(it.provider.as_ref()?, it.upstream.as_ref()?, it.part.unwrap_or(0)))
        }));
    }

    fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}
