use std::path::PathBuf;

use prism_ledger::{Error, read_public_keys, read_secret_key};
use prism_receipt::KeyError;

use crate::failure::{Exit, Outcome};
use crate::output::Output;
use crate::state;

#[derive(clap::Args)]
pub struct Args {
    /// A private or public key file [default: your own key, made on first use]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Print PEM instead of an OpenSSH line
    #[arg(long)]
    pem: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Outcome {
        let keys = match &self.key {
            Some(path) => match read_public_keys(path) {
                Err(Error::Key { cause: KeyError::Private, .. }) => {
                    vec![read_secret_key(path)?.public().clone()]
                }
                keys => keys?,
            },
            None => state::home()?.public_keys()?,
        };
        let text = |key: &prism_receipt::PublicKey| {
            if self.pem { key.to_pem() } else { key.to_openssh() + "\n" }
        };
        let describe = |key: &_| serde_json::json!({ "key": text(key).trim_end(), "fingerprint": key.fingerprint() });
        let mut report = describe(&keys[0]);
        report["others"] = keys[1..].iter().map(describe).collect();
        self.output.print(&report, || keys.iter().map(text).collect())?;
        Ok(Exit::Holds)
    }
}
