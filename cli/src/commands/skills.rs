pub mod actions;
pub mod hook;

use std::path::{Path, PathBuf};

use prism_ledger::read_text;
use prism_report::escape;
use prism_skills::{Name, SOURCE_BYTES_MAX, Scope};

use crate::failure::{Exit, Failure, Outcome};
use crate::output::Output;

#[derive(clap::Args)]
#[command(mut_arg("json", |it| it.global(true)))]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Command {
    /// The skills of every scope, what is archived, and what can't be read (the default)
    List,
    /// Print a skill's file
    Show(Which),
    /// Write a skill, archiving what it replaces; the scope is local unless named
    Save {
        #[command(flatten)]
        which: Which,
        /// Its SKILL.md, or - for standard input
        file: PathBuf,
    },
    /// Hide a skill on this machine, and leave its folder as it is
    Release(Which),
    /// Bring back a released or deleted skill, or an archived version
    Restore {
        #[command(flatten)]
        which: Which,
        /// As `prism skills list` numbers them
        #[arg(long, value_name = "N")]
        version: Option<u32>,
    },
    /// Archive a skill and remove its folder; a shared one needs --scope
    Delete(Which),
    /// Print the skills that a prompt calls for
    Route {
        /// The prompt, or - for standard input
        #[arg(required_unless_present = "hook")]
        prompt: Option<String>,
        /// Answer a host's UserPromptSubmit event, read from standard input
        #[arg(long, conflicts_with = "prompt")]
        hook: bool,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The name of the skill's folder
    pub name: Name,
    /// local (this machine), user (~/.agents/skills) or team
    #[arg(long)]
    pub scope: Option<Scope>,
}

impl From<prism_skills::Error> for Failure {
    fn from(error: prism_skills::Error) -> Self {
        Failure::new(error)
    }
}

impl Args {
    pub fn run(self) -> Outcome {
        let (report, text) = match self.command.unwrap_or(Command::List) {
            Command::List => actions::list()?,
            Command::Show(which) => actions::show(&which)?,
            Command::Save { which, file } => {
                actions::save(&which, &read_text(&file, SOURCE_BYTES_MAX)?)?
            }
            Command::Release(which) => actions::release(&which)?,
            Command::Restore { which, version } => actions::restore(&which, version)?,
            Command::Delete(which) => actions::delete(&which)?,
            Command::Route { prompt: None, .. } => return hook::route(),
            Command::Route { prompt: Some(prompt), .. } if prompt == "-" => {
                actions::route(&read_text(Path::new("-"), hook::INPUT_BYTES_MAX)?, &[])
            }
            Command::Route { prompt: Some(prompt), .. } => actions::route(&prompt, &[]),
        };
        self.output.print(&report, || text).map(|()| Exit::Holds)
    }
}

/// A file's lines, safe for a terminal.
pub fn shown(text: &str) -> String {
    let line = |line: &str| Vec::from_iter(line.split('\t').map(escape)).join("\t") + "\n";
    text.lines().map(line).collect()
}
