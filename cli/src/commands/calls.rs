use std::path::PathBuf;

use prism_chain::Status;
use prism_receipt::Draft;
use prism_report::terminal;
use prism_usage::ListingFold;

use crate::failure::{Exit, Outcome};
use crate::output::{Output, Proved};
use crate::reading::{FILES_HELP, Trust};
use crate::selection::SelectionArgs;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "FILE", help = FILES_HELP)]
    files: Vec<PathBuf>,
    /// List only calls to this model, as the receipts spell it
    #[arg(long, value_name = "NAME")]
    model: Vec<String>,
    /// List only calls that this provider bills
    #[arg(long, value_name = "ID")]
    provider: Option<String>,
    /// List only the call that has this id at its provider
    #[arg(long, value_name = "ID")]
    upstream: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    trust: Trust,
}

impl Args {
    pub fn run(self) -> Outcome {
        let selection = self.selection.selection()?;
        let reading = self.trust.open(&self.files, self.output.json)?;
        let new = || ListingFold::new(|draft| selection.holds(draft) && self.wants(draft));
        let (proof, fold) = reading.fold(new)?.into_parts();
        let (report, proof) = (&fold.finish(), &proof);
        self.output.print(&Proved { report, proof }, || {
            terminal::session("Found", report, proof, &reading.rerun)
        })?;
        Ok(Exit::unless(proof.status == Status::Failed || report.calls.is_empty()))
    }

    /// A call is wanted for a failed attempt that was billed, too.
    fn wants(&self, draft: &Draft) -> bool {
        let Some(call) = draft.call() else {
            return self.model.is_empty() && self.provider.is_none() && self.upstream.is_none();
        };
        let billed = call
            .attempts
            .iter()
            .filter_map(|it| Some((it.model.as_deref()?, it.provider.as_deref())));
        let fits = |(model, provider): (&str, Option<&str>)| {
            (self.model.is_empty() || self.model.iter().any(|it| it == model))
                && self
                    .provider
                    .as_deref()
                    .zip(provider)
                    .is_none_or(|(wanted, own)| wanted.eq_ignore_ascii_case(own))
        };
        self.upstream.as_deref().is_none_or(|id| call.upstream.as_deref() == Some(id))
            && billed.chain([(&*call.model, call.provider.as_deref())]).any(fits)
    }
}
