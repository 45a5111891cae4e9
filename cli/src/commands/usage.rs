use std::path::PathBuf;

use prism_report::terminal;
use prism_usage::{Dimension, Query, UsageFold};

use crate::failure::{Exit, Outcome};
use crate::output::{Output, Proved};
use crate::period::PeriodArgs;
use crate::reading::{FILES_HELP, Trust};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "FILE", help = FILES_HELP)]
    files: Vec<PathBuf>,
    /// Group by org, model, endpoint, provider, day, month, session, source or tag:NAME
    #[arg(long, value_name = "WHAT", value_delimiter = ',', default_value = "org,model,endpoint")]
    by: Vec<Dimension>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    period: PeriodArgs,
    #[command(flatten)]
    trust: Trust,
}

impl Args {
    pub fn run(self) -> Outcome {
        let query = Query { period: self.period.period()?, by: self.by };
        let reading = self.trust.open(&self.files, self.output.json)?;
        let (proof, fold) = reading.fold(|| UsageFold::new(&query))?.into_parts();
        let (report, proof) = (&fold.finish(), &proof);
        self.output
            .print(&Proved { report, proof }, || terminal::usage(report, proof, &reading.rerun))?;
        Ok(Exit::of_findings(proof))
    }
}
