use std::path::PathBuf;

use prism_reconcile::reconcile;
use prism_report::terminal;

use crate::cards::CardArgs;
use crate::failure::Outcome;
use crate::invoice::{self, InvoiceArgs};
use crate::output::{Output, Proved};
use crate::reading::{FILES_HELP, Trust};
use crate::selection::SelectionArgs;

#[derive(clap::Args)]
#[command(mut_arg("invoice", |invoice| invoice.required(true)))]
pub struct Args {
    #[arg(value_name = "FILE", help = FILES_HELP)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    invoice: InvoiceArgs,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    card: CardArgs,
    #[command(flatten)]
    trust: Trust,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut reading = self.trust.open(&self.files, self.output.json)?;
        let opened = self.invoice.open(self.selection.selection()?, &self.card)?;
        let (proof, outcome) =
            reconcile(reading.fold(|| opened.calls())?, &opened.invoice, opened.card())?;
        let (report, proof) = (outcome.as_ref(), &proof);
        reading.rerun.files.extend(self.selection.rerun());
        let mut again = crate::state::arguments();
        again
            .iter_mut()
            .filter(|word| *word == "reconcile")
            .take(1)
            .for_each(|word| *word = "report".into());
        self.output.print(&Proved { report, proof }, || {
            terminal::reconcile(report, proof, &reading.rerun, &again)
        })?;
        Ok(invoice::exit(proof, report))
    }
}
