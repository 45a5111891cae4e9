//! One receipt, with its arithmetic worked out.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, str::FromStr};

use prism_chain::Fold;
use prism_receipt::{
    Charge, Currency, Draft, Hash, Invalid, Kind, Money, Receipt, ReceiptId, Stamp, check, cost,
};
use serde::Serialize;

/// How a person names a receipt.
#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    Id(ReceiptId),
    Hash(Hash),
}

impl FromStr for Wanted {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let id = ReceiptId::from_typed(text).map(Wanted::Id);
        (id.or_else(|_| Hash::from_typed(text).map(Wanted::Hash)))
            .map_err(|_| Invalid("a whole receipt id (rcp_ and 26 characters) or hash"))
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Wanted::Id(id) => id.fmt(f),
            Wanted::Hash(hash) => hash.fmt(f),
        }
    }
}

/// Keeps the lines of the receipts so named. Ids are unique only within a chain.
pub struct Pick {
    wanted: Wanted,
    lines: BTreeSet<String>,
}

impl Pick {
    pub fn new(wanted: Wanted) -> Self {
        Pick { wanted, lines: BTreeSet::new() }
    }

    pub fn explain(&self) -> Vec<Why<'_>> {
        let checked = check(self.lines.iter().map(String::as_bytes), None);
        checked.into_iter().filter_map(|line| line.receipt).map(Why::new).collect()
    }
}

impl Fold for Pick {
    fn add(&mut self, receipt: &Receipt) {
        let is_wanted = match self.wanted {
            Wanted::Id(id) => id == receipt.stamp.id,
            Wanted::Hash(hash) => hash == receipt.hash,
        };
        self.lines.extend(is_wanted.then(|| receipt.line.to_owned()));
    }

    fn merge(&mut self, other: Self) {
        self.lines.extend(other.lines);
    }
}

#[derive(Debug, Serialize)]
pub struct Why<'a> {
    pub hash: Hash,
    #[serde(flatten)]
    pub stamp: Stamp<'a>,
    #[serde(flatten)]
    pub draft: Draft<'a>,
    pub meters: Vec<Term>,
    /// For a verdict, once its calls have been looked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent: Option<Spent>,
}

/// What a verdict's calls were charged. Those calls carry the money, so it is in no total twice.
#[derive(Debug, Default, Serialize)]
pub struct Spent {
    pub charged: BTreeMap<Currency, Money>,
    /// Calls whose charge is unknown.
    pub unpriced: u64,
    pub covered: u64,
    /// Calls with no sound receipt in the input.
    pub missing: u64,
}

impl Spent {
    pub fn add(&mut self, call: Option<&Draft>) {
        let Some(call) = call.and_then(Draft::call) else { return self.missing += 1 };
        match &call.charge {
            _ if call.covered => self.covered += 1,
            Some(Charge::Priced { price, charged, .. }) => {
                *self.charged.entry(price.currency).or_default() += *charged;
            }
            Some(Charge::Unpriced { .. }) => self.unpriced += 1,
            None => {}
        }
    }
}

/// One meter's part in a cost.
#[derive(Debug, Serialize)]
pub struct Term {
    pub meter: String,
    pub quantity: u64,
    /// Per million units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Money>,
    /// Rounded on its own; the receipt rounds only the sum.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Money>,
}

impl Term {
    pub fn all(call: &prism_receipt::Call) -> Vec<Term> {
        let rates = call.price().and_then(|price| price.rated.as_ref()).map(|rated| &rated.rates);
        let term = |(meter, &quantity): (&str, _)| Term {
            meter: meter.to_owned(),
            quantity,
            rate: rates.and_then(|rates| rates.get(meter).copied()),
            cost: rates
                .and_then(|rates| cost(&[(meter, quantity)].into_iter().collect(), rates).ok()),
        };
        call.usage.iter().flat_map(|usage| usage.iter()).map(term).collect()
    }
}

impl<'a> Why<'a> {
    fn new(Receipt { stamp, draft, hash, .. }: Receipt<'a>) -> Self {
        let meters = draft.call().map(Term::all).unwrap_or_default();
        Why { meters, hash, stamp, draft, spent: None }
    }

    /// Totals a verdict's calls. `find` gives the sound receipts that have an id.
    pub fn add_calls(&mut self, mut find: impl FnMut(ReceiptId) -> Option<Pick>) {
        let Kind::Verdict { judgment } = &self.draft.kind else { return };
        let spent = self.spent.insert(Spent::default());
        for cited in judgment.calls() {
            let pick = find(cited.id);
            let mut found = pick.iter().flat_map(Pick::explain);
            spent.add(found.find(|it| it.hash == cited.hash).as_ref().map(|it| &it.draft));
        }
    }
}
