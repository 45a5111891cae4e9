//! Continuous batching: each step reads one token of every answer and one chunk of prompts.

use std::collections::VecDeque;

use crate::backend::{Feed, Model};
use crate::cache::{Cache, common};
use crate::embedding::Embedding;
use crate::grammar::{Constraint, Grammars};
use crate::task::Task;
use crate::wire::{Grammar, Job, Order, Refusal, Said, Stop};

/// A job joins others only if each can then grow this much, or it would lose its slot at once.
const SPARE_TOKENS: usize = 16;
/// A job waits for another to read their shared prefix, if it is at least this long.
const SHARED_TOKENS_MIN: usize = 32;

pub(crate) struct Scheduler<'a> {
    /// What the parent is yet to be told.
    pub said: Vec<Said>,
    model: Model<'a>,
    cache: Cache,
    grammars: Option<Grammars>,
    /// Each with its slot, oldest first.
    running: Vec<(usize, Task)>,
    waiting: VecDeque<Task>,
    embeddings: VecDeque<Embedding>,
}

impl<'a> Scheduler<'a> {
    pub fn new(model: Model<'a>) -> Self {
        Self {
            said: Vec::new(),
            cache: Cache::new(model.loaded.slots as usize, model.loaded.context_tokens as usize),
            model,
            grammars: None,
            running: Vec::new(),
            waiting: VecDeque::new(),
            embeddings: VecDeque::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty() && self.waiting.is_empty() && self.embeddings.is_empty()
    }

    pub fn take(&mut self, order: Order) {
        let (id, taken) = match order {
            Order::Generate(id, job) => (id, self.task(id, job).map(|t| self.waiting.push_back(t))),
            Order::Embed(id, texts) => {
                (id, Embedding::new(id, &texts, &self.model).map(|e| self.embeddings.push_back(e)))
            }
            Order::Cancel(id) => return self.cancel(id),
        };
        self.said.extend(taken.err().map(|why| Said::Refused { id, why }));
    }

    pub fn step(&mut self) {
        // Orders to embed take turns, so that a query doesn't wait for a whole corpus.
        if let Some(mut embedding) = self.embeddings.pop_front() {
            match embedding.advance(&mut self.model) {
                Some(last) => self.said.push(last),
                None => self.embeddings.push_back(embedding),
            }
        }
        self.make_room();
        // A step that starts a job ends there, so that the parent hears before the prompt is read.
        if !self.admit() && !self.running.is_empty() {
            self.feed();
        }
    }

    fn task(&mut self, id: u64, job: Job) -> Result<Task, Refusal> {
        if !self.model.loaded.generates {
            return Err(Refusal::Invalid("this model only makes embeddings".into()));
        }
        let constraint = job.grammar.as_ref().map(|grammar| self.constraint(grammar));
        Task::new(id, job, constraint.transpose().map_err(Refusal::Invalid)?, &self.model)
    }

    fn constraint(&mut self, grammar: &Grammar) -> Result<Constraint, String> {
        match &mut self.grammars {
            Some(grammars) => grammars.compile(grammar),
            none => none.insert(Grammars::new(&self.model.vocabulary)?).compile(grammar),
        }
    }

    fn cancel(&mut self, id: u64) {
        for (slot, task) in self.running.extract_if(.., |(_, task)| task.id == id) {
            self.cache.release(slot);
            self.said.push(task.done(Stop::Cancelled));
        }
        if let Some(at) = self.waiting.iter().position(|task| task.id == id) {
            self.said.extend(self.waiting.remove(at).map(|task| task.done(Stop::Cancelled)));
        }
        if let Some(at) = self.embeddings.iter().position(|embedding| embedding.id == id) {
            self.embeddings.remove(at);
            self.said.push(Said::Done {
                id,
                stop: Stop::Cancelled,
                output: 0,
                prompt_us: 0,
                decode_us: 0,
            });
        }
    }

    /// When the pool is full, the newest job goes back to wait, and later reads again what it
    /// lost. The oldest always fits alone, so each job ends.
    fn make_room(&mut self) {
        let mut at = 0;
        while let Some((slot, task)) = self.running.get(at) {
            if self.cache.reserve(&mut *self.model.backend, *slot, task.tokens.len(), 0) {
                at += 1;
            } else if let Some((slot, newest)) = self.running.pop() {
                self.cache.release(slot);
                self.waiting.push_front(newest);
            }
        }
    }

    /// Starts the first waiting job, if there is room. Smaller ones don't pass it, or it might
    /// never start.
    fn admit(&mut self) -> bool {
        let mut next = self.waiting.iter().take(self.model.loaded.slots as usize);
        let Some(at) = next.position(|task| !self.gains_by_waiting(task)) else {
            return false;
        };
        let (backend, task) = (&mut *self.model.backend, &mut self.waiting[at]);
        let Some(slot) = self.cache.claim(backend, &task.scope, &task.tokens) else { return false };
        let spare = SPARE_TOKENS * self.running.len();
        if !self.cache.reserve(backend, slot, task.tokens.len(), spare) {
            self.cache.release(slot);
            return false;
        }
        self.said.extend(task.start(self.cache.held(slot)));
        self.running.extend(self.waiting.remove(at).map(|task| (slot, task)));
        true
    }

    fn gains_by_waiting(&self, task: &Task) -> bool {
        self.running.iter().any(|(slot, other)| {
            let shared = common(&other.tokens, &task.tokens);
            shared >= SHARED_TOKENS_MIN
                && shared > self.cache.held(*slot)
                && other.scope == task.scope
                && self.model.backend.shares(*slot)
        })
    }

    fn feed(&mut self) {
        let feeds = plan(&self.running, &self.cache, self.model.chunk_tokens);
        let fed = self.model.backend.feed(&feeds);
        for feed in &feeds {
            self.cache.hold(feed.slot, feed.tokens);
        }
        let slots: Vec<usize> = feeds.iter().map(|feed| feed.slot).collect();
        let Self { running, cache, model, said, .. } = self;
        running.retain_mut(|(slot, task)| match &fed {
            Err(why) if slots.contains(slot) => {
                cache.discard(&mut *model.backend, *slot);
                said.push(Said::Refused { id: task.id, why: Refusal::Failed(why.clone()) });
                false
            }
            Ok(()) if cache.held(*slot) == task.tokens.len() => {
                let last = task.advance(model.backend.logits(*slot), &model.vocabulary, said);
                let Some(last) = last else { return true };
                cache.release(*slot);
                said.push(last);
                false
            }
            _ => true,
        });
    }
}

/// Every answer gets its token. Prompts share one chunk: short ones first, then the oldest.
fn plan<'a>(running: &'a [(usize, Task)], cache: &Cache, chunk_tokens: usize) -> Vec<Feed<'a>> {
    let mut unread: Vec<_> =
        running.iter().map(|(slot, task)| (*slot, &task.tokens[cache.held(*slot)..])).collect();
    unread.sort_by_key(|(_, tokens)| tokens.len() > chunk_tokens);
    let mut room = chunk_tokens;
    let mut feeds = Vec::new();
    for (slot, tokens) in unread {
        let taken = if tokens.len() == 1 { 1 } else { tokens.len().min(room) };
        if tokens.len() > 1 {
            room -= taken;
        }
        if taken > 0 {
            let (position, wants_logits) = (cache.held(slot), taken == tokens.len());
            feeds.push(Feed { slot, position, tokens: &tokens[..taken], wants_logits });
        }
    }
    feeds.sort_by_key(|feed| feed.slot);
    feeds
}
