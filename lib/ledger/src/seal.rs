//! Gives drafts their id, position and signature.

use prism_receipt::{Code, Draft, Fault, Hash, ReceiptId, SecretKey, Stamp, Time, Unsigned};
use rayon::prelude::*;

/// Fewer lines than this are signed sooner than other threads could be woken.
const PARALLEL_LINES_MIN: usize = 32;

/// The last receipt of a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tip {
    pub seq: u64,
    pub id: ReceiptId,
    pub hash: Hash,
}

/// A receipt that has its place in a chain.
#[derive(Clone, Debug)]
pub struct Appended {
    pub seq: u64,
    pub id: ReceiptId,
    pub hash: Hash,
    /// The exact line, ending in LF.
    pub line: Vec<u8>,
}

/// Extends a chain in memory.
pub struct Sealer<'a> {
    chain: &'a str,
    key: &'a SecretKey,
    tip: Option<Tip>,
    unsigned: Vec<(Tip, Unsigned)>,
}

impl<'a> Sealer<'a> {
    pub fn new(chain: &'a str, key: &'a SecretKey, tip: Option<Tip>) -> Self {
        Sealer { chain, key, tip, unsigned: Vec::new() }
    }

    pub fn tip(&self) -> Option<Tip> {
        self.tip
    }

    /// Puts `draft` next in the chain, with an id made of `now` and `random`. A draft that would
    /// not verify is refused, and takes no position.
    pub fn push(&mut self, draft: &Draft, now: Time, random: u128) -> Result<(), Fault> {
        let id = ReceiptId::next(self.tip.map(|tip| tip.id), now, random);
        let stamp = Stamp {
            id: id.map_err(|why| Code::OutOfOrder.because(why.to_string()))?,
            chain: self.chain.into(),
            seq: self.tip.map_or(0, |tip| tip.seq + 1),
            prev: self.tip.map(|tip| tip.hash),
            key: self.key.public().fingerprint().into(),
        };
        let unsigned = Unsigned::new(&stamp, draft)?;
        let tip = Tip { seq: stamp.seq, id: stamp.id, hash: unsigned.hash() };
        self.tip = Some(tip);
        self.unsigned.push((tip, unsigned));
        Ok(())
    }

    /// Signs what was pushed since the last call, and returns it in order.
    pub fn sign(&mut self) -> Vec<Appended> {
        let sign = |(Tip { seq, id, hash }, unsigned): (Tip, Unsigned)| Appended {
            seq,
            id,
            hash,
            line: unsigned.sign(self.key),
        };
        match self.unsigned.len() < PARALLEL_LINES_MIN {
            true => self.unsigned.drain(..).map(sign).collect(),
            false => self.unsigned.par_drain(..).map(sign).collect(),
        }
    }
}
