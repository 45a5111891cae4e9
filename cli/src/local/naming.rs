//! From what a person calls a model to the way to it.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use prism_models::Kind;
use prism_runtime::{Device, Local, askable};

use super::{SHARED, line, listing, open};
use crate::configuration::ConfigArgs;
use crate::failure::{Failure, Outcome};
use crate::line::Line;

#[derive(Default, clap::Args)]
pub struct Flags {
    /// Where to run: auto, cpu, cuda, vulkan or metal. Only auto falls back to the CPU
    #[arg(long, value_parser = |text: &str| serde_json::from_value::<Device>(text.into()))]
    device: Option<Device>,
    /// Threads on the CPU [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u32>>,
    /// The tokens that a prompt and its answer may hold
    #[arg(long, value_name = "TOKENS")]
    context: Option<NonZero<u32>>,
    #[command(flatten)]
    pub config: ConfigArgs,
}

/// For whoever names none: the largest chat model that fits in memory now.
pub fn usual_model() -> Option<String> {
    listing::fitting(SHARED.get()?, Kind::Chat, 0).pop().map(|it| it.name)
}

/// Whether it may be of a local model, as far as is known without asking Ollama.
pub fn may_have(model: &str) -> bool {
    let is_listed = |local: &Arc<Local>| {
        local
            .library()
            .list()
            .models
            .into_iter()
            .any(|it| askable(it).name.eq_ignore_ascii_case(model))
    };
    let mut prefixes = prism_provider::presets().iter().flat_map(|it| &it.model_prefixes);
    !prefixes.any(|it| model.starts_with(it)) || SHARED.get().is_some_and(is_listed)
}

/// That, or else Ollama's first.
pub async fn any_model(local: &Local) -> Outcome<String> {
    if let Some(name) = usual_model() {
        return Ok(name);
    }
    let first = local.ollama_models().await.unwrap_or_default().into_iter().next();
    first.map(|it| format!("ollama:{}", it.name)).ok_or_else(|| {
        Failure::new("no local chat model is installed that fits in memory")
            .hint("fetch one with `prism pull OWNER/REPO`")
    })
}

impl Flags {
    /// The way to a model that is named by a path, or by enough of its name, and its whole name.
    pub async fn reach(&self, model: &str) -> Outcome<(Line, String)> {
        let Flags { device, threads, context, .. } = *self;
        let local = open(&self.config, false, |it| {
            it.device = device.unwrap_or(it.device);
            (it.threads, it.context) = (threads.or(it.threads), context.or(it.context));
        })?;
        let is_path = local.library().resolve(model).is_err() && Path::new(model).exists();
        let name = match is_path {
            true => local.register(model.as_ref()).map_err(Failure::new)?,
            false => whole_name(&local, model).await?,
        };
        let is_own = is_path || device.is_some() || threads.or(context).is_some();
        Ok((line(&self.config, local, Some(&*name).filter(|_| !is_own)).await?, name))
    }
}

pub async fn whole_name(local: &Local, part: &str) -> Outcome<String> {
    let mut listed = local.library().list().models.into_iter().map(askable);
    if listed.any(|it| it.name == part) {
        return Ok(part.into());
    }
    let unknown = match local.library().guess(part) {
        Ok(model) => return Ok(askable(model).name),
        Err(why) => why,
    };
    let tag = part.trim_start_matches("ollama:");
    let mut tags = local.ollama_models().await.unwrap_or_default().into_iter().map(|it| it.name);
    let found = tags.find(|it| it == tag || it.strip_suffix(":latest") == Some(tag));
    found.map(|tag| format!("ollama:{tag}")).ok_or_else(|| {
        Failure::new(unknown).hint("give a path, or fetch one with `prism pull OWNER/REPO`")
    })
}
