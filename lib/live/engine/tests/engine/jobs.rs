//! Runs jobs on real models.

use std::path::PathBuf;

use prism_engine::wire::{Job, Load, Order, Refusal, Said, Stop};

use crate::child::{Engine, load};

pub fn model(name: &str) -> Load {
    load(PathBuf::from(std::env::var_os("PRISM_MODELS").expect("PRISM_MODELS")).join(name))
}

pub fn start(load: &Load) -> Engine {
    Engine::start(load).unwrap().0
}

pub fn job(prompt: &str, tokens_max: u32) -> Job {
    Job { prompt: vec![prompt.into()], tokens_max: Some(tokens_max), ..Job::default() }
}

/// Batches round differently, so these tests ask for what the model is sure of.
pub fn counting(numbers: std::ops::Range<u32>) -> String {
    numbers.map(|number| format!(" {number},")).collect()
}

#[derive(Clone, Debug, Default)]
pub struct Heard {
    pub prompt: u32,
    pub cached: u32,
    pub text: String,
    pub end: Option<Result<Stop, Refusal>>,
}

pub fn run<const N: usize>(engine: &mut Engine, jobs: [Job; N]) -> [Heard; N] {
    (0..).zip(jobs).for_each(|(id, job)| engine.send(&Order::Generate(id, job)));
    let mut all = [(); N].map(|()| Heard::default());
    while all.iter().any(|heard| heard.end.is_none()) {
        match engine.hear() {
            Said::Started { id, prompt, cached } => {
                (all[id as usize].prompt, all[id as usize].cached) = (prompt, cached)
            }
            Said::Text { id, text, .. } => all[id as usize].text += &text,
            Said::Done { id, stop, .. } => all[id as usize].end = Some(Ok(stop)),
            Said::Refused { id, why } => all[id as usize].end = Some(Err(why)),
            other => panic!("{other:?}"),
        }
    }
    all
}
