//! All that one verdict rests on, as it is stored. The receipt holds the digest of these bytes.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};

use prism_ledger::{At, Home};
use prism_receipt::{Cited, Hash};
use serde::{Deserialize, Serialize};

use crate::citations::Source;
use crate::producer::Lineage;
use crate::{Problem, Request};

/// It names the layout and the rules: a change to how a verdict is derived needs a new one.
pub(crate) const VERSION: u32 = 1;
/// The name of the record's digest in a receipt.
pub(crate) const DIGEST: &str = "record";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub v: u32,
    /// It keeps the receipt's digests from confirming a guess at the artifact.
    pub salt: String,
    /// Empty if it could not be prepared.
    pub request: Request,
    pub caller: Option<Lineage>,
    /// Why no model was asked.
    pub stopped: Option<Problem>,
    pub mock: bool,
    /// One for each citation.
    pub sources: Vec<Source>,
    pub exchanges: Vec<Exchange>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Exchange {
    pub lens: String,
    pub asked: String,
    /// As the call's receipt has it.
    pub model: String,
    pub family: Option<String>,
    pub receipts: Vec<Cited>,
    pub synthetic: bool,
    pub latency_ms: u64,
    pub text: String,
    pub fault: Option<Problem>,
}

/// It is named for its digest, in a folder named for its org's, so no text from outside is a path.
pub(crate) fn path(home: &Home, org: &str, digest: Hash) -> PathBuf {
    let hex = |hash: Hash| hash.to_string().replace("sha256:", "");
    home.file("verdicts").join(hex(Hash::of(org.as_bytes()))).join(hex(digest) + ".json")
}

pub(crate) fn keep(path: &Path, bytes: &[u8]) -> Result<(), prism_ledger::Error> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    path.parent().into_iter().try_for_each(|it| builder.recursive(true).create(it)).at(path)?;
    prism_ledger::create_new(path, bytes)
}
