//! Each request of a session starts with the last one's messages, which are not encoded again.

use std::sync::Arc;

use serde::Serialize;

use crate::{Message, ProviderError, Request};

#[derive(Default)]
pub(super) struct Prefix {
    /// The list's name and the model, which decide how a message is encoded.
    key: (&'static str, String),
    messages: Vec<Arc<Message>>,
    /// Each item, and a comma.
    json: Vec<u8>,
}

impl Prefix {
    /// `head`'s members and then the list `name`. `items` encodes one role's messages in a row, and is
    /// told if they are the last.
    pub fn body<'a, Item: Serialize>(
        &mut self,
        head: &impl Serialize,
        name: &'static str,
        Request { model, messages, .. }: &'a Request,
        items: impl Fn(&'a [Arc<Message>], bool) -> Vec<Item>,
    ) -> Result<Vec<u8>, ProviderError> {
        let is_kept = self.key.0 == name
            && self.key.1 == *model
            && messages
                .get(self.messages.len())
                .is_some_and(|next| self.messages.last().is_none_or(|it| it.role != next.role))
            && self.messages.iter().zip(messages).all(|(kept, it)| Arc::ptr_eq(kept, it));
        if !is_kept {
            *self = Prefix { key: (name, model.clone()), ..Prefix::default() };
        }
        let encoded = |turn, is_last| {
            let each = items(turn, is_last)
                .into_iter()
                .map(|item| serde_json::to_string(&item).map(|it| it + ","));
            each.collect::<Result<String, _>>().map_err(ProviderError::lasting)
        };
        let mut turns = messages[self.messages.len()..].chunk_by(|a, b| a.role == b.role);
        let last =
            turns.next_back().map(|turn| encoded(turn, true)).transpose()?.unwrap_or_default();
        for turn in turns {
            self.json.extend(encoded(turn, false)?.bytes());
            self.messages.extend_from_slice(turn);
        }
        let head = serde_json::to_string(head).map_err(ProviderError::lasting)?;
        let head = format!(r#"{},"{name}":["#, head.strip_suffix('}').unwrap_or(&head));
        let mut body = Vec::with_capacity(head.len() + self.json.len() + last.len() + 2);
        [head.as_bytes(), &self.json, last.as_bytes()]
            .into_iter()
            .for_each(|part| body.extend_from_slice(part));
        body.pop_if(|last| *last == b',');
        body.extend(b"]}");
        Ok(body)
    }
}
