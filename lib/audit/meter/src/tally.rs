//! Cutting nested counts into disjoint meters.

use prism_receipt::{Text, Usage};

use crate::count::{rest, sum};
use crate::{Error, json};

/// Tokens that aren't text: audio, image, video, and any other kind.
pub type Media = [u64; 4];

const INPUT: [&str; 4] = ["input_audio", "input_image", "input_video", "input_other"];
const READ: [&str; 4] =
    ["cache_read_audio", "cache_read_image", "cache_read_video", "cache_read_other"];
const OUTPUT: [&str; 4] = ["output_audio", "output_image", "output_video", "output_other"];

/// An input count that holds its cached tokens and its media.
#[derive(Default)]
pub struct Prompt {
    pub member: &'static str,
    pub total: u64,
    pub media: Media,
    pub read: u64,
    /// The media among the tokens read, if the block says.
    pub read_media: Option<Media>,
    /// Taken out of `input`, and left for [`Tally::writes`].
    pub written: u64,
}

impl Prompt {
    /// The media that were not cached, and those that were read from the cache.
    fn split_media(&self) -> Result<(Media, Media), Error> {
        let [audio, _, _, other] = self.media;
        match self.read_media {
            _ if self.read == 0 && self.written == 0 && self.read_media.is_none() => {
                Ok((self.media, Media::default()))
            }
            Some(read) if self.written == 0 => {
                let mut fresh = self.media;
                for (fresh, read) in fresh.iter_mut().zip(read) {
                    *fresh = rest("the prompt's count of a modality", *fresh, [read])?;
                }
                Ok((fresh, read))
            }
            _ if self.read == self.total => Ok((Media::default(), self.media)),
            _ if audio == self.total && self.written == 0 => {
                Ok(([audio.saturating_sub(self.read), 0, 0, 0], [self.read, 0, 0, 0]))
            }
            // Images and video mostly cost what text does, so little hangs on which were cached.
            _ if audio == 0 && other == 0 => Ok(Default::default()),
            _ => Err(Error::Ambiguous {
                member: self.member,
                why: "it holds audio and cached tokens, and doesn't say how they overlap",
            }),
        }
    }
}

#[derive(Default)]
pub struct Tally(pub Usage<'static>);

impl Tally {
    pub fn add(&mut self, meter: impl Into<Text<'static>>, count: u64) -> Result<(), Error> {
        if count > 0 {
            let meter = meter.into();
            let count = sum(&meter, [count, self.0.get(&meter).copied().unwrap_or(0)])?;
            self.0.set(meter, count);
        }
        Ok(())
    }

    pub fn prompt(&mut self, prompt: &Prompt) -> Result<(), Error> {
        let Prompt { member, total, read, written, .. } = *prompt;
        rest(member, total, prompt.media)?;
        rest(member, total, [read, written])?;
        let (fresh, cached) = prompt.split_media()?;
        self.add("input", rest(member, total, fresh.into_iter().chain([read, written]))?)?;
        self.add("cache_read", rest("the cached count", read, cached)?)?;
        self.media(INPUT, fresh)?;
        self.media(READ, cached)
    }

    /// An output count that holds its media and its reasoning.
    pub fn output(
        &mut self,
        member: &'static str,
        total: u64,
        media: Media,
        reasoning: u64,
    ) -> Result<(), Error> {
        rest(member, total, media.into_iter().chain([reasoning]))?;
        self.add("output", rest(member, total, media)?)?;
        self.media(OUTPUT, media)
    }

    /// Cache writes, some of them with a lifetime. The others have the provider's `default` one.
    pub fn writes<'a>(
        &mut self,
        member: &'static str,
        total: u64,
        default: &str,
        lifetimes: impl Iterator<Item = (&'a str, u64)> + Clone,
    ) -> Result<(), Error> {
        self.add("cache_write", rest(member, total, lifetimes.clone().map(|(_, count)| count))?)?;
        for (lifetime, count) in lifetimes.filter(|(_, count)| *count > 0) {
            match lifetime == default {
                true => self.add("cache_write", count)?,
                false => self.add(format!("cache_write_{}", json::name(lifetime)), count)?,
            }
        }
        Ok(())
    }

    fn media(&mut self, meters: [&'static str; 4], media: Media) -> Result<(), Error> {
        meters.into_iter().zip(media).try_for_each(|(meter, count)| self.add(meter, count))
    }
}
