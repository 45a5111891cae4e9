use std::path::PathBuf;

use prism_chain::{EXCERPT_VERSION, Excerpt, Trees, Wanted};
use prism_ledger::read_text;
use prism_receipt::ReceiptId;

use crate::failure::{Exit, Failure, Outcome};
use crate::reading::{FILES_HELP, PIN_FILE_BYTES_MAX, Trust, read_checkpoints};
use crate::signer::{Signer, deliver, require_sound};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").required(true).multiple(true)))]
pub struct Args {
    #[arg(value_name = "FILE", help = FILES_HELP)]
    files: Vec<PathBuf>,
    /// Prove that the receipt with this id is in its chain
    #[arg(long, value_name = "ID", group = "what", value_delimiter = ',', value_parser = id)]
    id: Vec<ReceiptId>,
    /// A file of such ids, one on each line
    #[arg(long, value_name = "FILE", group = "what")]
    ids: Vec<PathBuf>,
    /// Prove that the chain grew from the checkpoint in this file
    #[arg(long, value_name = "FILE", group = "what")]
    since: Vec<PathBuf>,
    /// The new file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    signer: Signer,
    #[command(flatten)]
    trust: Trust,
}

fn id(text: &str) -> Result<ReceiptId, String> {
    ReceiptId::from_typed(text).map_err(|why| why.to_string())
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut reading = self.trust.open(&self.files, false)?;
        let (given, earlier) = (reading.pins.checkpoints.clone(), read_checkpoints(&self.since)?);
        let key = given.is_empty().then(|| self.signer.key()).transpose()?;
        if let Some(key) = key.as_ref().map(|key| key.public()) {
            if reading.options().keys.is_some_and(|keys| !keys.keys().contains(key)) {
                return Err(Failure::new(
                    "the key that would sign the checkpoint is not among --keys",
                )
                .hint("pass the issuer's --checkpoint, or its private --key"));
            }
            reading.trust_also(key);
        }
        // The chain may have grown since any of them.
        reading.pins.heads.retain(|head| given.iter().all(|it| it.head != *head));
        reading.pins.checkpoints.extend(earlier.clone());
        let wanted = Wanted { ids: self.wanted()?, checkpoints: reading.pins.checkpoints.clone() };
        let (proof, trees) = reading.fold(|| Trees::new(&wanted))?.into_parts();
        require_sound(&proof)?;
        let trees = trees.finish();
        if let Some(id) = trees.absent().first() {
            return Err(Failure::new(format!("no receipt has the id {id}")).failed());
        }
        let mut chains = Vec::new();
        for chain in &proof.chains {
            let name = &chain.chain;
            if !trees.has_wanted(name) && earlier.iter().all(|old| old.chain != *name) {
                continue;
            }
            let latest = given.iter().filter(|it| it.chain == *name).max_by_key(|it| it.size);
            let checkpoint = match (latest, &key) {
                (Some(latest), _) => latest.clone(),
                (None, Some(key)) => trees.sign(chain, key).map_err(Failure::new)?,
                (None, None) => return Err(Failure::new(format!("no --checkpoint is of {name}"))),
            };
            let older = given.iter().filter(|it| it.size < checkpoint.size);
            let earlier: Vec<_> = earlier.iter().chain(older).cloned().collect();
            chains.push(trees.prove(checkpoint, &earlier).map_err(Failure::new)?);
        }
        let text = serde_json::to_string(&Excerpt { prism_proof: EXCERPT_VERSION, chains });
        deliver(self.out.as_deref(), &(text.map_err(Failure::new)? + "\n")).map(|()| Exit::Holds)
    }

    fn wanted(&self) -> Outcome<std::collections::BTreeSet<ReceiptId>> {
        let mut ids: std::collections::BTreeSet<_> = self.id.iter().copied().collect();
        for path in &self.ids {
            let text = read_text(path, PIN_FILE_BYTES_MAX)?;
            if text.trim().is_empty() {
                return Err(Failure::new(format!("{}: it holds no id", path.display())));
            }
            for (number, line) in (1..).zip(text.lines()).filter(|it| !it.1.trim().is_empty()) {
                let at = |why| Failure::new(format!("{}:{number}: {why}", path.display()));
                ids.insert(id(line).map_err(at)?);
            }
        }
        Ok(ids)
    }
}
