//! The positions that a single input has had so far.

use std::collections::BTreeMap;

/// Past this many breaks, a gap is taken as seen. The chain has failed long before.
const RANGES_MAX: usize = 10_000;

/// Ranges of `seq`, from the first to the last.
pub(crate) struct Seen(BTreeMap<u64, u64>);

impl Seen {
    pub fn new(seq: u64) -> Self {
        Seen([(seq, seq)].into())
    }

    /// Returns whether it is new.
    pub fn insert(&mut self, seq: u64) -> bool {
        let full = self.0.len() >= RANGES_MAX;
        match self.0.range_mut(..=seq).next_back() {
            Some((_, last)) if seq <= *last => return false,
            Some((_, last)) if seq == *last + 1 || full => *last = seq,
            _ => {
                let last =
                    if full { self.0.pop_first().map_or(seq, |(_, last)| last) } else { seq };
                self.0.insert(seq, last);
            }
        }
        true
    }
}
