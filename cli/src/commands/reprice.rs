use std::path::PathBuf;

use prism_report::terminal;
use prism_usage::RepriceFold;

use crate::cards::CardArgs;
use crate::failure::{Exit, Outcome};
use crate::output::{Output, Proved};
use crate::reading::{FILES_HELP, Trust};
use crate::selection::SelectionArgs;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "FILE", help = FILES_HELP)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    card: CardArgs,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    trust: Trust,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (card, receipts) = (self.card.load()?, self.selection.selection()?);
        let mut reading = self.trust.open(&self.files, self.output.json)?;
        let (proof, fold) = reading.fold(|| RepriceFold::new(&card, &receipts))?.into_parts();
        let (report, proof) = (&fold.finish(), &proof);
        reading.rerun.keys.extend(self.card.rerun());
        self.output.print(&Proved { report, proof }, || {
            terminal::reprice(report, proof, &reading.rerun)
        })?;
        Ok(match Exit::of_findings(proof) {
            Exit::Holds if report.differing > 0 => Exit::Failed,
            Exit::Holds if report.compared == 0 || !report.not_compared.is_empty() => {
                Exit::Inconclusive
            }
            exit => exit,
        })
    }
}
