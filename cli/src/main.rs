//! The `prism` binary: arguments, files and the terminal. The work is done by the libraries.

#[cfg(feature = "agent")]
mod agent;
mod bundle;
mod cards;
mod commands;
#[cfg(feature = "router")]
mod configuration;
mod destination;
mod failure;
mod features;
mod handover;
mod invoice;
mod output;
mod period;
mod pin_files;
mod progress;
mod proving;
mod reading;
mod release_folder;
mod remembered;
mod selection;
mod signer;
mod stamp;
mod state;
mod stitching;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

// The system's allocator hands each chunk's pages back, and faults them in again for the next.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Signed receipts for LLM calls: verify them, account for them and reconcile invoices, offline.
#[derive(Parser)]
#[command(name = "prism", version = features::version(), max_term_width = 100, after_help = AFTER_HELP)]
struct Prism {
    #[command(subcommand)]
    command: commands::Command,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 900)]
    color: clap::ColorChoice,
}

const AFTER_HELP: &str = "\
Exit status: 0 everything asked for holds; 1 a check failed; 2 could not run; 3 inconclusive.
New here? Run `prism demo`, or `prism import` and then `prism usage`.";

fn main() -> ExitCode {
    let matches = Prism::command().subcommands(features::stand_ins()).get_matches();
    if let Some(refusal) = matches.subcommand_name().and_then(features::refusal) {
        return ExitCode::from(refusal.report() as u8);
    }
    let Prism { command, color } = Prism::from_arg_matches(&matches).unwrap_or_else(|it| it.exit());
    output::set_colour(color);
    #[cfg(feature = "update")]
    let _in_use = command.holds_off_updates().then(commands::update::InUse::new);
    ExitCode::from(command.run().unwrap_or_else(|failure| failure.report()) as u8)
}
