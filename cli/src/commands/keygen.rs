use std::io::ErrorKind::AlreadyExists;
use std::path::PathBuf;

use prism_report::terminal::{Mark, Page};

use crate::failure::{Exit, Failure, Outcome};
use crate::output::Output;
use crate::state;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the private key; the public one gets .pub added [default: your own key]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Outcome {
        let path = self.out.map_or_else(|| state::home().map(|home| home.secret_key_path()), Ok)?;
        let key = prism_ledger::generate_key(&path).map_err(|error| {
            match error.is_io(AlreadyExists) {
                true => Failure::new(format!(
                    "{} exists, and a key is never overwritten",
                    path.display()
                ))
                .hint("`prism pubkey` prints its public key; to change keys, move it away first"),
                false => error.into(),
            }
        })?;
        let (private, fingerprint) = (path.display().to_string(), key.public().fingerprint());
        let public = format!("{private}.pub");
        let report =
            serde_json::json!({ "private": private, "public": public, "fingerprint": fingerprint });
        self.output.print(&report, || {
            let mut page = Page::default();
            page.headline(Mark::Good, &format!("Made the key {fingerprint}"));
            page.gap();
            page.field("private", &private);
            page.field("public", &public);
            page.aside(
                2,
                "Give the public key to whoever audits your receipts, and keep the other.",
            );
            page.into()
        })?;
        Ok(Exit::Holds)
    }
}
