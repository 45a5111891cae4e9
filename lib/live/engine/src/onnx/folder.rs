//! What genai_config.json says.

use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

const CONFIG: &str = "genai_config.json";

#[derive(Deserialize)]
struct Config {
    model: Folder,
}

#[derive(Deserialize)]
pub(super) struct Folder {
    r#type: String,
    pub context_length: u32,
    pub vocab_size: usize,
    /// One, or a list.
    #[serde(default)]
    pub eos_token_id: Value,
    decoder: Value,
}

impl Folder {
    pub fn read(folder: &Path) -> Result<Self, String> {
        let text = text(folder, CONFIG)?.ok_or(format!("it has no {CONFIG}"))?;
        let Config { model } = parse(CONFIG, &text)?;
        if let Some(setting) = strings(&text).find(|string| reaches_out(string)) {
            return Err(format!(
                "{CONFIG} sets {setting:?}, with which a model could run a program or write \
                 files; take it out"
            ));
        }
        // These pad what they read, and so need the padding token that Prism takes away.
        if model.decoder["pipeline"].as_array().is_some_and(|stages| !stages.is_empty()) {
            return Err("it is a pipeline for an NPU; use the model's CPU or CUDA folder".into());
        }
        Ok(model)
    }

    /// What the graph was built for, unless that is the CPU.
    pub fn provider(&self) -> Option<String> {
        let first = self.decoder["session_options"]["provider_options"][0].as_object()?;
        first.keys().next().map(|name| name.to_lowercase()).filter(|name| name != "cpu")
    }

    /// Past this many tokens, Phi-3 and Phi-4 encode every position another way.
    pub fn short_tokens_max(&self) -> Option<usize> {
        let tokens = match &*self.r#type {
            "phi3" | "phimoe" => 4096,
            "phi3small" => 8192,
            _ => return None,
        };
        Some(tokens)
    }
}

/// `None` if there is no such file.
pub(super) fn text(folder: &Path, name: &str) -> Result<Option<String>, String> {
    let mut text = String::new();
    let file = std::fs::File::open(folder.join(name)).map(encoding_rs_io::DecodeReaderBytes::new);
    match file.and_then(|mut file| file.read_to_string(&mut text)) {
        Ok(_) => Ok(Some(text)),
        Err(why) if why.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(why) => Err(format!("{name}: {why}")),
    }
}

pub(super) fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|why| format!("{name}: {why}"))
}

/// Every string of a JSON text. A parsed value would hide the first of two equal keys, and the
/// library obeys both.
fn strings(mut json: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        json = &json[json.find('"')?..];
        let mut rest = serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>();
        rest.next()?.ok()?;
        let string;
        (string, json) = json.split_at(rest.byte_offset());
        Some(serde_json::from_str(string).unwrap_or_default())
    })
}

/// A model is data, often a stranger's, and ONNX Runtime would do as these settings say.
fn reaches_out(setting: &str) -> bool {
    let is_runtime = ["session.", "ep.", "optimization."].iter().any(|it| setting.starts_with(it));
    let names_file = ["file", "path", "folder"].iter().any(|it| setting.contains(it));
    ["custom_ops_library", "enable_profiling", "ep.context_enable"].contains(&setting)
        || is_runtime && names_file
}
