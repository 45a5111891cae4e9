//! Two copies of the same chains: whether they agree, one extends the other, or they fork.

use std::collections::BTreeMap;

use prism_receipt::{Hash, Receipt};
use serde::Serialize;

use crate::{ChainProof, Fold, Proof};

/// The start of each receipt's hash, by chain. It only says where to look for a fork.
#[derive(Default)]
pub struct Sketch(BTreeMap<String, Vec<(u64, [u8; 8])>>);

impl Fold for Sketch {
    fn add(&mut self, Receipt { stamp, hash, .. }: &Receipt) {
        let marks = self.0.entry(stamp.chain.to_string()).or_default();
        marks.push((stamp.seq, hash.0.as_chunks().0[0]));
    }

    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(chain, more)| self.0.entry(chain).or_default().extend(more));
    }
}

/// For each chain, the `seq` that settles it: where the copies first differ, or last overlap.
pub type Places = BTreeMap<String, u64>;

impl Sketch {
    pub fn places(self, mut other: Sketch) -> Places {
        let place = |(chain, mut ours): (String, Vec<_>)| {
            let mut theirs = other.0.remove(&chain)?;
            [&mut ours, &mut theirs].into_iter().for_each(|marks| marks.sort_unstable());
            let start: u64 = ours.first().max(theirs.first()).map(|(seq, _)| *seq)?;
            let [ours, theirs] =
                [&ours, &theirs].map(|it| &it[it.partition_point(|it| it.0 < start)..]);
            let differing = ours.iter().zip(theirs).find(|(a, b)| a != b);
            Some((chain, differing.or(ours.iter().zip(theirs).next_back())?.0.0))
        };
        self.0.into_iter().filter_map(place).collect()
    }
}

/// The hash and the line of the receipt at each place.
pub struct Picked<'p> {
    places: &'p Places,
    found: BTreeMap<String, (Hash, String)>,
}

impl<'p> Picked<'p> {
    pub fn new(places: &'p Places) -> Self {
        Picked { places, found: BTreeMap::new() }
    }
}

impl Fold for Picked<'_> {
    fn add(&mut self, Receipt { stamp, hash, line, .. }: &Receipt) {
        if self.places.get(&*stamp.chain) == Some(&stamp.seq) {
            self.found.insert(stamp.chain.to_string(), (*hash, line.trim().into()));
        }
    }

    fn merge(&mut self, other: Self) {
        self.found.extend(other.found);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    Agree,
    FirstExtends,
    SecondExtends,
    Fork,
    /// It is in one copy alone, or they hold segments that don't overlap.
    NoOverlap,
}

#[derive(Debug, Serialize)]
pub struct Compared {
    pub chain: String,
    pub relation: Relation,
    /// Where they fork, or the last that both have.
    pub seq: Option<u64>,
    pub last_seqs: [Option<u64>; 2],
    /// For a fork, the two receipts that claim one place.
    #[serde(skip)]
    pub lines: Option<[String; 2]>,
}

pub fn compare(copies: &[(Proof, Picked); 2]) -> Vec<Compared> {
    let mut ends = BTreeMap::<_, [Option<u64>; 2]>::new();
    for (side, (proof, _)) in copies.iter().enumerate() {
        for ChainProof { chain, last_seq, .. } in &proof.chains {
            ends.entry(chain).or_default()[side] = Some(*last_seq);
        }
    }
    let compared = |(chain, last_seqs): (&String, [Option<u64>; 2])| {
        let both = copies[0].1.found.get(chain).zip(copies[1].1.found.get(chain));
        let lines = both.filter(|(a, b)| a.0 != b.0).map(|(a, b)| [a.1.clone(), b.1.clone()]);
        let relation = match last_seqs[0].cmp(&last_seqs[1]) {
            _ if both.is_none() => Relation::NoOverlap,
            _ if lines.is_some() => Relation::Fork,
            std::cmp::Ordering::Equal => Relation::Agree,
            std::cmp::Ordering::Greater => Relation::FirstExtends,
            std::cmp::Ordering::Less => Relation::SecondExtends,
        };
        let seq = copies[0].1.places.get(chain).copied();
        Compared { chain: chain.clone(), relation, seq, last_seqs, lines }
    };
    ends.into_iter().map(compared).collect()
}
