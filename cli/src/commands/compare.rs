use std::path::{Path, PathBuf};

use prism_chain::copies::{Picked, Relation, Sketch, compare};
use prism_chain::{Fold, Proof, Status};
use prism_report::terminal;

use crate::failure::{Exit, Failure, Outcome};
use crate::output::Output;
use crate::reading::{Reading, Trust};
use crate::signer::{deliver, require_sound};

#[derive(clap::Args)]
pub struct Args {
    /// One copy: a chain file, or a folder of them
    a: PathBuf,
    /// The other copy
    b: PathBuf,
    /// For a fork, the new file in which to write the two receipts that prove it
    #[arg(long, short, value_name = "FILE", default_value = "fork.jsonl")]
    out: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    trust: Trust,
}

fn read<F: Fold>(reading: &Reading, new: impl Fn() -> F + Sync) -> Outcome<(Proof, F)> {
    let (proof, fold) = reading.fold(new)?.into_parts();
    require_sound(&proof).map(|()| (proof, fold))
}

impl Args {
    pub fn run(self) -> Outcome {
        let open = |path: &Path| match path == "-"
            || (path.exists() && !path.is_file() && !path.is_dir())
        {
            true => Err(Failure::new("each copy is read twice, so it can't be a pipe")),
            false => self.trust.open(&[path.into()], self.output.json),
        };
        if self.out == Path::new("-") {
            return Err(Failure::new("the report has standard output, so --out must name a file"));
        }
        let (a, b) = (open(&self.a)?, open(&self.b)?);
        let places = read(&a, Sketch::default)?.1.places(read(&b, Sketch::default)?.1);
        let copies = [read(&a, || Picked::new(&places))?, read(&b, || Picked::new(&places))?];
        let chains = compare(&copies);
        let signed = copies.iter().all(|(proof, _)| proof.status == Status::Verified);
        let lines = chains.iter().flat_map(|chain| chain.lines.iter().flatten());
        let evidence: String = lines.flat_map(|line| [line, "\n"]).collect();
        let out = Some(&*self.out).filter(|_| !evidence.is_empty());
        // The same fork, found again, is already on file.
        if out.is_some_and(|out| std::fs::read_to_string(out).ok().as_ref() != Some(&evidence)) {
            deliver(out, &evidence)?;
        }
        let out = out.map(|path| path.display().to_string());
        let report =
            serde_json::json!({ "chains": chains, "authenticated": signed, "evidence": out });
        self.output.print(&report, || terminal::compare(&chains, signed, out.as_deref()))?;
        Ok(match out {
            Some(_) => Exit::Failed,
            None if chains.iter().any(|it| it.relation == Relation::NoOverlap) => {
                Exit::Inconclusive
            }
            None => Exit::Holds,
        })
    }
}
