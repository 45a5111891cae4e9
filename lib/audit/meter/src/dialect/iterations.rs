//! Anthropic's `iterations`: the model calls behind one response.

use prism_receipt::Money;
use serde_json::value::RawValue;

use super::anthropic::Block;
use crate::count::{rest, sum};
use crate::json::{self, Word};
use crate::{Error, Metered};

#[derive(Default)]
pub struct Iterations<'a> {
    /// The entries that the top-level counts already hold.
    inside: Vec<Block<'a>>,
    outside: Vec<(Block<'a>, &'a str)>,
    fallback: Option<Word<'a>>,
}

impl<'a> Iterations<'a> {
    pub fn new(entries: &[&'a RawValue]) -> Result<Self, Error> {
        let entries = entries.iter().map(|entry| Ok((json::parse(entry.get())?, entry.get())));
        let entries: Vec<(Block, _)> = entries.collect::<Result<_, Error>>()?;
        let last = entries.iter().rev().find(|(entry, _)| kind(entry) == "fallback_message");
        let fell_back = last.is_some();
        let fallback = last.and_then(|(entry, _)| entry.model.clone());
        let mut all = Iterations { fallback, ..Iterations::default() };
        for (entry, text) in entries {
            // After a fallback, the top-level counts are those of the model that answered.
            let inside = match kind(&entry) {
                "message" => !fell_back || (entry.model.is_some() && entry.model == all.fallback),
                "fallback_message" => entry.model == all.fallback,
                _ => false,
            };
            match inside {
                true => all.inside.push(entry),
                false => all.outside.push((entry, text)),
            }
        }
        Ok(all)
    }

    /// The model that answered in place of the one that was asked.
    pub fn fallback(&self) -> Option<&str> {
        self.fallback.as_deref()
    }

    pub fn check(&self, top: &Block) -> Result<(), Error> {
        let inputs = self.inside.iter().map(|entry| entry.input_tokens.or_zero());
        let outputs = self.inside.iter().map(|entry| entry.output_tokens.or_zero());
        rest("input_tokens", top.input_tokens.required("input_tokens")?, inputs)?;
        rest("output_tokens", top.output_tokens.required("output_tokens")?, outputs).map(drop)
    }

    /// The blocks that best say how long the main call's writes live. In a stream, the top-level
    /// split is that of the first iteration alone.
    pub fn split<'b>(&'b self, top: &'b Block<'a>) -> Result<&'b [Block<'a>], Error> {
        let mut written = 0;
        for entry in &self.inside {
            written = sum("iterations", [written, entry.written()?])?;
        }
        let is_whole = !self.inside.is_empty()
            && self.inside.iter().all(|entry| entry.cache_creation.is_some())
            && written == top.written()?;
        Ok(if is_whole { &self.inside } else { std::slice::from_ref(top) })
    }

    /// The main call, then one for each entry outside it.
    pub fn calls(&self, main: Metered) -> Result<Vec<Metered>, Error> {
        let further = self.outside.iter().zip(1..);
        let further = further.map(|((entry, text), part)| call(&main, entry, text, part));
        let mut calls = further.collect::<Result<Vec<_>, _>>()?;
        calls.insert(0, main);
        Ok(calls)
    }
}

fn kind<'b>(entry: &'b Block) -> &'b str {
    entry.r#type.as_deref().unwrap_or("message")
}

fn call(main: &Metered, entry: &Block, text: &str, part: u64) -> Result<Metered, Error> {
    let mut usage = entry.tally(std::slice::from_ref(entry))?.0;
    // Where the block can't show that the tokens are billed as usual, they get meters of their own.
    let prefix = match kind(entry) {
        "compaction" | "advisor_message" => None,
        "message" | "fallback_message" => usage.get("output").is_none().then_some("declined"),
        _ => Some("iteration"),
    };
    if let Some(prefix) = prefix {
        usage = usage.iter().map(|(meter, &count)| (format!("{prefix}_{meter}"), count)).collect();
    }
    let inherited = || main.model.clone().filter(|_| kind(entry) == "compaction");
    Ok(Metered {
        model: entry.model.as_deref().map(str::to_owned).or_else(inherited),
        upstream: None,
        part,
        usage,
        reasoning: entry.reasoning().filter(|_| prefix.is_none()),
        tier: main.tier.clone(),
        fast: main.fast && kind(entry) != "advisor_message",
        geo: main.geo.clone(),
        stated: main.stated.map(|_| Money::ZERO),
        raw_usage: json::compact(text),
    })
}
