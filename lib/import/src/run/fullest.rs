//! Of all the statements of one call, in all files, the one to believe.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use prism_card::Card;
use prism_usage::Imported;

use crate::index::{CallKey, call_key};
use crate::{Format, Seen};

pub(super) struct Stated {
    pub key: CallKey,
    pub format: Format,
    pub seen: Seen,
    /// Its place among the logs.
    file: usize,
}

impl Stated {
    pub fn new(format: Format, mut seen: Seen, file: usize, card: &Card) -> Option<Box<Self>> {
        if let Some(id) = card.provider_id(&seen.provider).filter(|id| *id != seen.provider) {
            seen.provider = id.into();
        }
        let key = call_key(&seen.provider, seen.metered.upstream.as_ref()?, seen.metered.part);
        Some(Box::new(Stated { key, format, seen, file }))
    }

    /// Counts only grow. Of equal statements, a finished one wins, and then the original.
    fn rank(&self) -> impl Ord {
        let Seen { metered, unfinished, t0, tags, .. } = &self.seen;
        let total: u128 = metered.usage.iter().map(|(_, quantity)| u128::from(*quantity)).sum();
        (total, !unfinished, Reverse((*t0, tags.len(), self.file)))
    }
}

#[derive(Default)]
pub(super) struct Fullest(HashMap<CallKey, Box<Stated>>);

impl Fullest {
    pub fn extend(&mut self, statements: impl IntoIterator<Item = Box<Stated>>) {
        for mut stated in statements {
            match self.0.entry(stated.key) {
                Entry::Vacant(place) => _ = place.insert(stated),
                Entry::Occupied(mut place) => {
                    if stated.rank() > place.get().rank() {
                        std::mem::swap(place.get_mut(), &mut stated);
                    }
                }
            }
        }
    }

    pub fn waiting_files(&self) -> HashSet<usize> {
        self.0.values().filter(|it| it.seen.unfinished).map(|it| it.file).collect()
    }

    /// Adds the calls of an old chain that no log has any more, and counts them.
    pub fn keep(&mut self, old: Vec<(Format, Seen)>) -> u64 {
        let before = self.0.len();
        for (format, seen) in old {
            let key = call_key(
                &seen.provider,
                seen.metered.upstream.as_deref().unwrap_or_default(),
                seen.metered.part,
            );
            let stated = Box::new(Stated { key, format, seen, file: usize::MAX });
            if self.0.get(&key).is_none_or(|logged| logged.seen.unfinished) {
                self.0.insert(key, stated);
            }
        }
        (self.0.len() - before) as u64
    }

    /// The calls to write, in order of time. The others are counted.
    #[expect(clippy::vec_box, reason = "each is freed as it is written")]
    pub fn into_new(
        self,
        known: impl FnOnce() -> HashSet<CallKey>,
        summary: &mut Imported,
    ) -> Vec<Box<Stated>> {
        let known = if self.0.is_empty() { HashSet::default() } else { known() };
        let mut calls: Vec<_> = self.0.into_values().collect();
        calls.retain(|stated| {
            let (source, is_known) = (
                summary.sources.entry(stated.format.name()).or_default(),
                known.contains(&stated.key),
            );
            source.already += u64::from(is_known);
            source.waiting += u64::from(!is_known && stated.seen.unfinished);
            !is_known && !stated.seen.unfinished
        });
        calls.sort_by_cached_key(|stated| (stated.seen.t0, stated.seen.metered.part, stated.key));
        calls
    }
}
