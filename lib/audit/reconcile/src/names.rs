//! Says when two spellings are of one model. Only a card's exact names make them so.

use foldhash::HashMap;
use prism_card::Card;

/// The makers whose models others resell under the same name.
const MAKERS: [&str; 3] = ["anthropic", "openai", "google"];

pub(crate) struct Names<'c> {
    card: Option<&'c Card>,
    provider: Option<&'c str>,
    /// By the one spelling that stands for all of a model's.
    numbers: HashMap<String, u32>,
    resolved: HashMap<String, (String, bool)>,
    pub spellings: Vec<String>,
}

impl<'c> Names<'c> {
    pub fn new(card: Option<&'c Card>, provider: Option<&str>) -> Self {
        let provider = card.zip(provider).and_then(|(card, provider)| card.provider_id(provider));
        Names {
            card,
            provider,
            numbers: <_>::default(),
            resolved: <_>::default(),
            spellings: Vec::new(),
        }
    }

    pub fn same_provider(&self, one: &str, other: &str) -> bool {
        let id = |name| self.card?.provider_id(name);
        one.eq_ignore_ascii_case(other) || id(one).is_some_and(|one| Some(one) == id(other))
    }

    /// The number of a model that a receipt names.
    pub fn of_receipt(&mut self, name: &str) -> u32 {
        let (spelling, _) = self.resolve(name);
        self.number(spelling)
    }

    /// The number of a bill's model, if the card or a receipt has its name.
    pub fn of_bill(&mut self, name: &str) -> Option<u32> {
        [name, &name.replace(' ', "-"), &name.replace([' ', '.'], "-")].into_iter().find_map(
            |name| match self.resolve(name) {
                (spelling, true) => Some(self.number(spelling)),
                (spelling, false) => self.numbers.get(&spelling).copied(),
            },
        )
    }

    fn number(&mut self, spelling: String) -> u32 {
        *self.numbers.entry(spelling).or_insert_with_key(|spelling| {
            self.spellings.push(spelling.clone());
            self.spellings.len() as u32 - 1
        })
    }

    /// The spelling that stands for `name`, and whether the card has it.
    fn resolve(&mut self, name: &str) -> (String, bool) {
        if let Some(known) = self.resolved.get(name) {
            return known.clone();
        }
        let lower = name.trim().to_lowercase();
        let at = |provider: &str, name: &str| {
            Some(self.card?.named(provider, name).next()?.model.to_lowercase())
        };
        let by_maker = |name: &str| MAKERS.iter().find_map(|maker| at(maker, &without_cloud(name)));
        let anywhere =
            || self.card?.document().providers.keys().find_map(|provider| at(provider, &lower));
        let found = match self.provider {
            Some(cloud @ ("aws" | "vertex" | "azure")) => {
                by_maker(&lower).or_else(|| at(cloud, &lower))
            }
            Some(provider) => at(provider, &lower),
            None => by_maker(&lower).or_else(anywhere),
        };
        let resolved = found.map_or((lower, false), |spelling| (spelling, true));
        self.resolved.insert(name.to_owned(), resolved.clone());
        resolved
    }
}

/// The maker's own id inside Bedrock's (`us.anthropic.ID-v1:0`) or Vertex's (`ID@DATE`).
fn without_cloud(name: &str) -> String {
    let Some((_, id)) = ["anthropic.", "openai."].iter().find_map(|maker| name.split_once(maker))
    else {
        return name.trim_end_matches("@default").replace('@', "-");
    };
    let is_version = |end: &str| {
        !end.is_empty() && end.bytes().all(|byte| byte.is_ascii_digit() || byte == b':')
    };
    id.rsplit_once("-v").filter(|(_, end)| is_version(end)).map_or(id, |(id, _)| id).to_owned()
}
