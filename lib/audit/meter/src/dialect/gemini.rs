//! Gemini's `usageMetadata`, where thoughts and tools' prompts stand beside the two counts.

use serde::Deserialize;

use crate::count::{Count, hidden, rest, sum};
use crate::json::{self, Word};
use crate::tally::{Media, Prompt, Tally};
use crate::{Error, Metered, tier};

/// The API leaves out counts of zero. Google's Python SDK saves the names in snake case.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Block<'a> {
    #[serde(alias = "prompt_token_count")]
    prompt_token_count: Count,
    #[serde(alias = "cached_content_token_count")]
    cached_content_token_count: Count,
    #[serde(alias = "tool_use_prompt_token_count")]
    tool_use_prompt_token_count: Count,
    #[serde(alias = "candidates_token_count")]
    #[serde(alias = "responseTokenCount", alias = "response_token_count")]
    candidates_token_count: Count,
    #[serde(alias = "thoughts_token_count")]
    thoughts_token_count: Count,
    #[serde(alias = "total_token_count")]
    total_token_count: Count,
    #[serde(alias = "prompt_tokens_details", alias = "promptTokenDetails")]
    prompt_tokens_details: Shares<'a>,
    #[serde(alias = "cache_tokens_details")]
    cache_tokens_details: Shares<'a>,
    #[serde(alias = "tool_use_prompt_tokens_details")]
    tool_use_prompt_tokens_details: Shares<'a>,
    #[serde(alias = "candidates_tokens_details")]
    #[serde(alias = "responseTokensDetails", alias = "response_tokens_details")]
    candidates_tokens_details: Shares<'a>,
    #[serde(alias = "traffic_type")]
    traffic_type: Option<Word<'a>>,
    #[serde(alias = "service_tier")]
    service_tier: Option<Word<'a>>,
}

type Shares<'a> = Option<Vec<Share<'a>>>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Share<'a> {
    modality: Option<Word<'a>>,
    #[serde(alias = "token_count")]
    token_count: Count,
}

/// The media among `whole` tokens. Real lists often fall short of it, and the rest is text.
fn media(member: &'static str, whole: u64, shares: &Shares) -> Result<Media, Error> {
    rest(member, whole, shares.iter().flatten().map(|share| share.token_count.or_zero()))?;
    let mut media = Media::default();
    let [audio, image, video, other] = &mut media;
    for share in shares.iter().flatten() {
        let kind = match share.modality.as_deref() {
            None | Some("TEXT" | "MODALITY_UNSPECIFIED") => continue,
            Some("AUDIO") => &mut *audio,
            // A document's pages are billed as images.
            Some("IMAGE" | "DOCUMENT") => &mut *image,
            Some("VIDEO") => &mut *video,
            Some(_) => &mut *other,
        };
        *kind = sum(member, [*kind, share.token_count.or_zero()])?;
    }
    Ok(media)
}

pub fn read(text: &str) -> Result<Metered, Error> {
    let block: Block = json::parse(text)?;
    let mut tally = Tally::default();

    let member = "promptTokenCount";
    let prompt = block.prompt_token_count.required(member)?;
    let read = block.cached_content_token_count.or_zero();
    let read_media = media("cachedContentTokenCount", read, &block.cache_tokens_details)?;
    let is_split = block.cache_tokens_details.is_some_and(|shares| !shares.is_empty());
    tally.prompt(&Prompt {
        member,
        total: prompt,
        media: media(member, prompt, &block.prompt_tokens_details)?,
        read,
        read_media: is_split.then_some(read_media),
        written: 0,
    })?;

    let (member, tools) = ("toolUsePromptTokenCount", block.tool_use_prompt_token_count.or_zero());
    let tool_media = media(member, tools, &block.tool_use_prompt_tokens_details)?;
    tally.prompt(&Prompt { member, total: tools, media: tool_media, ..Prompt::default() })?;

    let (member, answer) = ("candidatesTokenCount", block.candidates_token_count.or_zero());
    let thoughts = block.thoughts_token_count.or_zero();
    let parts = [prompt, tools, answer, thoughts];
    let unshown = hidden("totalTokenCount", block.total_token_count, parts)?;
    let output = sum(member, [answer, thoughts, unshown])?;
    tally.output(member, output, media(member, answer, &block.candidates_tokens_details)?, 0)?;

    Ok(Metered {
        usage: tally.0,
        reasoning: block.thoughts_token_count.get(),
        tier: [block.traffic_type, block.service_tier].iter().flatten().find_map(|word| tier(word)),
        raw_usage: json::compact(text),
        ..Metered::default()
    })
}
