//! Following a response to its final usage.

use prism_receipt::Text;
use serde_json::value::RawValue;

use crate::event::Event;
use crate::json::{self, Word};
use crate::tools::{self, Item};
use crate::{Error, Metered, count::Count, dialect, frames::Frames};
use crate::{grounding::Grounding, tally::Tally};

pub fn read(provider: &str, text: &str) -> Result<Vec<Metered>, Error> {
    let frames = Frames::new(text);
    let values = frames.values()?;
    let mut seen = Seen { streamed: values.streamed, done: frames.done, ..Seen::default() };
    for text in values.values.into_iter().filter_map(|value| json::object(Some(value))) {
        seen.event(text)?;
    }
    // A call that failed after it was counted is still billed, so usage outranks an error.
    let failure = seen.failure.take().map(|code| Error::Failed { code });
    seen.finish(provider).map_err(|error| failure.unwrap_or(error))
}

/// What the events so far have said. Counts are cumulative, so a later one replaces an earlier.
#[derive(Default)]
struct Seen<'a> {
    streamed: bool,
    done: bool,
    model: Option<Word<'a>>,
    id: Option<Word<'a>>,
    tier: Option<String>,
    usage: Option<Text<'a>>,
    is_final: bool,
    pending: bool,
    /// The model has stopped, so a usage from here on is final.
    stopped: bool,
    failure: Option<String>,
    items: Vec<Item<'a>>,
    searches: Count,
    grounding: Grounding<'a>,
}

impl<'a> Seen<'a> {
    fn event(&mut self, text: &'a str) -> Result<(), Error> {
        let mut event: Event = json::parse(text)?;
        self.failure = event.failure().or(self.failure.take());
        let inner = match event.r#type.as_deref() {
            Some("message_start") => return self.message_start(event.message),
            Some("message_delta") => return self.message_delta(event.usage),
            Some("response.output_item.done") => {
                self.items.extend(event.item.take());
                return Ok(());
            }
            Some(_) => json::object(event.response),
            // Bedrock's last event. In other dialects `metadata` is the caller's.
            None if self.streamed && event.id.is_none() && event.usage.is_none() => {
                json::object(event.metadata)
            }
            None => None,
        };
        match inner {
            Some(text) => self.body(json::parse(text)?, text),
            None => self.body(event, text),
        }
    }

    fn message_start(&mut self, message: Option<&'a RawValue>) -> Result<(), Error> {
        if self.usage.is_some() {
            return Err(Error::Several);
        }
        let message: Event = json::parse(json::object(message).unwrap_or("{}"))?;
        (self.model, self.id) = (message.model, message.id);
        self.usage = json::object(message.usage).map(Text::from);
        Ok(())
    }

    fn message_delta(&mut self, usage: Option<&RawValue>) -> Result<(), Error> {
        if let Some(delta) = json::object(usage) {
            self.usage = Some(json::overlay(self.usage.as_deref().unwrap_or("{}"), delta)?.into());
            self.is_final = true;
        }
        Ok(())
    }

    fn body(&mut self, mut event: Event<'a>, text: &'a str) -> Result<(), Error> {
        self.failure = event.failure().or(self.failure.take());
        self.tier = event.tier().unwrap_or(self.tier.take());
        self.pending = event.is_pending() || event.done == Some(false);
        self.stopped |= event.prompt_feedback.is_some_and(|said| said.block_reason.is_some());
        let is_gemini = event.usage_metadata.is_some();
        let is_chat_chunk = event.object.as_deref() == Some("chat.completion.chunk")
            || (self.streamed && event.choices.is_some());
        let mut usage = event.usage.or(event.usage_metadata);
        usage = usage.or(event.x_groq.and_then(|groq| groq.usage));
        let choices = event.choices.or(event.candidates).unwrap_or_default();
        // Some streams keep a running count on every chunk, which a cut leaves too low.
        let running = (is_chat_chunk && !choices.is_empty()) || (is_gemini && self.streamed);
        for choice in choices {
            self.stopped |= choice.finish_reason.is_some_and(|reason| !reason.is_empty());
            usage = usage.or(choice.usage);
            choice.grounding_metadata.into_iter().for_each(|found| self.grounding.see(found));
        }

        let named = |word: &Word| !word.is_empty();
        let id = event.id.take().or(event.response_id).filter(named);
        let is_ollama = event.done == Some(true) || event.prompt_eval_count.is_some();
        if let Some(usage) = usage.map(RawValue::get).or(is_ollama.then_some(text)) {
            let other_id = id.is_some() && self.id.is_some() && id != self.id;
            if self.is_final && (other_id || !(is_chat_chunk || is_gemini)) {
                return Err(Error::Several);
            }
            self.usage = Some(usage.into());
            self.is_final = !self.pending && (!running || self.stopped || self.done);
        }
        self.id = id.or(self.id.take());
        self.model = event.model.or(event.model_version).filter(named).or(self.model.take());

        if let Some(output) = event.output.filter(|output| output.get().starts_with('[')) {
            // Some servers send the items one by one, and leave the last event's list empty.
            let items: Vec<Item> = json::parse(output.get())?;
            if !items.is_empty() {
                self.items = items;
            }
        }
        if let Some(searches) = event.tool_usage.and_then(|tools| tools.web_search) {
            self.searches = searches.num_requests;
        }
        Ok(())
    }

    fn finish(self, provider: &str) -> Result<Vec<Metered>, Error> {
        let block = match self.usage {
            Some(block) if self.is_final => block,
            None if !self.pending && (!self.streamed || self.done) => return Err(Error::NoUsage),
            _ => return Err(Error::Unfinished),
        };
        let mut calls = dialect::read(provider, &block, self.model.as_deref())?;
        for call in &mut calls {
            call.upstream = self.id.as_deref().map(str::to_owned);
            call.tier = call.tier.take().or_else(|| self.tier.clone());
        }
        if let Some(main) = calls.first_mut() {
            let mut tally = Tally(std::mem::take(&mut main.usage));
            if !dialect::counts_tools(&block)? {
                tools::add_items(&mut tally, &self.items, self.searches)?;
            }
            self.grounding.add_to(&mut tally, main.model.as_deref())?;
            main.usage = tally.0;
        }
        Ok(calls)
    }
}
