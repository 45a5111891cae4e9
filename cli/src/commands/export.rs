use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use prism_chain::{Proof, Status};
use prism_receipt::Period;
use prism_reconcile::reconcile;
use prism_report::terminal::{self, Mark, Page};
use prism_tables::{Export, Lines, Repeats, Shape};
use prism_usage::{Selection, Totals};
use serde::Serialize;

use crate::cards::CardArgs;
use crate::destination::{Choice, Destination, DestinationArgs, TableWriter};
use crate::failure::{Exit, Failure, Outcome};
use crate::invoice::{self, InvoiceArgs, Opened};
use crate::output::Proved;
use crate::reading::{FILES_HELP, Reading, Trust};
use crate::selection::SelectionArgs;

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
    selection: SelectionArgs,
    #[command(flatten)]
    invoice: InvoiceArgs,
    #[command(flatten)]
    card: CardArgs,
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
    /// Another receipt of the same call has the rows.
    repeated: u64,
}

impl Args {
    pub fn run(self) -> Outcome {
        let selection = self.selection.selection()?;
        let reading = self.trust.open(&self.files, self.destination.output.json)?;
        if self.invoice.invoice.is_empty() {
            return receipts(
                &reading,
                &selection,
                &self.issuer,
                &self.destination.choose(&reading, &[])?,
            );
        }
        let opened = self.invoice.open(selection, &self.card)?;
        lines(&reading, &opened, &self.issuer, &self.destination.choose(&reading, &opened.files)?)
    }
}

fn receipts(reading: &Reading, selection: &Selection, issuer: &str, to: &Destination) -> Outcome {
    let focus = to.choice == Choice::Focus;
    let shape = if focus { Shape::Focus { issuer } } else { Shape::Receipts };
    let pass = |repeats| {
        let fill = |writer: &mut TableWriter| {
            let export = Export::new(shape, selection, writer, repeats);
            let (proof, fold) = reading.fold(|| export.fold())?.into_parts();
            let totals = fold.finish();
            Ok((proof, totals, export.finish().map_err(|why| to.failure(why))?))
        };
        let keep = |(proof, _, repeats): &(Proof, _, Repeats)| {
            proof.status != Status::Failed && !repeats.outranked
        };
        to.write(&shape.columns(), fill, keep)
    };
    let ((mut proof, mut totals, mut repeats), mut rows) = pass(Repeats::default())?;
    while repeats.outranked && proof.status != Status::Failed {
        if reading.sources.iter().any(|source| source.bytes.is_none()) {
            return Err(Failure::new(
                "a call has several receipts, and billing the right one takes a second reading",
            )
            .hint("save what is piped in as a file, and pass that"));
        }
        ((proof, totals, repeats), rows) = pass(repeats.rewound())?;
    }

    let left_out =
        LeftOut { unpriced: totals.unpriced, refused: totals.refused, repeated: repeats.left_out };
    let report = Summary {
        out: (proof.status != Status::Failed).then(|| to.name()),
        format: to.choice,
        rows,
        left_out: if focus { left_out } else { LeftOut::default() },
        period: selection.period,
        totals: &totals,
    };
    let render = || {
        let mut page = Page::default();
        if repeats.left_out > 0 && proof.status != Status::Failed {
            let count = repeats.left_out;
            page.headline(
                Mark::Note,
                &format!("Each call is billed once; repeated receipts left out: {count}"),
            );
        }
        String::from(page) + &terminal::export(rows, &to.name(), focus, &totals, &proof)
    };
    to.report(&Proved { report, proof: &proof }, render)?;
    Ok(Exit::of_findings(&proof))
}

fn lines(reading: &Reading, opened: &Opened, issuer: &str, to: &Destination) -> Outcome {
    let (proof, outcome) =
        reconcile(reading.fold(|| opened.calls())?, &opened.invoice, opened.card())?;
    let table = Lines { focus: to.choice == Choice::Focus, issuer };
    let write = |outcome| {
        to.write(
            &table.columns(),
            |writer| table.write(outcome, writer).map_err(|why| to.failure(why)),
            |()| true,
        )
    };
    let rows = outcome.as_ref().map(write).transpose()?.map(|((), rows)| rows);
    let mut report = serde_json::json!({ "format": to.choice, "rows": rows.unwrap_or(0) });
    if let Some(outcome) = &outcome {
        (report["out"], report["verdict"]) = (to.name().into(), serde_json::json!(outcome.verdict));
    }
    to.report(&Proved { report, proof: &proof }, || {
        let mut page = Page::default();
        terminal::verdicts(&mut page, outcome.as_ref(), &proof);
        rows.inspect(|rows| {
            page.headline(Mark::Note, &format!("Wrote {rows} rows to {}", to.name()))
        });
        page.into()
    })?;
    Ok(invoice::exit(&proof, outcome.as_ref()))
}
