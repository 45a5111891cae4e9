mod pages;
pub mod sync;

use std::path::PathBuf;

use prism_handoff::{Fingerprint, Link};
use prism_report::terminal::{Mark, Page};
use serde_json::{Value, json};

use crate::failure::{Exit, Failure, Outcome};
use crate::output::Output;
use crate::state;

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
    /// Make this device's keys, and announce them in a folder that your devices sync
    Enable {
        /// It must exist; Prism keeps to prism-handoff inside it
        folder: PathBuf,
        /// A label for this device, which the folder can read
        #[arg(long)]
        name: Option<String>,
    },
    /// Stop pushing and pulling; keys, approvals and revocations are kept
    Disable,
    /// This device's fingerprint, its folder, its last push and the other devices (the default)
    Status,
    /// The devices that are approved, unknown or revoked
    Devices,
    /// Trust a device, and seal the handoffs to it
    Approve {
        /// As `prism handoff status` shows it on that device's own screen
        fingerprint: Fingerprint,
    },
    /// Cut a device off for good, and seal the handoffs again without it
    Revoke {
        /// As `prism handoff devices` shows it
        fingerprint: Fingerprint,
    },
    /// Seal the current handoffs to the approved devices
    Push,
    /// Merge what the approved devices have sent
    Pull {
        /// Only this project's [default: all]
        project: Option<String>,
    },
}

impl From<prism_handoff::Error> for Failure {
    fn from(error: prism_handoff::Error) -> Self {
        Failure::new(error)
    }
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut page = Page::default();
        let report = self.command.unwrap_or(Command::Status).run(&mut page)?;
        self.output.print(&report, || page.into())?;
        let has = |list: &Value| list.as_array().is_some_and(|it| !it.is_empty());
        let is_short = has(&report["left_out"]) || has(&report["pushed"]["left_out"]);
        Ok(Exit::unless(has(&report["refused"]) || is_short))
    }
}

impl Command {
    fn run(self, page: &mut Page) -> Outcome<Value> {
        match self {
            Command::Enable { folder, name } => {
                let mut link = Link::enable(&state::home()?, &folder, name.as_deref())?;
                sync::push(&mut link)?;
                pages::status(&mut link, page)
            }
            Command::Disable => {
                sync::link()?.disable()?;
                page.headline(Mark::Good, "Handoffs now stay on this device");
                page.aside(2, "What is in the folder stays there, sealed, until you delete it.");
                Ok(json!({"enabled": false}))
            }
            Command::Status => match Link::open(&state::home()?)? {
                Some(mut link) => pages::status(&mut link, page),
                None => {
                    page.headline(Mark::Note, "Handoffs stay on this device");
                    page.next(&[pages::command(&["enable", "FOLDER"])]);
                    Ok(json!({"enabled": false}))
                }
            },
            Command::Devices => {
                let survey = sync::link()?.survey()?;
                Ok(pages::devices(&survey, page))
            }
            Command::Approve { fingerprint } => {
                let mut link = sync::link()?;
                let name = link.approve(fingerprint)?;
                let pushed = sync::push(&mut link).map_err(unsealed("approved"))?;
                page.headline(Mark::Good, &format!("Approved {fingerprint}, announced as {name}"));
                pages::pushed(&pushed, page);
                page.heading("On that device, unless you have already");
                page.command(&pages::command(&["approve", &link.fingerprint().to_string()]));
                Ok(json!({"approved": fingerprint, "name": name, "pushed": pushed}))
            }
            Command::Revoke { fingerprint } => {
                let mut link = sync::link()?;
                let was_approved = link.revoke(fingerprint)?;
                let pushed = sync::push(&mut link).map_err(unsealed("revoked here"))?;
                pages::revoked(fingerprint, was_approved, &pushed, page);
                Ok(json!({"revoked": fingerprint, "was_approved": was_approved, "pushed": pushed}))
            }
            Command::Push => {
                let pushed = sync::push(&mut sync::link()?)?;
                match pushed.sealed_to.is_empty() {
                    true => page.headline(Mark::Note, "Pushed, but no other device is approved"),
                    false => page.headline(Mark::Good, "Pushed"),
                }
                pages::pushed(&pushed, page);
                Ok(json!(pushed))
            }
            Command::Pull { project } => {
                let pulled = sync::pull(project.as_deref())?;
                pages::pulled(&pulled, page);
                Ok(json!(pulled))
            }
        }
    }
}

fn unsealed(done: &str) -> impl Fn(Failure) -> Failure {
    move |why| {
        why.within(&format!("the device is {done}, but nothing was pushed"))
            .hint("run `prism handoff push` when the folder is back")
    }
}
