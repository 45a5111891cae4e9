//! What is said in a conversation. These types are stored, and are Anthropic's Messages on the wire.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Anthropic takes 5 MB of base64, and the other providers more.
pub const IMAGE_BYTES_MAX: usize = 3_750_000;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// About what a provider charges for a large image.
const IMAGE_TOKENS: u64 = 1600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    Image {
        source: Image,
    },
    /// The host's structured data. The [`FieldPolicy`](crate::FieldPolicy) decides what passes.
    Data {
        value: Value,
    },
    Thinking {
        thinking: String,
        signature: String,
    },
    RedactedThinking {
        data: String,
    },
    ToolUse(ToolCall),
    ToolResult {
        tool_use_id: String,
        content: Vec<Block>,
        is_error: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub input: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "base64")]
pub struct Image {
    pub media_type: String,
    /// In base64.
    pub data: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotAnImage {
    #[error("it is not a PNG, JPEG, GIF or WebP image")]
    Kind,
    #[error("the image is over {IMAGE_BYTES_MAX} bytes, which providers refuse")]
    Size,
}

impl Block {
    pub fn text(text: impl Into<String>) -> Self {
        Block::Text { text: text.into() }
    }

    /// Its bytes say what kind it is.
    pub fn image(bytes: &[u8]) -> Result<Self, NotAnImage> {
        let kind = infer::get(bytes).map(|it| it.mime_type()).filter(|it| IMAGE_TYPES.contains(it));
        let media_type = kind.ok_or(NotAnImage::Kind)?.into();
        if bytes.len() > IMAGE_BYTES_MAX {
            return Err(NotAnImage::Size);
        }
        Ok(Block::Image { source: Image { media_type, data: BASE64_STANDARD.encode(bytes) } })
    }

    /// An estimate.
    pub fn tokens(&self) -> u64 {
        let of = |text: &str| (text.len() as u64).div_ceil(prism_provider::BYTES_A_TOKEN);
        match self {
            Block::Text { text } | Block::Thinking { thinking: text, .. } => of(text),
            Block::RedactedThinking { .. } => 0,
            Block::Image { .. } => IMAGE_TOKENS,
            Block::Data { value } | Block::ToolUse(ToolCall { input: value, .. }) => {
                of(&value.to_string())
            }
            Block::ToolResult { content, .. } => content.iter().map(Block::tokens).sum(),
        }
    }
}

/// The text among these blocks, with a blank line between them.
pub fn text_of(blocks: &[Block]) -> String {
    let texts = blocks.iter().filter_map(|block| match block {
        Block::Text { text } => Some(text.clone()),
        Block::Data { value } => Some(value.to_string()),
        _ => None,
    });
    Vec::from_iter(texts).join("\n\n")
}

impl Message {
    pub fn user(content: impl IntoIterator<Item = Block>) -> Self {
        Message { role: Role::User, content: content.into_iter().collect() }
    }

    pub fn assistant(content: impl IntoIterator<Item = Block>) -> Self {
        Message { role: Role::Assistant, content: content.into_iter().collect() }
    }

    pub fn text(&self) -> String {
        text_of(&self.content)
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| match block {
            Block::ToolUse(call) => Some(call),
            _ => None,
        })
    }

    /// Whether a person said it, and not the model or a tool.
    pub fn is_prompt(&self) -> bool {
        self.role == Role::User && !matches!(self.content.first(), Some(Block::ToolResult { .. }))
    }

    /// An estimate.
    pub fn tokens(&self) -> u64 {
        self.content.iter().map(Block::tokens).sum()
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Message::user([Block::text(text)])
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Message::user([Block::text(text)])
    }
}
