//! What an engine and its parent say: one JSON value a line, on the engine's stdin and stdout.
//!
//! The first line in is a [`Load`], which [`Said::Loaded`] or [`Said::Unloadable`] answers. Each
//! later line is an [`Order`]. Each job ends with exactly one of `Done`, `Embedded` and `Refused`.
//! The engine exits when its stdin closes. Both ends are the same build, so nothing is versioned.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Load {
    pub path: PathBuf,
    pub format: Format,
    pub device: Device,
    /// The most that one job may hold: its prompt and its answer. It is also all the memory that
    /// the slots have between them, so long jobs take turns.
    pub context_tokens: u32,
    /// How many jobs run at once. Later ones wait their turn inside the engine.
    pub slots: u32,
    /// The most to use. With none, the physical cores that the process may use.
    pub threads: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Format {
    Gguf,
    /// `library` is onnxruntime-genai's shared library. With none, the system looks for it.
    Onnx {
        library: Option<PathBuf>,
    },
}

/// Only `Auto` may end on the CPU. Any other that can't be had fails the load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    #[default]
    Auto,
    Cpu,
    Cuda,
    Vulkan,
    Metal,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "nearly every order is a job")]
pub enum Order {
    Generate(u64, Job),
    Embed(u64, Vec<String>),
    /// The job, if it is still there, frees its slot and is `Done` with [`Stop::Cancelled`].
    Cancel(u64),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// Each piece is tokenized alone, control tokens too, so a cut inside the spelling of one keeps
    /// it text. The engine adds the start token if the model wants one and the prompt lacks it.
    pub prompt: Vec<String>,
    /// Jobs reuse each other's prefixes only within one scope.
    pub scope: String,
    /// With none, the answer may fill the context.
    pub tokens_max: Option<u32>,
    pub sampling: Sampling,
    /// The answer ends before the first of these. No part of one is ever said.
    pub stops: Vec<String>,
    pub grammar: Option<Grammar>,
}

/// The default is greedy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sampling {
    pub temperature: f32,
    pub top_p: Option<f32>,
    pub top_k: Option<u32>,
    pub min_p: Option<f32>,
    pub frequency_penalty: f32,
    pub presence_penalty: f32,
    pub seed: Option<u64>,
}

/// The answer, or its end, is `open`, JSON that fits `schema`, and `close`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grammar {
    pub schema: serde_json::Value,
    pub open: String,
    pub close: String,
    /// That may come again, after white space.
    pub repeats: bool,
    pub from: From,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum From {
    #[default]
    Start,
    /// The model writes freely until it has written `open` itself, if it ever does.
    Open,
    /// It writes freely until it has written this, such as `</think>`.
    After(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Said {
    Loaded(Loaded),
    /// The engine then exits.
    Unloadable(String),
    /// The job has a slot. `cached` of its `prompt` tokens were there already.
    Started {
        id: u64,
        prompt: u32,
        cached: u32,
    },
    /// Whole characters, control tokens spelt out. `output` counts the job's tokens so far.
    Text {
        id: u64,
        text: String,
        output: u32,
    },
    /// `output` includes the token that ended the answer. `decode_us` runs from the first token.
    Done {
        id: u64,
        stop: Stop,
        output: u32,
        prompt_us: u64,
        decode_us: u64,
    },
    /// One vector of unit length for each input.
    Embedded {
        id: u64,
        vectors: Vec<Vec<f32>>,
        prompt: u32,
    },
    Refused {
        id: u64,
        why: Refusal,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Loaded {
    /// Where it really runs. Never `Auto`.
    pub device: Device,
    pub device_name: String,
    /// Why it is on the CPU, wholly or in part, when `Auto` was asked for.
    pub fell_back: Option<String>,
    pub context_tokens: u32,
    pub slots: u32,
    pub threads: u32,
    /// Jinja.
    pub chat_template: Option<String>,
    pub start_token: String,
    pub end_token: String,
    /// The spelling of each token that text must not turn into.
    pub control_tokens: Vec<String>,
    pub generates: bool,
    pub embeds: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stop {
    End,
    /// One of the job's `stops`.
    Text(String),
    /// `tokens_max`, or the context, was reached.
    Length,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Refusal {
    PastContext {
        prompt: u32,
        context: u32,
    },
    /// The job asks for what this model or engine can't do, such as a schema with no grammar.
    Invalid(String),
    Failed(String),
}
