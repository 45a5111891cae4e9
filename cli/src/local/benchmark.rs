//! Times a local model as a client meets it, so that every engine is timed alike.

use std::num::NonZero;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use prism_report::figures::count;
use prism_report::terminal::{Mark, Page};
use serde::Serialize;
use serde_json::json;

use crate::failure::{Failure, Outcome};
use crate::line::{Heard, Line};

const PURPOSE: &str = prism_usage::BENCHMARK.1;
/// Each is one token in the usual vocabularies.
const WORDS: [&str; 8] =
    ["river", "stone", "light", "paper", "garden", "window", "music", "winter"];
const TASK: &str = "Write a very long story that uses those words.";

#[derive(Clone, Copy, clap::Args)]
pub struct Load {
    /// About how long each prompt is
    #[arg(long, value_name = "TOKENS", default_value = "512", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    prompt_tokens: u32,
    /// The most that each answer may have
    #[arg(long, value_name = "TOKENS", default_value = "128", value_parser = clap::value_parser!(u32).range(2..))]
    tokens: u32,
    /// How many times to measure; each figure is their median
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZero<u8>,
    /// Also measure the total rate of so many answers at once
    #[arg(long, value_name = "N")]
    streams: Option<NonZero<u8>>,
}

impl Default for Load {
    fn default() -> Self {
        Load { prompt_tokens: 512, tokens: 128, runs: NonZero::<u8>::MIN, streams: None }
    }
}

/// A rate is absent if no answer was long enough to give one.
#[derive(Serialize)]
pub struct Figures {
    model: String,
    /// Ollama doesn't say.
    device: Option<String>,
    runs: u8,
    prompt_tokens: Option<u64>,
    output_tokens: Option<u64>,
    /// To the first token of the first call, with any load.
    warm_up_ms: Option<u64>,
    first_token_ms: Option<u64>,
    /// For the same prompt again.
    repeated_first_token_ms: Option<u64>,
    prompt_tokens_per_second: Option<u64>,
    decode_tokens_per_second: Option<u64>,
    streams: Option<NonZero<u8>>,
    total_tokens_per_second: Option<u64>,
}

fn rate(tokens: u64, time: Duration) -> Option<u64> {
    let half = time.as_micros() / 2;
    (u128::from(tokens) * 1_000_000 + half).checked_div(time.as_micros())?.try_into().ok()
}

fn median<T>(all: &[T], of: impl Fn(&T) -> Option<u64>) -> Option<u64> {
    let mut all = Vec::from_iter(all.iter().filter_map(of));
    all.sort_unstable();
    all.get(all.len() / 2).copied()
}

fn first_ms(heard: &Heard) -> Option<u64> {
    heard.span?.0.as_micros().div_ceil(1000).try_into().ok()
}

pub fn decode_rate(heard: &Heard) -> Option<u64> {
    let (first, last) = heard.span?;
    rate(heard.meter("output")?.checked_sub(1).filter(|it| *it > 0)?, last - first)
}

pub fn device(heard: &Heard) -> Option<String> {
    let text = |name| heard.telemetry[name].as_str().map(String::from);
    Some(super::place(&text("device_name")?, &text("fell_back")))
}

pub async fn measure(line: &Line, model: &str, load: Load) -> Outcome<Figures> {
    // No two share a beginning, so none is found in a cache.
    let prompt = |tokens: u32| {
        let words = (0..tokens).map(|_| WORDS[fastrand::usize(..WORDS.len())]);
        format!("{} {}\n\n{TASK}", fastrand::u32(..), Vec::from_iter(words).join(" "))
    };
    let ask = async |prompt: &str, tokens: u32| {
        let messages = json!([{"role": "user", "content": prompt}]);
        let request = json!({"model": super::asked(model), "messages": messages, "max_tokens": tokens, "temperature": 0});
        line.chat(request, PURPOSE, drop).await
    };
    let (warm_up, mut cold, mut repeated) = (ask(&prompt(8), 8).await?, Vec::new(), Vec::new());
    let mut totals = Vec::new();
    for _ in 0..load.runs.get() {
        let text = prompt(load.prompt_tokens);
        cold.push(ask(&text, load.tokens).await?);
        repeated.push(ask(&text, 2).await?);
        let prompts = Vec::from_iter((0..load.streams.map_or(0, NonZero::get)).map(|_| prompt(8)));
        let start = Instant::now();
        let all = try_join_all(prompts.iter().map(|it| ask(it, load.tokens))).await?;
        let tokens: Option<u64> = all.iter().map(|it| it.meter("output")).sum();
        totals.push(tokens.and_then(|tokens| rate(tokens, start.elapsed())));
    }
    if cold.iter().all(|it| it.span.is_none()) {
        return Err(Failure::new(format!("{model} gave only empty answers")));
    }
    Ok(Figures {
        model: model.into(),
        device: device(&warm_up),
        runs: load.runs.get(),
        prompt_tokens: median(&cold, |it| Some(it.meter("input")? + it.meter("cache_read")?)),
        output_tokens: median(&cold, |it| it.meter("output")),
        warm_up_ms: first_ms(&warm_up),
        first_token_ms: median(&cold, first_ms),
        repeated_first_token_ms: median(&repeated, first_ms),
        prompt_tokens_per_second: median(&cold, |it| rate(it.meter("input")?, it.span?.0)),
        decode_tokens_per_second: median(&cold, decode_rate),
        streams: load.streams,
        total_tokens_per_second: load.streams.and(median(&totals, |it| *it)),
    })
}

impl Figures {
    pub fn render(&self) -> String {
        let (mut page, known) =
            (Page::default(), |it: Option<u64>| it.map_or("unknown".into(), count));
        let [decode, prompt, first, again, warm_up, tokens_in, tokens_out] = [
            self.decode_tokens_per_second,
            self.prompt_tokens_per_second,
            self.first_token_ms,
            self.repeated_first_token_ms,
            self.warm_up_ms,
            self.prompt_tokens,
            self.output_tokens,
        ]
        .map(known);
        page.headline(Mark::Note, &format!("{} writes {decode} tokens a second", self.model));
        page.gap();
        page.field("device", self.device.as_deref().unwrap_or("its server doesn't say"));
        page.field("first token", &format!("{first} ms, and {again} ms for the same prompt again"));
        page.field("prompt", &format!("{prompt} tokens a second, over {tokens_in}"));
        page.field("decode", &format!("{decode} tokens a second, over {tokens_out}"));
        if let Some(streams) = self.streams {
            let total = known(self.total_tokens_per_second);
            page.field(&format!("{streams} at once"), &format!("{total} tokens a second in all"));
        }
        page.field("first call", &format!("{warm_up} ms, with any load"));
        page.gap();
        let runs = prism_report::figures::some(self.runs, "run");
        page.aside(2, &format!("Medians of {runs}, timed at the client. Each call has a receipt."));
        page.into()
    }
}
