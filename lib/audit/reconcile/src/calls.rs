//! The receipts' side of a comparison: what was owed for each call, with each call counted once.

use foldhash::HashMap;
use prism_chain::Fold;
use prism_receipt::{
    Attempt, Charge, Currency, Draft, Hash, Kind, Money, Period, Price, Receipt, ReceiptId, Text,
    Time,
};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// What a provider was owed: the cost of its calls, and of failed attempts that it billed.
    Cost,
    /// What the issuer charged one org, with margin and adjustments.
    Charged,
}

/// Which receipts an invoice is about.
#[derive(Clone, Debug, Serialize)]
pub struct Scope {
    pub basis: Basis,
    pub period: Period,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub org: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    #[serde(rename = "includes_synthetic")]
    pub synthetic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum State {
    Priced(Currency),
    Absorbed(Currency),
    Adjustment(Currency),
    Unpriced,
    Refused,
}

/// What many receipts have in common, kept once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape<'a> {
    pub provider: Option<Text<'a>>,
    pub state: State,
    pub covered: bool,
    pub synthetic: bool,
    pub imported: bool,
    /// Its rate was stale or its usage estimated, so the provider's figure may rightly differ.
    pub approximate: bool,
}

/// One call, failed attempt or adjustment.
pub(crate) struct Entry {
    /// A digest of `provider`, `upstream` and `part`: receipts that share it are of one call.
    call: Option<[u8; 15]>,
    id: ReceiptId,
    pub t0: Time,
    pub t1: Time,
    /// On the scope's basis.
    pub amount: Money,
    shape: u32,
    /// Another receipt of the same call is the one that counts.
    pub repeated: bool,
}

/// A fold that keeps an entry for every call, since any later receipt may be of the same one.
pub struct Calls<'s> {
    pub(crate) scope: &'s Scope,
    shapes: HashMap<Shape<'static>, u32>,
    /// One list for each worker, so that merging copies nothing. A receipt's absorbed attempts
    /// follow its entry.
    entries: Vec<Vec<Entry>>,
}

impl<'s> Calls<'s> {
    pub fn new(scope: &'s Scope) -> Self {
        Calls { scope, shapes: HashMap::default(), entries: vec![Vec::new()] }
    }

    fn push(&mut self, receipt: &Receipt, call: Option<[u8; 15]>, shape: Shape, amount: Money) {
        let known: &HashMap<Shape, u32> = &self.shapes;
        let shape = known.get(&shape).copied().unwrap_or_else(|| {
            let provider = shape.provider.map(|provider| provider.into_owned().into());
            self.number(Shape { provider, ..shape })
        });
        let (id, Draft { t0, t1, .. }) = (receipt.stamp.id, &receipt.draft);
        self.entries[0].push(Entry { call, id, t0: *t0, t1: *t1, amount, shape, repeated: false });
    }

    fn number(&mut self, shape: Shape<'static>) -> u32 {
        let next = self.shapes.len() as u32;
        *self.shapes.entry(shape).or_insert(next)
    }

    /// Settles which receipt of each call counts.
    pub(crate) fn finish(mut self) -> Entries {
        let mut shapes: Vec<_> = self.shapes.into_iter().collect();
        shapes.sort_unstable_by_key(|(_, number)| *number);
        let shapes: Vec<_> = shapes.into_iter().map(|(shape, _)| shape).collect();

        let mut calls = Vec::new();
        for (list, entries) in self.entries.iter().enumerate() {
            let keyed =
                entries.iter().enumerate().filter_map(|(at, entry)| Some((entry.call?, at)));
            calls.extend(keyed.map(|(call, at)| (call, list as u8, at as u32)));
        }
        calls.sort_unstable_by_key(|(call, ..)| {
            u128::from_be_bytes(std::array::from_fn(|at| call[at % 15]))
        });
        for same in calls.chunk_by_mut(|a, b| a.0 == b.0).filter(|same| same.len() > 1) {
            same.sort_unstable_by_key(|&(_, list, at)| {
                let entry = &self.entries[list as usize][at as usize];
                let Shape { state, imported, covered, .. } = &shapes[entry.shape as usize];
                (
                    !matches!(state, State::Priced(_)),
                    *state == State::Refused,
                    *imported,
                    entry.id,
                    entry.amount,
                    entry.t0,
                    *covered,
                )
            });
            for &(_, list, at) in &same[1..] {
                let entries = &mut self.entries[list as usize][at as usize..];
                let is_absorbed =
                    |it: &&Entry| matches!(shapes[it.shape as usize].state, State::Absorbed(_));
                let attempts = entries[1..].iter().take_while(is_absorbed).count();
                entries[..=attempts].iter_mut().for_each(|entry| entry.repeated = true);
            }
        }
        Entries { shapes, entries: self.entries }
    }
}

