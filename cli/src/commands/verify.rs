use std::io::{self, Cursor, Read};
use std::path::PathBuf;

use prism_chain::{Input, LONE_BYTES_MAX, Proof, Status, holds_json, is_lone, verify, verify_lone};
use prism_ledger::text_within;
use prism_report::terminal;
use prism_usage::{ListingFold, Row};

use crate::failure::{Exit, Failure, Outcome};
use crate::output::{Output, Proved};
use crate::reading::{FILES_HELP, Reading, Trust};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "FILE", help = FILES_HELP)]
    files: Vec<PathBuf>,
    /// Check lone receipts, as JSON or as the base64 of an x-prism-receipt header
    #[arg(long)]
    receipt: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    trust: Trust,
}

#[derive(serde::Serialize)]
struct Answer<'a> {
    ok: bool,
    status: Status,
    /// What lone receipts say.
    #[serde(skip_serializing_if = "Option::is_none")]
    lone: Option<&'a [Row]>,
}

impl Args {
    pub fn run(mut self) -> Outcome {
        if self.receipt && self.files.is_empty() {
            self.files.push("-".into());
        }
        let reading = self.trust.open(&self.files, self.output.json)?;
        let (mut inputs, bar) = reading.inputs();
        if self.receipt || starts_lone(&mut inputs)? {
            return self.lone(&reading, inputs);
        }
        let (proof, ()) = verify(inputs, reading.options(), || ())?.into_parts();
        drop(bar);
        self.print(&proof, None, || terminal::verify(&proof, &reading.rerun))
    }

    fn lone(&self, reading: &Reading, inputs: Vec<Input>) -> Outcome {
        if !reading.pins.is_empty() {
            let cause = "a lone receipt proves nothing about a chain, so no pin applies to it";
            return Err(Failure::new(cause).hint("drop the pin, or give the chain's file"));
        }
        let read =
            |Input { name, open }| match open().and_then(|it| text_within(it, LONE_BYTES_MAX)) {
                Ok(text) => Ok((name, text)),
                Err(cause) => Err(prism_chain::Error::Read { name, cause }),
            };
        let texts: Vec<_> = inputs.into_iter().map(read).collect::<Result<_, _>>()?;
        if let Some((name, _)) = texts.iter().find(|(_, text)| !self.receipt && holds_json(text)) {
            let cause =
                format!("{name} holds JSON lines, and the input starts with a lone receipt");
            return Err(Failure::new(cause).hint("verify chains and lone receipts apart"));
        }
        let (proof, fold) =
            verify_lone(&texts, reading.options(), ListingFold::new(|_| true)).into_parts();
        let listing = fold.finish();
        self.print(&proof, Some(&listing.calls), || terminal::lone(&listing, &proof))
    }

    fn print(
        &self,
        proof: &Proof,
        lone: Option<&[Row]>,
        render: impl FnOnce() -> String,
    ) -> Outcome {
        let status = proof.status;
        let report = Answer { ok: status == Status::Verified, status, lone };
        self.output.print(&Proved { report, proof }, render)?;
        Ok(match status {
            Status::Verified => Exit::Holds,
            Status::Failed => Exit::Failed,
            Status::Inconclusive => Exit::Inconclusive,
        })
    }
}

/// Looks at the start of the first input, and puts it back, since a pipe can't be opened twice.
fn starts_lone(inputs: &mut Vec<Input>) -> Result<bool, prism_chain::Error> {
    if inputs.is_empty() {
        return Ok(false);
    }
    let (Input { name, open }, mut start) = (inputs.remove(0), Vec::new());
    let peek = || -> io::Result<_> {
        let mut rest = open()?;
        rest.by_ref().take(256).read_to_end(&mut start)?;
        Ok(rest)
    };
    let rest = peek().map_err(|cause| prism_chain::Error::Read { name: name.clone(), cause })?;
    let lone = is_lone(&start);
    inputs.insert(0, Input::from_reader(name, Cursor::new(start).chain(rest)));
    Ok(lone)
}
