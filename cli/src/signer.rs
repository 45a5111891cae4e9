//! `--key`, and the files that evidence is written to.

use std::io::ErrorKind::AlreadyExists;
use std::path::{Path, PathBuf};

use prism_chain::{Proof, Status};
use prism_ledger::{create_new, read_secret_key};
use prism_receipt::SecretKey;

use crate::failure::{Failure, Outcome};
use crate::{output, state};

#[derive(clap::Args)]
pub struct Signer {
    /// The private key to sign with [default: your own key]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

impl Signer {
    pub fn key(&self) -> Outcome<SecretKey> {
        let own = || state::home().map(|home| home.secret_key_path());
        let path = self.key.clone().map_or_else(own, Ok)?;
        read_secret_key(&path)
            .map_err(|why| Failure::new(why).hint("name the issuer's private key with --key"))
    }
}

/// Evidence is made only of receipts without a finding.
pub fn require_sound(proof: &Proof) -> Outcome<()> {
    let Some(first) = proof.findings.first().filter(|_| proof.status == Status::Failed) else {
        return Ok(());
    };
    let place = first.file.as_ref().zip(first.line).map(|(file, line)| format!("{file}:{line}: "));
    let cause = format!("{}{}: {}", place.unwrap_or_default(), first.code, first.message);
    Err(Failure::new(cause).hint("`prism verify` lists every finding").failed())
}

/// Earlier evidence is never overwritten.
pub fn deliver(out: Option<&Path>, text: &str) -> Outcome<()> {
    let Some(path) = out.filter(|path| *path != Path::new("-")) else {
        return output::stream(|out| out.write_all(text.as_bytes()));
    };
    create_new(path, text.as_bytes()).map_err(|why| match why.is_io(AlreadyExists) {
        true => {
            Failure::new(format!("{} exists, and evidence is never overwritten", path.display()))
                .hint("name another file with --out")
        }
        false => why.into(),
    })
}
