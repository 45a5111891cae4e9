mod cut;
#[cfg(feature = "memory")]
mod handoff;
#[cfg(feature = "judge")]
mod judge;
mod list;
#[cfg(feature = "local")]
mod local;
#[cfg(feature = "memory")]
mod memory;
#[cfg(feature = "memory")]
mod skills;
mod tools;

use std::io::IsTerminal;

use crate::failure::{Exit, Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start each server in your settings, and say whether it answers
    List(list::Args),
}

impl Args {
    pub fn run(self) -> Outcome {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(Failure::new)?;
        let outcome = match self.command {
            Some(Command::List(args)) => runtime.block_on(args.run()),
            None => runtime.block_on(serve()),
        };
        // A pass over the chains can't be stopped, and no one is left to hear its answer.
        runtime.shutdown_background();
        outcome
    }
}

async fn serve() -> Outcome {
    if std::io::stdin().is_terminal() {
        eprintln!("Serving MCP on standard input, for another agent to start. Ctrl-D ends it.");
    }
    let tools = [
        tools::all(),
        #[cfg(feature = "judge")]
        judge::all(),
        #[cfg(feature = "local")]
        local::all(),
        #[cfg(feature = "memory")]
        memory::all(),
        #[cfg(feature = "memory")]
        skills::all(),
        #[cfg(feature = "memory")]
        handoff::all(),
    ];
    let server = prism_mcp::Server::new("prism", tools.concat());
    let served = server.serve_stdio().await;
    #[cfg(feature = "judge")]
    judge::close().await;
    served.map(|()| Exit::Holds).map_err(Failure::new)
}
