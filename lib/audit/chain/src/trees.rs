//! Builds each chain's Merkle tree in the pass, for checkpoints and proofs.

use std::collections::{BTreeMap, BTreeSet};

use prism_receipt::{Hash, Receipt, ReceiptId};
use serde_json::value::RawValue;

use crate::excerpt::{Earlier, Included, Part, Path};
use crate::merkle::{self, Tree};
use crate::{ChainProof, Checkpoint, Fold};

/// What proofs will be asked for.
#[derive(Default)]
pub struct Wanted {
    pub ids: BTreeSet<ReceiptId>,
    pub checkpoints: Vec<Checkpoint>,
}

pub struct Trees<'w> {
    wanted: &'w Wanted,
    chains: BTreeMap<String, Grown>,
}

#[derive(Default)]
struct Grown {
    tree: Tree,
    /// The highest leaf so far. It stays out of the tree, since the head needs a path.
    last: Option<(u64, Hash, bool)>,
    /// The wanted receipts, by `seq`.
    found: BTreeMap<u64, (ReceiptId, String)>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProveError {
    #[error("{0} does not start at its first receipt, and a Merkle root needs them all")]
    Partial(String),
    #[error("{0} is later than the checkpoint")]
    Later(ReceiptId),
    #[error("the --since checkpoint of {chain}, at size {size}, is the later one")]
    NotEarlier { chain: String, size: u64 },
}

impl<'w> Trees<'w> {
    pub fn new(wanted: &'w Wanted) -> Self {
        Trees { wanted, chains: BTreeMap::new() }
    }

    /// Call it once the pass is over, before anything else.
    pub fn finish(mut self) -> Self {
        for Grown { tree, last, .. } in self.chains.values_mut() {
            last.take().into_iter().for_each(|(seq, leaf, _)| tree.add(seq, leaf, true));
        }
        self
    }

    pub fn sign(
        &self,
        chain: &ChainProof,
        key: &prism_receipt::SecretKey,
    ) -> Result<Checkpoint, ProveError> {
        let size = chain.last_seq + 1;
        let root = self.chains.get(&chain.chain).and_then(|it| it.tree.root(size));
        let root = root.ok_or_else(|| ProveError::Partial(chain.chain.clone()))?;
        Ok(Checkpoint::sign(&chain.chain, size, root, chain.head, key))
    }

    /// The wanted receipts that were in no chain.
    pub fn absent(&self) -> BTreeSet<ReceiptId> {
        let found = self.chains.values().flat_map(|it| it.found.values()).map(|(id, _)| *id);
        &self.wanted.ids - &found.collect()
    }

    pub fn has_wanted(&self, chain: &str) -> bool {
        self.chains.get(chain).is_some_and(|it| !it.found.is_empty())
    }

    /// Ties a chain's wanted receipts, and its checkpoints among `earlier`, to `checkpoint`.
    pub fn prove(
        &self,
        checkpoint: Checkpoint,
        earlier: &[Checkpoint],
    ) -> Result<Part, ProveError> {
        let (chain, size) = (&checkpoint.chain, checkpoint.size);
        let is_whole = |it: &&Grown| it.tree.root(size) == Some(checkpoint.root);
        let grown = self.chains.get(chain).filter(is_whole);
        let Grown { tree, found, .. } = grown.ok_or_else(|| ProveError::Partial(chain.clone()))?;
        let include = |(seq, (id, line)): (&u64, &(ReceiptId, String))| {
            let path = tree.inclusion(*seq, size).map(Path);
            let receipt = RawValue::from_string(line.clone()).ok();
            let included = receipt.zip(path).map(|(receipt, path)| Included { receipt, path });
            included.ok_or(ProveError::Later(*id))
        };
        let head_path = |size: u64| tree.inclusion(size - 1, size).map(Path);
        let extend = |old: &Checkpoint| {
            let path = tree.consistency(old.size, size);
            let path = path.filter(|_| tree.root(old.size) == Some(old.root));
            path.map(Path)
                .zip(head_path(old.size))
                .map(|(path, head_path)| Earlier { checkpoint: old.clone(), head_path, path })
                .ok_or_else(|| ProveError::NotEarlier { chain: chain.clone(), size: old.size })
        };
        let receipts = found.iter().map(include).collect::<Result<_, _>>()?;
        let own = earlier.iter().filter(|old| old.chain == *chain);
        let head_path = head_path(size).ok_or_else(|| ProveError::Partial(chain.clone()))?;
        Ok(Part {
            head_path,
            earlier: own.map(extend).collect::<Result<_, _>>()?,
            receipts,
            checkpoint,
        })
    }
}

impl Grown {
    fn add(&mut self, leaf: (u64, Hash, bool)) {
        let last = self.last.replace(self.last.map_or(leaf, |last| last.max(leaf)));
        if let Some((seq, leaf, wanted)) = last.map(|last| last.min(leaf)) {
            self.tree.add(seq, leaf, wanted);
        }
    }
}

impl Fold for Trees<'_> {
    fn add(&mut self, Receipt { stamp, hash, line, .. }: &Receipt) {
        let grown = match self.chains.get_mut(&*stamp.chain) {
            Some(grown) => grown,
            None => self.chains.entry(stamp.chain.to_string()).or_default(),
        };
        let is_chosen = self.wanted.ids.contains(&stamp.id);
        let is_last = self.wanted.checkpoints.iter().any(|it| it.size == stamp.seq + 1);
        grown.add((stamp.seq, merkle::leaf(&hash.0), is_chosen || is_last));
        grown.found.extend(is_chosen.then(|| (stamp.seq, (stamp.id, line.trim().to_owned()))));
    }

    fn merge(&mut self, other: Self) {
        for (chain, theirs) in other.chains {
            let ours = self.chains.entry(chain).or_default();
            ours.tree.merge(theirs.tree);
            theirs.last.into_iter().for_each(|leaf| ours.add(leaf));
            ours.found.extend(theirs.found);
        }
    }
}
