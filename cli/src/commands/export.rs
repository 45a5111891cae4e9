use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use prism_chain::Status;
use prism_receipt::Period;
use prism_report::terminal;
use prism_tables::{Export, Shape};
use prism_usage::Totals;
use serde::Serialize;

use crate::destination::{Choice, Destination, DestinationArgs, TableWriter};
use crate::failure::{Exit, Outcome};
use crate::output::Proved;
use crate::period::PeriodArgs;
use crate::reading::{FILES_HELP, Reading, Trust};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "FILE", help = FILES_HELP)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    destination: DestinationArgs,
    /// Who FOCUS rows name as the invoice's issuer
    #[arg(long, value_name = "NAME", default_value = "Prism", value_parser = NonEmptyStringValueParser::new())]
    issuer: String,
    #[command(flatten)]
    period: PeriodArgs,
    #[command(flatten)]
    trust: Trust,
}

#[derive(Serialize)]
struct Summary<'a> {
    /// Absent if nothing was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    out: Option<String>,
    format: Choice,
    rows: u64,
    left_out: LeftOut,
    period: Period,
    totals: &'a Totals,
}

/// Calls that have no row.
#[derive(Default, Serialize)]
struct LeftOut {
    unpriced: u64,
    refused: u64,
}

impl Args {
    pub fn run(self) -> Outcome {
        let period = self.period.period()?;
        let reading = self.trust.open(&self.files, self.destination.output.json)?;
        receipts(&reading, period, &self.issuer, &self.destination.choose(&reading, &[])?)
    }
}

fn receipts(reading: &Reading, period: Period, issuer: &str, to: &Destination) -> Outcome {
    let focus = to.choice == Choice::Focus;
    let shape = if focus { Shape::Focus { issuer } } else { Shape::Receipts };
    let fill = |writer: &mut TableWriter| {
        let export = Export::new(shape, period, writer);
        let (proof, fold) = reading.fold(|| export.fold())?.into_parts();
        let totals = fold.finish();
        export.finish().map_err(|why| to.failure(why))?;
        Ok((proof, totals))
    };
    let ((proof, totals), rows) =
        to.write(&shape.columns(), fill, |(proof, _)| proof.status != Status::Failed)?;

    let left_out = LeftOut { unpriced: totals.unpriced, refused: totals.refused };
    let report = Summary {
        out: (proof.status != Status::Failed).then(|| to.name()),
        format: to.choice,
        rows,
        left_out: if focus { left_out } else { LeftOut::default() },
        period,
        totals: &totals,
    };
    let render = || terminal::export(rows, &to.name(), focus, &totals, &proof);
    to.report(&Proved { report, proof: &proof }, render)?;
    Ok(Exit::of_findings(&proof))
}
