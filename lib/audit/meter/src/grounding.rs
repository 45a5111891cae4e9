//! Gemini's searches, which its candidates show and its usage doesn't.

use std::collections::BTreeSet;

use serde::{Deserialize, de::IgnoredAny};

use crate::{Error, json::Word, tally::Tally, tools};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub struct Metadata<'a> {
    #[serde(alias = "web_search_queries")]
    web_search_queries: Option<Vec<Word<'a>>>,
    #[serde(alias = "image_search_queries")]
    image_search_queries: Option<Vec<Word<'a>>>,
    #[serde(alias = "retrieval_queries")]
    retrieval_queries: Option<Vec<IgnoredAny>>,
    #[serde(alias = "grounding_chunks")]
    grounding_chunks: Option<Vec<Source>>,
}

#[derive(Deserialize)]
struct Source {
    maps: Option<IgnoredAny>,
}

/// The grounding of a whole response. Chunks and candidates repeat queries, which are billed once.
#[derive(Default)]
pub struct Grounding<'a> {
    web: BTreeSet<Word<'a>>,
    images: BTreeSet<Word<'a>>,
    retrieval: bool,
    maps: bool,
}

impl<'a> Grounding<'a> {
    pub fn see(&mut self, metadata: Metadata<'a>) {
        let asked = |query: &Word| !query.trim().is_empty();
        self.web.extend(metadata.web_search_queries.into_iter().flatten().filter(asked));
        self.images.extend(metadata.image_search_queries.into_iter().flatten().filter(asked));
        self.retrieval |= metadata.retrieval_queries.is_some_and(|queries| !queries.is_empty());
        self.maps |= metadata.grounding_chunks.iter().flatten().any(|from| from.maps.is_some());
    }

    pub fn add_to(&self, tally: &mut Tally, model: Option<&str>) -> Result<(), Error> {
        // Before Gemini 3 the fee is for the grounded prompt, however many queries it took.
        let model = model.and_then(|model| model.rsplit('/').next()).unwrap_or_default();
        let by_prompt = model.starts_with("gemini-1.") || model.starts_with("gemini-2.");
        let queries = self.web.len() as u64;
        tally.add("web_search", if by_prompt { queries.min(1) } else { queries })?;
        tools::add(tally, "image_search", self.images.len() as u64)?;
        tools::add(tally, "retrieval", self.retrieval.into())?;
        tools::add(tally, "maps", self.maps.into())
    }
}
