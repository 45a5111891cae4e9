//! The `[judge]` table of `prism.toml`.

use std::collections::BTreeMap;
use std::num::NonZero;

#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The verifiers, as a client of the router would name them. None means the usual ones.
    pub models: Vec<String>,
    /// The one that reads cited abstracts, in the place of `models`.
    pub groundedness_model: Option<String>,
    /// The operator's word on the lineage of models that the card can't speak for.
    pub families: BTreeMap<String, String>,
    /// Lineages that the card lacks. They are listed so that a misspelt one is no new lineage.
    pub other_families: Vec<String>,
    pub max_latency_ms: Option<u64>,
    pub answer_tokens: Option<NonZero<u32>>,
    pub arxiv_url: Option<String>,
    pub crossref_url: Option<String>,
    /// An address at which arXiv and Crossref can reach the operator.
    pub mailto: Option<String>,
}
