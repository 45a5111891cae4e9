//! Some models think in their text, between tags at its start. A chunk may end inside a tag.

use prism_agent::Delta;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub struct Splitter {
    part: Part,
    /// What may be the start of a tag.
    held: String,
}

#[derive(Default, PartialEq)]
enum Part {
    #[default]
    Start,
    Thought,
    /// The blank lines after the thought.
    Gap,
    Answer,
}

impl Splitter {
    /// Some of them may be empty.
    pub fn push(&mut self, chunk: &str) -> Vec<Delta> {
        let text = std::mem::take(&mut self.held) + chunk;
        match self.part {
            Part::Start if let Some(rest) = text.trim_start().strip_prefix(OPEN) => {
                self.go_on(Part::Thought, rest)
            }
            Part::Start if OPEN.starts_with(text.trim_start()) => {
                self.held = text;
                Vec::new()
            }
            Part::Thought if let Some((thought, rest)) = text.split_once(CLOSE) => {
                [vec![Delta::Thinking(thought.into())], self.go_on(Part::Gap, rest)].concat()
            }
            Part::Thought => {
                let tag = text.rfind('<').filter(|at| CLOSE.starts_with(&text[*at..]));
                let (thought, held) = text.split_at(tag.unwrap_or(text.len()));
                self.held = held.into();
                vec![Delta::Thinking(thought.into())]
            }
            Part::Gap => match text.trim_start_matches(['\r', '\n']) {
                "" => Vec::new(),
                rest => self.go_on(Part::Answer, rest),
            },
            Part::Start | Part::Answer => {
                self.part = Part::Answer;
                vec![Delta::Text(text)]
            }
        }
    }

    /// What was held back. The next chunk starts another text.
    pub fn finish(&mut self) -> Delta {
        let Splitter { part, held } = std::mem::take(self);
        if part == Part::Thought { Delta::Thinking(held) } else { Delta::Text(held) }
    }

    fn go_on(&mut self, part: Part, rest: &str) -> Vec<Delta> {
        self.part = part;
        self.push(rest)
    }
}
