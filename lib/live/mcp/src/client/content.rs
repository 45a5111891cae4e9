//! A server's result as a model can take it. What is left out is named.

use base64::{Engine, prelude::BASE64_STANDARD};
use prism_agent::{Block, Output};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};

use super::secrets::Secrets;

/// About 25,000 tokens.
const TEXT_BYTES_MAX: usize = 100_000;
/// Each is sent again with every later call of the model.
const IMAGES_MAX: usize = 4;

#[derive(Default)]
struct Gathered {
    texts: Vec<String>,
    images: Vec<Block>,
}

pub(super) fn output(result: CallToolResult, secrets: &Secrets) -> Output {
    let mut gathered = Gathered::default();
    result.content.into_iter().for_each(|block| gathered.add(block));
    let Gathered { mut texts, images } = gathered;
    texts.extend(
        result.structured_content.filter(|it| !repeats(it, &texts)).map(|it| it.to_string()),
    );

    let mut text = secrets.hide(&texts.join("\n\n"));
    let bytes = text.len();
    if bytes > TEXT_BYTES_MAX {
        text.truncate(text.floor_char_boundary(TEXT_BYTES_MAX));
        text += &format!("\n[cut: these are the first {} of {bytes} bytes]", text.len());
    }
    // Providers refuse an empty block.
    let text = match text.trim() {
        "" => images.is_empty().then(|| Block::text("[no content]")),
        _ => Some(Block::text(text)),
    };
    let content = text.into_iter().chain(images).collect();
    Output { content, is_error: result.is_error == Some(true), ..Output::default() }
}

/// A server is asked to give it as text too, and the Python SDK wraps a bare value in `result`.
fn repeats(structured: &Value, texts: &[String]) -> bool {
    texts.iter().any(|text| {
        let parsed = serde_json::from_str::<Value>(text).ok();
        *structured == json!({"result": text})
            || parsed.is_some_and(|it| *structured == it || *structured == json!({"result": it}))
    })
}

impl Gathered {
    fn add(&mut self, block: ContentBlock) {
        let text = match block {
            ContentBlock::Text(it) => it.text,
            ContentBlock::Image(it) => return self.image("an image", &it.data),
            ContentBlock::Resource(it) => match it.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => {
                    format!("[resource {uri}]\n{text}")
                }
                ResourceContents::BlobResourceContents { uri, blob, .. } => {
                    return self.image(&format!("the resource {uri}"), &blob);
                }
                _ => "[left out: a resource of an unknown kind]".into(),
            },
            ContentBlock::ResourceLink(it) => {
                let about = it.description.map(|it| format!(" {it}")).unwrap_or_default();
                format!("[link to {} at {}]{about}", it.name, it.uri)
            }
            ContentBlock::Audio(it) => format!("[left out: audio, {}]", it.mime_type),
            _ => "[left out: content of an unknown kind]".into(),
        };
        self.texts.push(text);
    }

    fn image(&mut self, what: &str, base64: &str) {
        let image = match BASE64_STANDARD.decode(base64) {
            Ok(bytes) => Block::image(&bytes).map_err(|why| why.to_string()),
            Err(_) => Err("it is not in base64".into()),
        };
        let why = match image {
            Ok(image) if self.images.len() < IMAGES_MAX => return self.images.push(image),
            Ok(_) => format!("a result may have {IMAGES_MAX} images"),
            Err(why) => why,
        };
        self.texts.push(format!("[left out: {what}; {why}]"));
    }
}
