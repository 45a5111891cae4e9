//! The editor's prompt, as a message.

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource as Resource};
use base64::{Engine, prelude::BASE64_STANDARD};
use prism_agent::{Block, Message, NotAnImage};

use crate::invalid;

/// About a million tokens.
const TEXT_BYTES_MAX: usize = 4 << 20;

pub fn message(blocks: Vec<ContentBlock>) -> Result<Message> {
    // Providers refuse a blank block, and an editor puts one between two attachments.
    let said = blocks
        .into_iter()
        .filter(|it| !matches!(it, ContentBlock::Text(it) if it.text.trim().is_empty()));
    let message = Message::user(said.map(block).collect::<Result<Vec<_>>>()?);
    if message.text().len() > TEXT_BYTES_MAX {
        let most = TEXT_BYTES_MAX >> 20;
        return Err(invalid(format!("the prompt's text is over the limit of {most} MiB")));
    }
    Ok(message)
}

fn block(block: ContentBlock) -> Result<Block> {
    let unknown = || invalid("a prompt holds text, images, resources and links, and nothing else");
    match block {
        ContentBlock::Text(it) => Ok(Block::text(it.text)),
        ContentBlock::Image(it) => Block::image(&decoded(&it.data, "an image")?)
            .map_err(|why| invalid(format!("an image: {why}"))),
        ContentBlock::ResourceLink(it) => Ok(Block::text(format!("[{}]({})", it.name, it.uri))),
        ContentBlock::Resource(it) => match it.resource {
            Resource::TextResourceContents(it) => Ok(attached(&it.uri, &it.text)),
            Resource::BlobResourceContents(it) => blob(&it.uri, &decoded(&it.blob, &it.uri)?),
            _ => Err(unknown()),
        },
        _ => Err(unknown()),
    }
}

fn blob(uri: &str, bytes: &[u8]) -> Result<Block> {
    match (Block::image(bytes), str::from_utf8(bytes)) {
        (Err(NotAnImage::Kind), Ok(text)) if !text.contains('\0') => Ok(attached(uri, text)),
        (Err(why @ NotAnImage::Kind), _) => Err(invalid(format!("{uri}: {why}, nor UTF-8 text"))),
        (image, _) => image.map_err(|why| invalid(format!("{uri}: {why}"))),
    }
}

fn attached(uri: &str, text: &str) -> Block {
    Block::text(format!("<attachment uri={uri:?}>\n{text}\n</attachment>"))
}

fn decoded(text: &str, what: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(text).map_err(|why| invalid(format!("{what}: not base64: {why}")))
}
