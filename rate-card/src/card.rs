//! A card that has been checked, with its digest and an index of its names.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::{HashMap, HashMapExt};
use prism_receipt::{Hash, canonicalize};

use crate::format::VERSION;
use crate::{Document, Endpoint, Error, check, from_json};

/// Some twenty times the built-in card.
pub const CARD_BYTES_MAX: u64 = 32 << 20;
const BUILT_IN: &str = include_str!("../data/card.json");

pub struct Card {
    document: Document,
    text: Cow<'static, str>,
    digest: Hash,
    /// Places in `endpoints`, by provider and name in lower case, and by id.
    by_name: HashMap<String, Vec<u32>>,
    by_id: Vec<u32>,
}

impl Card {
    /// It is read on first use. A test holds it to the checks that other cards get when read.
    pub fn built_in() -> &'static Card {
        static CARD: LazyLock<Card> = LazyLock::new(|| {
            Card::indexed(serde_json::from_str(BUILT_IN).expect("a test reads it"), BUILT_IN.into())
        });
        &CARD
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        #[derive(serde::Deserialize)]
        #[serde(expecting = "a rate card")]
        struct Versioned {
            v: u64,
        }
        match from_json(text)? {
            Versioned { v: VERSION } => Card::checked(from_json(text)?, text),
            Versioned { v } => {
                Err(Error::new("v", format!("version {v} is not one that this Prism reads")))
            }
        }
    }

    pub fn new(document: Document) -> Result<Self, Error> {
        let text = serde_json::to_string(&document).map_err(|why| Error::new("", why))?;
        Card::checked(document, &text)
    }

    fn checked(document: Document, text: &str) -> Result<Self, Error> {
        check::document(&document)?;
        let canonical = canonicalize(text).map_err(|why| Error::new("", why))?;
        Ok(Card::indexed(document, in_lines(&String::from_utf8_lossy(&canonical)).into()))
    }

    /// `text` is the canonical form, but for line ends.
    fn indexed(document: Document, text: Cow<'static, str>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::with_capacity(2 * document.endpoints.len());
        for (at, endpoint) in (0..).zip(&document.endpoints) {
            endpoint.names().for_each(|name| {
                by_name.entry(key(&endpoint.provider, name)).or_default().push(at)
            });
        }
        let mut by_id: Vec<_> = (0..document.endpoints.len() as u32).collect();
        by_id.sort_by_key(|at| &document.endpoints[*at as usize].id);
        Card {
            digest: Hash::of_parts(text.split('\n').map(str::as_bytes)),
            document,
            text,
            by_name,
            by_id,
        }
    }

    /// The SHA-256 of the card's canonical form, which saving it another way doesn't change.
    pub fn digest(&self) -> Hash {
        self.digest
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn endpoint(&self, id: &str) -> Option<&Endpoint> {
        let endpoint = |at: &u32| &self.document.endpoints[*at as usize];
        let found = self.by_id.binary_search_by(|at| endpoint(at).id.as_str().cmp(id));
        found.ok().map(|place| endpoint(&self.by_id[place]))
    }

    /// The card's id for a provider of this id or alias.
    pub fn provider_id(&self, name: &str) -> Option<&str> {
        let providers = &self.document.providers;
        let by_alias = || {
            providers.iter().find(|(id, it)| {
                it.aliases.iter().chain([*id]).any(|it| it.eq_ignore_ascii_case(name))
            })
        };
        providers.get_key_value(name).or_else(by_alias).map(|(id, _)| id.as_str())
    }

    /// A provider's endpoints, one for each region, that have exactly this name in any case.
    pub fn named<'c>(
        &'c self,
        provider_id: &str,
        name: &str,
    ) -> impl Iterator<Item = &'c Endpoint> + Clone + use<'c> {
        let places = self.by_name.get(&key(provider_id, name)).into_iter().flatten();
        places.map(|at| &self.document.endpoints[*at as usize])
    }
}

pub(crate) fn key(provider: &str, name: &str) -> String {
    let mut key = [provider, " ", name].concat();
    key.make_ascii_lowercase();
    key
}

/// Gives each endpoint a line of its own, so that a change to a card can be read in a diff.
fn in_lines(canonical: &str) -> String {
    let mut lines = String::with_capacity(canonical.len());
    let (mut depth, mut in_string, mut escaped) = (0, false, false);
    for c in canonical.chars() {
        lines.push(c);
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => in_string = !in_string,
            '{' | '[' if !in_string => depth += 1,
            '}' | ']' if !in_string => depth -= 1,
            ',' if !in_string && depth <= 2 => lines.push('\n'),
            _ => {}
        }
    }
    lines + "\n"
}
