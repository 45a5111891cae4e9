//! The faults of an answer that show without knowing what it should say.

use crate::line::Heard;

/// So many of the same lines or words at the end are a loop.
const REPEATS_MAX: usize = 8;
const PERIOD_WORDS_MAX: usize = 40;

pub fn check(heard: Heard) -> Result<String, String> {
    let words = Vec::from_iter(heard.text.split_whitespace().rev());
    let loops = |period: usize| {
        let end = words.get(..period * REPEATS_MAX).unwrap_or_default();
        let has_letters = end.iter().any(|it| it.contains(char::is_alphabetic));
        has_letters && end.chunks(period).all(|it| it == &end[..period])
    };
    match () {
        () if words.is_empty() && !heard.reasoning.is_empty() => Err("it only thought"),
        () if words.is_empty() => Err("its answer was empty"),
        () if (1..=PERIOD_WORDS_MAX).any(loops) => Err("its answer went round in a loop"),
        () if heard.finish_reason == "length" => Err("its answer was cut off at max_tokens"),
        () => Ok(heard.text),
    }
    .map_err(String::from)
}
