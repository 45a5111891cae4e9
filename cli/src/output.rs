//! Standard output: a report for people, or one JSON object.

use std::io::{self, BufWriter, Write};

use prism_chain::Proof;
use serde::Serialize;

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Output {
    /// Print one JSON object, with money as decimal strings
    #[arg(long, display_order = 800)]
    pub json: bool,
}

/// A report's members, and beside them what was proved about the receipts behind it.
#[derive(Serialize)]
pub struct Proved<'a, T> {
    #[serde(flatten)]
    pub report: T,
    #[serde(flatten)]
    pub proof: &'a Proof,
}

impl Output {
    pub fn print(&self, report: &impl Serialize, render: impl FnOnce() -> String) -> Outcome<()> {
        if !self.json {
            return written(anstream::stdout().write_all(render().as_bytes()));
        }
        stream(|out| {
            serde_json::to_writer_pretty(&mut *out, report)?;
            writeln!(out)
        })
    }
}

/// Writes to standard output as it is, with no styles to strip.
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    written(write(&mut out).and_then(|()| out.flush()))
}

/// A reader that leaves early changes nothing about the answer, so it changes no exit status.
fn written(result: io::Result<()>) -> Outcome<()> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("could not write the report: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn set_colour(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
        clap::ColorChoice::Always => anstream::ColorChoice::Always,
        clap::ColorChoice::Never => anstream::ColorChoice::Never,
    }
    .write_global();
}
