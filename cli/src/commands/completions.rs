use clap::CommandFactory;

use crate::failure::{Exit, Outcome};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Prism::command(), "prism", &mut script);
        output::stream(|out| out.write_all(&script))?;
        Ok(Exit::Holds)
    }
}
