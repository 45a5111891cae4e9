//! What every command that reads receipts shares: its files, keys and pins, and the pass itself.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use prism_chain::{
    Checkpoint, Fold, Held, Input, LONE_BYTES_MAX, Options, Pins, Verified, verify_lone,
};
use prism_ledger::{Source, read_public_keys, read_text, sources};
use prism_receipt::{Hash, Keyring, PublicKey};
use prism_report::terminal::Rerun;

use crate::failure::{Failure, Outcome};
use crate::progress::Bar;
use crate::signer::require_sound;
use crate::state;

/// Room for some hundred thousand chains.
pub const PIN_FILE_BYTES_MAX: u64 = 16 << 20;
/// The hashes of several inputs move from memory to a temporary file at this size.
const SCRATCH_IN_MEMORY_BYTES: usize = 2 << 20;

pub const FILES_HELP: &str =
    "Chain files, folders of them, or - for standard input [default: your own chains]";

#[derive(clap::Args)]
#[command(next_help_heading = "What to trust")]
pub struct Trust {
    /// Check signatures against the public keys in this file (OpenSSH or PEM)
    #[arg(long, value_name = "FILE")]
    keys: Vec<PathBuf>,
    /// A chain must end at the receipt with this hash
    #[arg(long, value_name = "HASH", value_parser = pin)]
    head: Vec<Hash>,
    /// A file of --head pins, one on each line
    #[arg(long, value_name = "FILE")]
    heads: Vec<PathBuf>,
    /// A chain must be just as a signed checkpoint in this file says
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
    /// The chains must hold every receipt in this file, as kept from response headers
    #[arg(long, value_name = "FILE")]
    held: Vec<PathBuf>,
    /// A chain must hold this hash, and may have grown since
    #[arg(long, value_name = "HASH", value_parser = pin)]
    contains: Vec<Hash>,
    /// A chain may start just after the receipt with this hash
    #[arg(long, value_name = "HASH", value_parser = pin)]
    after: Vec<Hash>,
    /// List this many findings at most [default: 10, or 100 with --json]
    #[arg(long, value_name = "N", help_heading = "Options", display_order = 850)]
    max_findings: Option<NonZero<usize>>,
    /// Use this many threads [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Options", display_order = 851)]
    threads: Option<NonZero<usize>>,
}

pub fn pin(text: &str) -> Result<Hash, String> {
    Hash::from_typed(text).map_err(|why| match Path::new(text).is_file() {
        true => "this is a file; pass a file of heads with --heads".into(),
        false => why.to_string(),
    })
}

/// Receipts that are ready to be read.
pub struct Reading {
    pub sources: Vec<Source>,
    pub pins: Pins,
    pub rerun: Rerun,
    /// The files of keys and of heads.
    pub trusted_files: Vec<PathBuf>,
    keys: Option<Keyring>,
    findings_max: usize,
    threads: usize,
}

impl Trust {
    /// With no `files`, the user's own chains are read with the user's own key.
    pub fn open(&self, files: &[PathBuf], json: bool) -> Outcome<Reading> {
        let (mut paths, mut key_files) = (files.to_vec(), self.keys.clone());
        if files.is_empty() {
            let home = state::home()?;
            paths.extend(Some(home.receipts()).filter(|folder| folder.exists()));
            if key_files.is_empty() {
                key_files.extend(Some(home.public_key_path()).filter(|key| key.exists()));
            }
        }
        let keys: Vec<_> =
            key_files.iter().map(|path| read_public_keys(path)).collect::<Result<_, _>>()?;
        let keys = (!keys.is_empty()).then(|| Keyring::new(keys.concat()));
        let mut pins = Pins {
            heads: self.head.clone(),
            contains: self.contains.clone(),
            after: self.after.clone(),
            checkpoints: read_checkpoints(&self.checkpoint)?,
            held: read_held(&self.held, keys.as_ref())?,
            remembered: Vec::new(),
        };
        pins.heads.extend(pins.checkpoints.iter().map(|checkpoint| checkpoint.head));
        for path in &self.heads {
            pins.heads.extend(read_pins(path)?.into_iter().map(|(_, head)| head));
        }
        let cores = || std::thread::available_parallelism().ok();
        Ok(Reading {
            sources: sources(&paths)?,
            pins,
            rerun: self.rerun(files),
            trusted_files: [&key_files[..], &self.heads, &self.checkpoint, &self.held].concat(),
            keys,
            findings_max: self.max_findings.map_or(if json { 100 } else { 10 }, NonZero::get),
            threads: self.threads.or_else(cores).map_or(1, NonZero::get),
        })
    }

