//! The system prompt: the host's instructions, its context and its skills.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;

use crate::{Block, Class, Context, Message, Spec, Tool, tool};

/// Asked at the start of each run.
#[async_trait]
pub trait ContextSource: Send + Sync {
    /// Text, or data for the field policy. An error stops the run.
    async fn context(&self, context: &Context) -> Result<Vec<Block>, String>;
}

/// The prompt has its description. The model reads its body with the tool `skill`, if it needs it.
#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub body: String,
}

pub struct PromptParts<'a> {
    pub instructions: &'a [String],
    pub context: &'a [String],
    pub skills: &'a [Skill],
    pub tools: &'a [Arc<Spec>],
}

pub trait PromptBuilder: Send + Sync {
    fn system(&self, parts: &PromptParts) -> String {
        let skills = parts.skills.iter().map(|it| format!("\n- {}: {}", it.name, it.description));
        let skills = Some(String::from_iter(skills)).filter(|it| !it.is_empty());
        let skills = skills.map(|list| {
            format!(
                "Read one of these skills with the `skill` tool before a task that it covers:{list}"
            )
        });
        // What changes most stands last, so that the rest stays in the provider's cache.
        let all = parts.instructions.iter().chain(&skills).chain(parts.context);
        Vec::from_iter(all.map(String::as_str).filter(|it| !it.is_empty())).join("\n\n")
    }

    /// A prompt, as it is to be kept and sent.
    fn input(&self, prompt: Message) -> Message {
        prompt
    }
}

pub struct DefaultPrompt;

impl PromptBuilder for DefaultPrompt {}

pub(crate) fn skill_tool(skills: Vec<Skill>) -> impl Tool {
    #[derive(Deserialize, schemars::JsonSchema)]
    struct Wanted {
        name: String,
    }
    tool("skill", Class::ReadOnly, "Read a skill's instructions", move |wanted: Wanted, _| {
        let found = skills.iter().find(|it| it.name == wanted.name).map(|it| it.body.clone());
        std::future::ready(found.ok_or_else(|| format!("there is no skill {}", wanted.name).into()))
    })
}
