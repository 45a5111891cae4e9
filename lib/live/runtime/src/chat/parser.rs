//! Sorts a model's text, as it comes, into reasoning, content and tool calls.

pub(super) const THINK: &str = "<think>";
pub(super) const THOUGHT: &str = "</think>";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    /// It may yet open with [`THINK`].
    Start,
    Reasoning,
    Content,
    Calls,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Delta {
    pub reasoning: String,
    pub content: String,
}

pub(super) struct Parser {
    part: Part,
    after_reasoning: Part,
    /// The tag that starts the calls.
    open: Option<String>,
    /// What may be the start of a tag, or all the text of the calls.
    held: String,
    /// White space after a tag is only layout.
    follows_tag: bool,
    /// Up to and with the tag that ends the reasoning.
    pub reasoning_tokens: u32,
}

impl Parser {
    pub fn new(part: Part, after_reasoning: Part, open: Option<String>) -> Self {
        let follows_tag = part == Part::Reasoning;
        Parser {
            part,
            after_reasoning,
            open,
            held: String::new(),
            follows_tag,
            reasoning_tokens: 0,
        }
    }

    /// `output` counts the tokens so far.
    pub fn push(&mut self, text: &str, output: u32) -> Delta {
        let mut delta = Delta::default();
        self.held.push_str(text);
        while self.step(&mut delta, output) {}
        delta
    }

    /// What was held back in case a tag would follow. The text from here on is of calls.
    pub fn end_prose(&mut self) -> Delta {
        let mut delta = Delta::default();
        match std::mem::replace(&mut self.part, Part::Calls) {
            Part::Start | Part::Content => delta.content = std::mem::take(&mut self.held),
            Part::Reasoning => delta.reasoning = std::mem::take(&mut self.held).trim_end().into(),
            Part::Calls => {}
        }
        delta
    }

    /// Only after [`end_prose`](Self::end_prose).
    pub fn calls(&self) -> &str {
        &self.held
    }

    /// Returns whether it came to another part.
    fn step(&mut self, delta: &mut Delta, output: u32) -> bool {
        if self.follows_tag {
            self.held = self.held.trim_start().into();
            self.follows_tag = self.held.is_empty();
        }
        let (said, own) = match self.part {
            Part::Calls => return false,
            Part::Start => return self.start(),
            Part::Content => (&mut delta.content, None),
            Part::Reasoning => {
                self.reasoning_tokens = output;
                (&mut delta.reasoning, Some(THOUGHT))
            }
        };
        // The grammar takes over at `open` even in the middle of a thought.
        let tags = || own.into_iter().chain(self.open.as_deref());
        if let Some((at, tag)) = tags().filter_map(|tag| Some((self.held.find(tag)?, tag))).min() {
            said.push_str(self.held[..at].trim_end());
            let (part, skipped) =
                if Some(tag) == own { (self.after_reasoning, tag.len()) } else { (Part::Calls, 0) };
            self.held.drain(..at + skipped);
            (self.part, self.follows_tag) = (part, true);
            return true;
        }
        let may_start = |tag: &str| {
            let mut ends = self
                .held
                .char_indices()
                .rev()
                .take(tag.len())
                .map(|(at, _)| at)
                .collect::<Vec<_>>();
            ends.retain(|at| tag.starts_with(&self.held[*at..]));
            self.held[..ends.last().copied().unwrap_or(self.held.len())].trim_end().len()
        };
        let sure = tags().map(may_start).min().unwrap_or(self.held.len());
        said.extend(self.held.drain(..sure));
        false
    }

    fn start(&mut self) -> bool {
        match self.held.trim_start() {
            text if let Some(rest) = text.strip_prefix(THINK) => {
                (self.held, self.part, self.follows_tag) = (rest.into(), Part::Reasoning, true);
            }
            text if THINK.starts_with(text) => return false,
            _ => self.part = Part::Content,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_are_the_same_wherever_the_text_is_split() {
        for (part, text, expected) in [
            (Part::Start, "\n<think>\né < b\n</think>\n\nSo <t> é ", ["é < b", "So <t> é ", ""]),
            (Part::Reasoning, "\nhm</thin</think>Yes\n<call>{}", ["hm</thin", "Yes", "<call>{}"]),
            (Part::Start, " a <think>b</think> <cal", ["", " a <think>b</think> <cal", ""]),
            (Part::Start, "<think>so <call>{", ["so", "", "<call>{"]),
            (Part::Start, "<think></think><thi", ["", "<thi", ""]),
            (Part::Start, "<thi", ["", "<thi", ""]),
        ] {
            let characters = Vec::from_iter(text.chars());
            for size in 1..=characters.len() {
                let mut parser = Parser::new(part, Part::Content, Some("<call>".into()));
                let chunks = characters.chunks(size).map(String::from_iter);
                let mut deltas = Vec::from_iter(chunks.map(|it| parser.push(&it, 0)));
                deltas.push(parser.end_prose());
                let (reasoning, content): (String, String) =
                    deltas.into_iter().map(|it| (it.reasoning, it.content)).unzip();
                assert_eq!([&reasoning, &content, parser.calls()], expected, "{text:?} by {size}");
            }
        }
    }
}
