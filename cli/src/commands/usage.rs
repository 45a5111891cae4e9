use std::path::PathBuf;

use prism_report::terminal;
use prism_usage::{Dimension, EstimateFold, Query, Usage, UsageFold};

use crate::cards::CardArgs;
use crate::failure::{Exit, Outcome};
use crate::output::{Output, Proved};
use crate::reading::{FILES_HELP, Trust};
use crate::selection::SelectionArgs;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "FILE", help = FILES_HELP)]
    files: Vec<PathBuf>,
    /// Group by org, model, endpoint, provider, day, week, month, session, project, source or tag:NAME
    #[arg(long, value_name = "WHAT", value_delimiter = ',', default_value = "org,model,endpoint")]
    by: Vec<Dimension>,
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
        let query = Query { receipts: self.selection.selection()?, by: self.by };
        let reading = self.trust.open(&self.files, self.output.json)?;
        let card = self.card.is_given().then(|| self.card.load()).transpose()?;
        let estimate = || card.as_ref().map(|card| EstimateFold::new(card, &query.receipts));
        let (proof, (fold, estimate)) =
            reading.fold(|| (UsageFold::new(&query), estimate()))?.into_parts();
        let (report, proof) =
            (&Usage { estimate: estimate.map(EstimateFold::finish), ..fold.finish() }, &proof);
        self.output
            .print(&Proved { report, proof }, || terminal::usage(report, proof, &reading.rerun))?;
        Ok(Exit::of_findings(proof))
    }
}
