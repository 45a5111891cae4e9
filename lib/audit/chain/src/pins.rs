//! Hashes from outside the input, and what they prove about each chain's ends.

use foldhash::HashMap;
use prism_receipt::{Code, Hash, Receipt};

use crate::chain::Chain;
use crate::findings::Findings;
use crate::link::receipts_are;
use crate::{ChainProof, Completeness};

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Pins {
    /// Each must be the last receipt of a chain.
    pub heads: Vec<Hash>,
    /// Each must be in a chain, which may have grown since.
    pub contains: Vec<Hash>,
    /// Each is the receipt before a segment.
    pub after: Vec<Hash>,
}

impl Pins {
    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    fn all(&self) -> impl Iterator<Item = &Hash> {
        self.heads.iter().chain(&self.contains).chain(&self.after)
    }
}

/// Looks out for the pins as receipts go by.
pub(crate) struct Watch {
    pub pins: Pins,
    /// The chain and `seq` of the receipt that each pin names.
    seen: HashMap<Hash, Option<(usize, u64)>>,
}

/// What the pins found in one chain come to.
#[derive(Clone, Copy, Default)]
struct Held {
    ends_at_head: bool,
    head: bool,
    contains: bool,
    /// The highest `seq` that a pin names.
    through: Option<u64>,
}

impl Watch {
    pub fn new(mut pins: Pins) -> Self {
        for list in [&mut pins.heads, &mut pins.contains, &mut pins.after] {
            list.sort_unstable();
            list.dedup();
        }
        Watch { seen: pins.all().map(|pin| (*pin, None)).collect(), pins }
    }

    pub fn see(&mut self, chain: usize, receipt: &Receipt) {
        let seq = receipt.stamp.seq;
        if let Some(seen) = self.seen.get_mut(&receipt.hash) {
            *seen = Some((chain, seq));
        }
        if let Some(seen) = receipt.stamp.prev.and_then(|prev| self.seen.get_mut(&prev)) {
            seen.get_or_insert((chain, seq - 1));
        }
    }

    pub fn pins_start_of(&self, chain: &Chain) -> bool {
        chain.first().prev.is_some_and(|prev| self.pins.after.binary_search(&prev).is_ok())
    }

    /// Reports the pins that fail, and says how complete each chain is.
    pub fn conclude(&self, chains: &[Chain], findings: &mut Findings) -> Vec<ChainProof> {
        let mut held = vec![Held::default(); chains.len()];
        for &(chain, seq) in self.seen.values().flatten() {
            held[chain].through = held[chain].through.max(Some(seq));
        }
        for pin in &self.pins.heads {
            let Some((at, seq)) = self.seen[pin] else {
                findings.overall(Code::HeadMismatch.because(format!(
                    "the head {pin} is nowhere in the input: receipts were cut off the end, \
                     history was rewritten, or it is the head of another chain"
                )));
                continue;
            };
            held[at].head = true;
            let (name, last) = (&chains[at].name, chains[at].last());
            match last.seq.saturating_sub(seq) {
                _ if last.hash == *pin => held[at].ends_at_head = true,
                0 => findings.overall(Code::HeadMismatch.because(format!(
                    "the head {pin} is at seq {seq} of {name}, but is not its last receipt"
                ))),
                added => findings.overall(Code::HeadMismatch.because(format!(
                    "{} in {name} after the head {pin}: they were added since it was pinned; \
                     use --contains if the chain may have grown",
                    receipts_are(added)
                ))),
            }
        }
        for (flag, pins) in [("--contains", &self.pins.contains), ("--after", &self.pins.after)] {
            for pin in pins {
                match self.seen[pin] {
                    Some((at, _)) => held[at].contains |= flag == "--contains",
                    None => findings.overall(Code::PinMissing.because(format!(
                        "the {flag} pin {pin} is no receipt's hash or prev: receipts were cut \
                         off, history was rewritten, or it is from another chain"
                    ))),
                }
            }
        }
        let one_missing = self.seen.values().any(Option::is_none);
        let proof = |(chain, held): (&Chain, Held)| {
            // A missing pin names no chain, so it counts against those that no other pin ties.
            let tied = held.head || (held.contains && chains.len() > 1);
            let completeness = match held.through {
                _ if held.ends_at_head => Completeness::Pinned,
                _ if one_missing && !tied => Completeness::Missing,
                Some(_) => Completeness::Extends,
                None => Completeness::Unproved,
            };
            ChainProof::new(chain, completeness, held.through)
        };
        chains.iter().zip(held).map(proof).collect()
    }
}
