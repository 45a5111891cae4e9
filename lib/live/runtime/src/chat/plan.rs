//! The job for a chat, and how its text is to be read.

use prism_engine::wire::{From, Grammar, Job};
use serde_json::json;

use super::calls::Syntax;
use super::dialect::Dialect;
use super::parser::{Parser, Part, THINK, THOUGHT};
use super::request::Chat;
use crate::trouble::Result;

pub(super) struct Plan {
    pub job: Job,
    pub parser: Parser,
    pub syntax: Syntax,
    pub tools: Vec<String>,
    pub must_call: bool,
    /// A call in bare JSON has no tag at which a grammar could start. So the job stops at one of
    /// these starts of a call, and a second job writes the call under this grammar.
    pub bare: Option<(Vec<String>, Grammar)>,
}

impl Plan {
    pub fn new(mut chat: Chat, dialect: &Dialect, scope: String) -> Result<Self> {
        let prompt = dialect.prompt(chat.messages, &chat.tools, chat.variables)?;
        let is_thinking = prompt.last().is_some_and(|it| it.trim_end().ends_with(THINK));
        let from = if is_thinking { From::After(THOUGHT.into()) } else { From::Start };
        chat.tools.retain(|it| chat.named.as_ref().is_none_or(|name| *name == it.name));
        let syntax = dialect.syntax();
        let (open, tools) =
            (syntax.open.trim(), Vec::from_iter(chat.tools.iter().map(|it| it.name.clone())));
        let calls = |open: &str, from| Grammar {
            schema: syntax.schema(&chat.tools),
            open: open.into(),
            close: syntax.close.clone(),
            repeats: syntax.repeats && chat.may_call_several,
            from,
        };
        let (mut tag, mut bare, mut first, mut then) = (None, None, Part::Start, Part::Content);
        let grammar = if chat.must_call {
            (first, then) = (Part::Calls, Part::Calls);
            Some(calls(&syntax.open, from))
        } else if tools.is_empty() {
            chat.schema.map(|schema| Grammar { schema, from, ..Grammar::default() })
        } else if open.is_empty() {
            let starts = |name: &String| {
                [": ", ":"].map(|colon| format!("{{\"name\"{colon}{}", json!(name)))
            };
            let starts = Vec::from_iter(tools.iter().flat_map(starts));
            chat.stops.extend(starts.clone());
            bare = Some((starts, calls("", From::Start)));
            None
        } else {
            // Without its white space, so that no spelling of the tag escapes the grammar.
            tag = Some(open.to_owned());
            Some(calls(open, From::Open))
        };
        let parser = Parser::new(if is_thinking { Part::Reasoning } else { first }, then, tag);
        let Chat { tokens_max, sampling, stops, must_call, .. } = chat;
        let job = Job { prompt, scope, tokens_max, sampling, stops, grammar };
        Ok(Plan { job, parser, syntax, tools, must_call, bare })
    }
}
