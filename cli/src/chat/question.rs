//! The agent's questions to the user, and what their answers mean.

use prism_agent::{Answer, Approval, Class, Operator, Rule, Verdict, async_trait};
use tokio::sync::{mpsc, oneshot};

use super::diff;
use super::screen::{Screen, wrapped};
use super::theme::{BOLD, DIM};

pub struct Question {
    /// Escaped and styled.
    pub lines: Vec<String>,
    pub label: &'static str,
    pub reply: oneshot::Sender<String>,
}

pub struct Asker {
    pub screen: std::sync::Arc<Screen>,
    pub questions: mpsc::UnboundedSender<Question>,
}

impl Asker {
    /// The answer is never empty, so Enter alone agrees to nothing.
    async fn ask(&self, lines: Vec<String>, label: &'static str) -> Option<String> {
        let (reply, answer) = oneshot::channel();
        self.questions.send(Question { lines, label, reply }).ok()?;
        answer.await.ok()
    }
}

#[async_trait]
impl Operator for Asker {
    async fn approve(
        &self,
        Approval { action, arguments, decision, change, .. }: &Approval<'_>,
    ) -> Option<Answer> {
        let (theme, width) = (self.screen.theme(), self.screen.size().0);
        let mut lines = wrapped(
            theme.caution.bold(),
            &format!("? {} needs your yes: {}", action.tool, decision.reason),
            width,
        );
        // All of it is shown, since what is left out can't be agreed to.
        if let Some(change) = change {
            lines.extend(diff::lines(
                &action.paths.join(" → "),
                change.before.as_deref(),
                Some(&change.after),
                &theme,
            ));
        } else if let Some(command) = &action.command {
            let folder = action.paths.first().filter(|it| *it != ".").map(|it| format!("in {it}"));
            lines.extend(wrapped(DIM, &folder.unwrap_or_default(), width));
            lines.extend(wrapped(BOLD, &format!("$ {command}"), width));
            let open = decision
                .segments
                .iter()
                .filter(|it| it.verdict != Verdict::Allow && decision.segments.len() > 1);
            lines.extend(
                open.flat_map(|it| wrapped(DIM, &format!("  {}: {}", it.text, it.reason), width)),
            );
        } else {
            lines.extend(wrapped(BOLD, &format!("{arguments:#}"), width));
        }
        if !decision.not_analysed.is_empty() && action.class == Class::Execute {
            lines.extend(wrapped(
                theme.bad.bold(),
                &format!("NOT ANALYSED: {}", decision.not_analysed.join("; ")),
                width,
            ));
        }
        let rules = Vec::from_iter(decision.suggested.iter().map(Rule::to_string)).join(", ");
        let always = if rules.is_empty() {
            String::new()
        } else {
            format!("a: yes, and {rules} for this session · ")
        };
        lines.extend(wrapped(
            DIM,
            &format!("y: yes · {always}n: no · or say what to do instead"),
            width,
        ));
        let answer = self.ask(lines, "allow? ").await?;
        Some(match &*answer.to_lowercase() {
            "y" | "yes" => Answer::Yes,
            "a" | "always" if !rules.is_empty() => Answer::Always,
            "n" | "no" => Answer::No(String::new()),
            _ => Answer::No(answer),
        })
    }

    async fn choose(&self, question: &str, options: &[String]) -> Option<String> {
        let numbered = String::from_iter(
            (1..).zip(options).map(|(number, option)| format!("\n  {number}. {option}")),
        );
        let mut lines = wrapped(BOLD, &format!("? {question}{numbered}"), self.screen.width());
        lines.extend(wrapped(DIM, "A number, or your own words", self.screen.width()));
        let answer = self.ask(lines, "answer ").await?;
        let chosen =
            answer.parse().ok().and_then(|number: usize| options.get(number.checked_sub(1)?));
        Some(chosen.cloned().unwrap_or(answer))
    }
}
