//! What Chat and Responses share: an input and an output count that hold their details.

use serde::Deserialize;

use crate::Error;
use crate::count::{Count, hidden, sum};
use crate::json::Members;
use crate::tally::{Media, Prompt, Tally};

const LIFETIME_DEFAULT: &str = "30m";

/// The details of either count.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Details<'a> {
    pub cached_tokens: Count,
    pub cache_write_tokens: Count,
    pub cache_creation_tokens: Count,
    pub reasoning_tokens: Count,
    #[serde(alias = "cache_creation_token_details")]
    cache_write_tokens_details: Option<Members<'a, Count>>,
    cached_tokens_details: Option<Modalities>,
    audio_tokens: Count,
    image_tokens: Count,
    video_tokens: Count,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Modalities {
    audio_tokens: Count,
    image_tokens: Count,
    video_tokens: Count,
}

fn media(audio: Count, image: Count, video: Count) -> Media {
    [audio.or_zero(), image.or_zero(), video.or_zero(), 0]
}

impl Details<'_> {
    fn media(&self) -> Media {
        media(self.audio_tokens, self.image_tokens, self.video_tokens)
    }
}

/// One of the two counts, under its dialect's name for it.
pub struct Side<'a> {
    pub member: &'static str,
    pub count: Count,
    pub details: Details<'a>,
}

pub struct Counts<'a> {
    pub input: Side<'a>,
    pub output: Side<'a>,
    pub total: Count,
    pub read: u64,
    pub written: u64,
    pub reasoning: Option<u64>,
    /// The output count leaves out reasoning. A total, where there is one, settles that instead.
    pub reasoning_apart: bool,
}

impl Counts<'_> {
    pub fn tally(&self) -> Result<Tally, Error> {
        let Counts { input, output, total, read, written, .. } = self;
        let reasoning = self.reasoning.unwrap_or(0);
        let prompt = input.count.required(input.member)?;
        let (shown, unshown) = match total.get() {
            None => {
                let apart = if self.reasoning_apart { reasoning } else { 0 };
                (output.count.required(output.member)?, apart)
            }
            // An embedding has no output count, and its total shows that it had no output.
            Some(_) => {
                let shown = output.count.or_zero();
                let unshown = hidden("total_tokens", *total, [prompt, shown])?;
                let is_cache = unshown > 0 && unshown == sum(input.member, [*read, *written])?;
                if is_cache && unshown != reasoning {
                    let why = "total_tokens adds the cached tokens to it, as if it left them out";
                    return Err(Error::Ambiguous { member: input.member, why });
                }
                (shown, unshown)
            }
        };

        let mut tally = Tally::default();
        let cached = input.details.cached_tokens_details.as_ref();
        tally.prompt(&Prompt {
            member: input.member,
            total: prompt,
            media: input.details.media(),
            read: *read,
            read_media: cached.map(|of| media(of.audio_tokens, of.image_tokens, of.video_tokens)),
            written: *written,
        })?;
        let lifetimes = input.details.cache_write_tokens_details.iter().flatten();
        let lifetimes = lifetimes.map(|(name, count)| match &**name {
            // LiteLLM passes Anthropic's names on.
            "ephemeral_5m_input_tokens" => (LIFETIME_DEFAULT, count.or_zero()),
            "ephemeral_1h_input_tokens" => ("1h", count.or_zero()),
            name => (name.trim_start_matches("ttl_").trim_end_matches("_tokens"), count.or_zero()),
        });
        tally.writes("cache_write_tokens", *written, LIFETIME_DEFAULT, lifetimes)?;
        let generated = sum(output.member, [shown, unshown])?;
        tally.output(output.member, generated, output.details.media(), reasoning)?;
        Ok(tally)
    }
}
