//! What the clouds' bills share: most of their rows are not for models.

use crate::mapping::Names;
use crate::words::{Words, mentions};
use crate::{Kind, Model, Row};

/// In the name of a service that sells nothing but models.
const MODEL_SERVICES: [&str; 10] = [
    "bedrock edition",
    "bedrockfoundationmodels",
    "openai",
    "foundry models",
    "gemini api",
    "generative language",
    "claude",
    "llama",
    "mistral",
    "deepseek",
];

/// In the name of one that also sells training, storage or speech.
const MIXED_SERVICES: [&str; 7] = [
    "bedrock",
    "vertex",
    "agent platform",
    "cognitive services",
    "ai services",
    "foundry",
    "generative ai",
];

/// In the description of a charge for a model.
const MODEL_WORDS: [&str; 14] = [
    "token",
    "gemini",
    "claude",
    "gpt",
    "openai",
    "llama",
    "mistral",
    "deepseek",
    "grok",
    "nova",
    "titan",
    "embedding",
    "imagen",
    "grounding",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Models,
    Mixed,
    Other,
}

/// What the bill calls a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Category {
    Usage,
    Purchase,
    Tax,
    Credit,
    Adjustment,
}

impl Service {
    pub fn named(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let has = |any: &[&str]| any.iter().any(|part| name.contains(part));
        if has(&MODEL_SERVICES) {
            Service::Models
        } else if has(&MIXED_SERVICES) && !name.contains("agentcore") {
            Service::Mixed
        } else {
            Service::Other
        }
    }

    pub fn kind(self, category: Category, description: &str, names: &Names) -> Kind {
        let for_a_model =
            || mentions(description, &MODEL_WORDS) || names.model(description).is_some();
        match (self, category) {
            (Service::Other, _) => Kind::OtherService,
            (_, Category::Tax) => Kind::Tax,
            (_, Category::Credit) => Kind::Usage,
            (Service::Mixed, _) if !for_a_model() => Kind::OtherService,
            (_, Category::Purchase) => Kind::Fee,
            _ => Kind::Usage,
        }
    }
}

/// A cloud has a line for each tier, so one that names a meter and no tier is the standard one.
pub fn describe<'a>(text: &'a str, names: &Names, row: &mut Row<'a>) {
    Words::of(text, names).fill(row);
    row.tier = row.tier.take().or(row.meter.map(|_| "standard".into()));
}

/// A marketplace sells each model as a service, whose rows name only the meter.
pub fn name_by_service<'a>(service: &'a str, names: &Names, row: &mut Row<'a>) {
    if mentions(service, &["bedrock edition"]) || service.starts_with("Claude ") {
        row.model = Model::Described(Words::of(service, names).remainder.into());
    }
}

/// Google bills the Gemini API and Vertex AI together.
pub fn google_provider(service: &str) -> &'static str {
    if mentions(service, &["gemini api", "generative language"]) { "google" } else { "vertex" }
}
