//! The answer: a verdict, and causes that add up to the difference.

use prism_receipt::{Currency, Money};
use serde::Serialize;

use crate::{Doubt, ExchangeRate, Scope};

#[derive(Debug, Serialize)]
pub struct Reconciliation {
    pub verdict: Verdict,
    #[serde(flatten)]
    pub scope: Scope,
    pub currency: Currency,
    pub invoiced: Money,
    pub receipted: Money,
    /// `invoiced` − `receipted`, and the sum of the causes.
    pub difference: Money,
    /// The excess that is not in doubt.
    pub disputed: Money,
    pub causes: Vec<Part>,
    pub lines: Vec<Line>,
    pub counted: Counted,
    pub left_out: LeftOut,
    /// No call that the invoice covers can be missing from the receipts.
    pub complete: bool,
    /// Why some difference is in doubt, and what would settle it.
    pub doubts: Vec<Doubt>,
    pub exchange_rates: Vec<ExchangeRate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Matches,
    Overbilled,
    Underbilled,
    Inconclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Unreceipted,
    Unpriced,
    Unexplained,
    Timing,
    Tax,
    Credit,
    Rounding,
}

impl Cause {
    pub fn counts_against_a_bill(self) -> bool {
        !matches!(self, Cause::Tax | Cause::Credit | Cause::Rounding | Cause::Timing)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    pub cause: Cause,
    pub amount: Money,
}

#[derive(Debug, Serialize)]
pub struct Line {
    pub invoiced: Money,
    pub receipted: Money,
    pub difference: Money,
    pub causes: Vec<Part>,
    pub in_doubt: bool,
    /// What each unpriced call would have to cost for the line to be right.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub implied_per_call: Option<Money>,
}

/// The receipts in the period that were compared.
#[derive(Debug, Default, Serialize)]
pub struct Counted {
    pub calls: u64,
    pub absorbed_attempts: u64,
    pub adjustments: u64,
    pub unpriced: u64,
    /// With a stale rate or estimated usage.
    pub approximate: u64,
    pub imported: u64,
    pub synthetic: u64,
}

/// The receipts in the period that were not.
#[derive(Debug, Default, Serialize)]
pub struct LeftOut {
    pub covered: u64,
    pub synthetic: u64,
    /// Second receipts of one call.
    pub repeated: u64,
    pub other_currency: u64,
}
