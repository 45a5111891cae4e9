//! Gives drafts their id, position and signature.

use prism_receipt::{Code, Draft, Fault, Hash, ReceiptId, SecretKey, Stamp, Time, Unsigned};
use rayon::prelude::*;

/// Fewer lines than this are signed sooner than other threads could be woken.
const PARALLEL_LINES_MIN: usize = 32;
const OVERLAP_LINES: usize = 128;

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
        sign(std::mem::take(&mut self.unsigned), self.key)
    }

    /// Pushes each draft and signs them all. Linking is serial, so signing goes on beside it.
    pub fn seal(
        &mut self,
        drafts: &[Draft],
        now: Time,
        random: u128,
    ) -> (Vec<Result<(), Fault>>, Vec<Appended>) {
        let (mut pushed, mut sealed, key) = (Vec::new(), Vec::new(), self.key);
        for chunk in drafts.chunks(OVERLAP_LINES) {
            let linked = std::mem::take(&mut self.unsigned);
            let mut link = || pushed.extend(chunk.iter().map(|it| self.push(it, now, random)));
            match linked.is_empty() {
                true => link(),
                false => sealed.extend(rayon::join(link, || sign(linked, key)).1),
            }
        }
        sealed.extend(self.sign());
        (pushed, sealed)
    }
}

fn sign(unsigned: Vec<(Tip, Unsigned)>, key: &SecretKey) -> Vec<Appended> {
    let sign = |(Tip { seq, id, hash }, unsigned): (Tip, Unsigned)| Appended {
        seq,
        id,
        hash,
        line: unsigned.sign(key),
    };
    match unsigned.len() < PARALLEL_LINES_MIN {
        true => unsigned.into_iter().map(sign).collect(),
        false => unsigned.into_par_iter().map(sign).collect(),
    }
}
