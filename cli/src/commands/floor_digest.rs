use prism_skills::DIGEST_CHARS_MAX;
use serde_json::json;

use super::skills::{hook, shown};
use crate::failure::{Exit, Outcome};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// Answer a host's SessionStart event, read from standard input
    #[arg(long)]
    hook: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Outcome {
        if self.hook {
            return hook::floor_digest();
        }
        let catalog = hook::catalog();
        let digest = catalog.digest(DIGEST_CHARS_MAX);
        if digest.is_empty() {
            eprintln!("No skill has `protected: true` in its frontmatter.");
        }
        let rules = Vec::from_iter(catalog.active().filter(|it| it.protected).map(|it| &it.name));
        let report = json!({"digest": digest, "skills": rules, "problems": catalog.unread});
        self.output.print(&report, || shown(&digest)).map(|()| Exit::Holds)
    }
}