    fn rerun(&self, files: &[PathBuf]) -> Rerun {
        let path = |path: &PathBuf| path.display().to_string();
        let flagged = |flag: &str, values: Vec<String>| -> Vec<String> {
            values.into_iter().flat_map(|value| [flag.to_owned(), value]).collect()
        };
        let hashes =
            |flag, pins: &[Hash]| flagged(flag, pins.iter().map(Hash::to_string).collect());
        let paths = |flag, paths: &[PathBuf]| flagged(flag, paths.iter().map(path).collect());
        let pins = [
            hashes("--head", &self.head),
            paths("--heads", &self.heads),
            paths("--checkpoint", &self.checkpoint),
            paths("--held", &self.held),
            hashes("--contains", &self.contains),
            hashes("--after", &self.after),
        ];
        Rerun {
            files: files.iter().map(path).collect(),
            keys: paths("--keys", &self.keys),
            pins: pins.concat(),
        }
    }
}

/// Each line that isn't blank or a comment holds one hash, perhaps with words to label it.
pub fn read_pins(path: &Path) -> Outcome<Vec<(String, Hash)>> {
    let mut pins = Vec::new();
    for (number, line) in (1..).zip(read_text(path, PIN_FILE_BYTES_MAX)?.lines()) {
        let line = line.split('#').next().unwrap_or_default().trim();
        let words = line.split([' ', '\t', ',', ';', '\u{a0}']);
        let label = words.clone().find(|word| !word.is_empty()).unwrap_or_default();
        match words.filter_map(|word| Hash::from_typed(word).ok()).collect::<Vec<_>>()[..] {
            [] if line.is_empty() => {}
            [pin] => pins.push((label.into(), pin)),
            _ => {
                let cause =
                    format!("{}:{number}: expected one whole hash on the line", path.display());
                return Err(Failure::new(cause).hint("a head is sha256: and 64 hex digits"));
            }
        }
    }
    if pins.is_empty() {
        return Err(Failure::new(format!("{}: it holds no head", path.display())));
    }
    Ok(pins)
}

pub fn read_checkpoints(paths: &[PathBuf]) -> Outcome<Vec<Checkpoint>> {
    let read = |path: &PathBuf| {
        Checkpoint::parse_all(&read_text(path, PIN_FILE_BYTES_MAX)?).map_err(|why| {
            Failure::new(format!("{}: it is {why}", path.display()))
                .hint("pass what `prism checkpoint` wrote, unchanged")
        })
    };
    Ok(paths.iter().map(read).collect::<Outcome<Vec<_>>>()?.concat())
}

/// A held receipt counts against a chain only if it is sound itself.
fn read_held(paths: &[PathBuf], keys: Option<&Keyring>) -> Outcome<Vec<Held>> {
    let mut held = Vec::new();
    for path in paths {
        let text = [(path.display().to_string(), read_text(path, LONE_BYTES_MAX)?)];
        if text[0].1.trim().is_empty() {
            return Err(Failure::new(format!("{}: it holds no receipt", path.display())));
        }
        let options = Options { keys, ..Options::default() };
        let (proof, more) = verify_lone(&text, options, Vec::<Held>::new()).into_parts();
        require_sound(&proof)?;
        held.extend(more);
    }
    Ok(held)
}

impl Reading {
    pub fn trust_also(&mut self, key: &PublicKey) {
        let known = self.keys.iter().flat_map(Keyring::keys);
        self.keys = Some(Keyring::new(known.chain([key]).cloned()));
    }

    pub fn options(&self) -> Options<'_> {
        Options {
            keys: self.keys.as_ref(),
            pins: self.pins.clone(),
            threads: self.threads,
            findings_max: self.findings_max,
            scratch: Box::new(tempfile::spooled_tempfile(SCRATCH_IN_MEMORY_BYTES)),
        }
    }

    /// The inputs, and the bar that follows their reading.
    pub fn inputs(&self) -> (Vec<Input<'static>>, Bar) {
        let bar = Bar::new(self.sources.iter().map(|source| source.bytes).sum());
        (self.sources.iter().map(|source| source.clone().into_input(bar.counter())).collect(), bar)
    }

    /// Verifies the receipts, and folds them into reports made by `new`.
    pub fn fold<F: Fold>(&self, new: impl Fn() -> F + Sync) -> Outcome<Verified<F>> {
        let (inputs, _bar) = self.inputs();
        Ok(prism_chain::verify(inputs, self.options(), new)?)
    }
}
