//! A branch as a provider takes it: compacted, and with a result for every tool call.

use std::sync::Arc;

use serde_json::json;

use super::tree::Tree;
use crate::compact::SUMMARY_LEAD;
use crate::guard::Guard;
use crate::{Block, Body, Boundary, Choice, EntryId, Message, Role, abridged};

const INTERRUPTED: &str =
    "The run was interrupted before this call gave a result. It may or may not have taken effect.";

#[derive(Clone, Default)]
pub(super) struct View {
    pub messages: Vec<Arc<Message>>,
    /// The entry of each.
    pub ids: Vec<EntryId>,
    /// The tool calls that have no result yet.
    open: Vec<String>,
    reported: Option<u64>,
    /// For what has come since.
    estimated: u64,
}

impl View {
    /// A model can read only its own thinking.
    pub fn of(tree: &Tree, leaf: Option<EntryId>, reader: &Choice, guard: &Guard) -> Self {
        let (mut kept, mut compaction, mut judged) = (Vec::new(), None, 0);
        for entry in tree.ancestry(leaf) {
            let is_folded = compaction.is_some_and(|(_, keep_from)| entry.id < keep_from);
            match &entry.body {
                _ if is_folded && judged == kept.len() => break,
                Body::Message(message) if !is_folded => {
                    kept.push((entry.id, guard.message(message, Boundary::Provider)))
                }
                Body::Compaction { summary, keep_from } if compaction.is_none() => {
                    compaction = Some((summary, *keep_from))
                }
                Body::Choice(writer) => {
                    if (&writer.provider, &writer.model) != (&reader.provider, &reader.model) {
                        let is_thought = |it: &Block| {
                            matches!(it, Block::Thinking { .. } | Block::RedactedThinking { .. })
                        };
                        let thinkers = kept[judged..]
                            .iter_mut()
                            .filter(|it| it.1.content.iter().any(is_thought));
                        thinkers.for_each(|(_, it)| {
                            Arc::make_mut(it).content.retain(|it| !is_thought(it))
                        });
                    }
                    judged = kept.len();
                }
                _ => {}
            }
        }
        let summary = compaction.filter(|it| !it.0.is_empty());
        kept.extend(
            summary.map(|(summary, _)| (0, Arc::new([SUMMARY_LEAD, summary].concat().into()))),
        );
        let mut view = View::default();
        kept.into_iter().rev().for_each(|(id, message)| view.push(id, message));
        view
    }

    pub fn push(&mut self, id: EntryId, mut message: Arc<Message>) {
        if message.content.iter().any(is_refused) {
            mend(&mut Arc::make_mut(&mut message).content);
        }
        match message.content.first() {
            None => return,
            Some(Block::ToolResult { tool_use_id, .. }) => {
                match self.open.iter().position(|it| it == tool_use_id) {
                    Some(at) => drop(self.open.remove(at)),
                    None => return,
                }
            }
            Some(_) => self.settle(id),
        }
        if message.role == Role::Assistant {
            self.open.extend(message.tool_calls().map(|call| call.id.clone()));
        }
        self.estimated += message.tokens();
        self.messages.push(message);
        self.ids.push(id);
    }

    /// Answers the calls that a kill or a checkout left open.
    pub fn settle(&mut self, id: EntryId) {
        for tool_use_id in self.open.clone() {
            let result = Block::ToolResult {
                tool_use_id,
                content: vec![Block::text(INTERRUPTED)],
                is_error: true,
            };
            self.push(id, Message::user([result]).into());
        }
    }

    pub fn report(&mut self, tokens: u64) {
        (self.reported, self.estimated) = (Some(tokens), 0);
    }

    pub fn tokens(&self) -> (u64, bool) {
        (
            self.reported.unwrap_or(0).saturating_add(self.estimated),
            self.reported.is_some() && self.estimated == 0,
        )
    }
}

/// A provider would refuse the whole request for it, and so every later one.
fn is_refused(block: &Block) -> bool {
    match block {
        Block::Text { text } => text.trim().is_empty(),
        Block::ToolUse(call) => !call.input.is_object(),
        Block::ToolResult { content, .. } => content.iter().any(is_refused),
        _ => false,
    }
}

fn mend(blocks: &mut Vec<Block>) {
    for block in blocks.iter_mut().filter(|it| is_refused(it)) {
        match block {
            Block::ToolUse(call) => {
                let text = call.input.as_str().map_or_else(|| call.input.to_string(), String::from);
                call.input = json!({"malformed": abridged(&text, 400)});
            }
            Block::ToolResult { content, .. } => mend(content),
            _ => {}
        }
    }
    blocks.retain(|it| !is_refused(it));
}