impl Fold for Calls<'_> {
    fn add(&mut self, receipt: &Receipt) {
        let (draft, scope) = (&receipt.draft, self.scope);
        if scope.org.as_ref().is_some_and(|org| *org != draft.org) {
            return;
        }
        let shape = |state, provider: Option<_>| Shape {
            provider: provider.map(Text::Borrowed),
            state,
            covered: false,
            synthetic: draft.synthetic,
            imported: draft.is_imported(),
            approximate: false,
        };
        match &draft.kind {
            Kind::Adjustment(it) if scope.basis == Basis::Charged => {
                self.push(
                    receipt,
                    None,
                    shape(State::Adjustment(it.currency), None),
                    it.change.signed(),
                );
            }
            Kind::Call(call) => {
                let (state, amount) = match (&call.charge, scope.basis) {
                    (Some(Charge::Priced { price, .. }), Basis::Cost) => {
                        (State::Priced(price.currency), price.cost)
                    }
                    (Some(Charge::Priced { price, charged, .. }), _) => {
                        (State::Priced(price.currency), *charged)
                    }
                    (Some(Charge::Unpriced { .. }), _) => (State::Unpriced, Money::ZERO),
                    (None, _) => (State::Refused, Money::ZERO),
                };
                let provider = call.provider.as_deref();
                let approximate = call.estimated || call.price().is_some_and(|price| price.stale);
                let key =
                    (call.upstream.as_deref().filter(|_| scope.synthetic || !draft.synthetic)).map(
                        |upstream| {
                            call_key(provider.unwrap_or_default(), upstream, call.part.unwrap_or(0))
                        },
                    );
                let own = Shape { covered: call.covered, approximate, ..shape(state, provider) };
                self.push(receipt, key, own, amount);
                for Attempt { price, provider, .. } in &call.attempts {
                    if let (Some(Price { currency, cost, stale, .. }), Basis::Cost) =
                        (price, scope.basis)
                    {
                        let absorbed = shape(State::Absorbed(*currency), provider.as_deref());
                        self.push(receipt, None, Shape { approximate: *stale, ..absorbed }, *cost);
                    }
                }
            }
            _ => {}
        }
    }

    fn merge(&mut self, mut other: Self) {
        let mut renumbered = vec![0; other.shapes.len()];
        for (shape, number) in other.shapes {
            renumbered[number as usize] = self.number(shape);
        }
        let entries = other.entries.iter_mut().flatten();
        entries.for_each(|entry| entry.shape = renumbered[entry.shape as usize]);
        self.entries.extend(other.entries);
    }
}

fn call_key(provider: &str, upstream: &str, part: u64) -> [u8; 15] {
    let (length, part) = ((provider.len() as u32).to_le_bytes(), part.to_le_bytes());
    let digest = Hash::of(&[&length[..], &part, provider.as_bytes(), upstream.as_bytes()].concat());
    digest.0.as_chunks().0[0]
}

pub(crate) struct Entries {
    shapes: Vec<Shape<'static>>,
    entries: Vec<Vec<Entry>>,
}

impl Entries {
    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&Entry, &Shape<'static>)> {
        self.entries.iter().flatten().map(|entry| (entry, &self.shapes[entry.shape as usize]))
    }
}

impl Scope {
    /// A call that names no provider may have been any provider's, unless it was refused.
    pub(crate) fn admits(&self, shape: &Shape) -> bool {
        match (&self.provider, &shape.provider) {
            (Some(wanted), Some(provider)) => wanted.eq_ignore_ascii_case(provider),
            (Some(_), None) => shape.state == State::Unpriced,
            (None, _) => true,
        }
    }
}

impl State {
    pub fn currency(self) -> Option<Currency> {
        match self {
            State::Priced(currency) | State::Absorbed(currency) | State::Adjustment(currency) => {
                Some(currency)
            }
            State::Unpriced | State::Refused => None,
        }
    }
}
