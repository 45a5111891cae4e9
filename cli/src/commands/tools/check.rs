use prism_agent::{Action, Class, Decision, Verdict};
use prism_report::terminal::{Mark, Page};

use crate::agent::{Rules, kit, words};
use crate::failure::{Exit, Outcome};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// The command, in quotes
    command: String,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Outcome {
        let settings = self.rules.settings()?;
        settings.untrusted_warning().iter().for_each(|it| words::warn(it));
        let action = Action { command: Some(self.command), paths: vec![".".into()], ..Action::new("bash", Class::Execute) };
        let decision = kit::permissions(&settings, &self.rules.workspace()?)?.decide(&action);
        self.output.print(&decision, || render(&decision))?;
        Ok(Exit::Holds)
    }
}

fn render(Decision { verdict, reason, not_analysed, suggested, segments }: &Decision) -> String {
    let mark = |verdict| match verdict {
        Verdict::Allow => Mark::Good,
        Verdict::Ask => Mark::Open,
        Verdict::Deny => Mark::Bad,
    };
    let mut page = Page::default();
    page.headline(mark(*verdict), &format!("{verdict}: {reason}"));
    page.gap();
    for segment in segments {
        page.item(mark(segment.verdict), segment.verdict.name(), &segment.text);
        page.aside(16, &segment.reason);
    }
    not_analysed.iter().for_each(|construct| page.item(Mark::Open, "NOT ANALYSED", construct));
    if !suggested.is_empty() {
        let flags = suggested.iter().map(|rule| format!("--allow {}", prism_report::shell_word(&rule.to_string())));
        page.heading("It would run with");
        page.text(2, &Vec::from_iter(flags).join(" "));
    }
    String::from(page).trim_end().to_owned() + "\n"
}
