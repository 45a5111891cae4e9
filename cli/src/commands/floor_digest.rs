use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Outcome {
        Err(Failure::new("this command is not built yet"))
    }
}
