//! Compares receipts with an invoice, and explains the difference.
//!
//! [`Calls`] gathers the receipts in the pass that verifies them, and [`reconcile`] judges an
//! [`Invoice`] against them. The causes that it gives add up to the difference exactly, and it never
//! accuses on evidence that may be incomplete.
//!
//! ```
//! use prism_reconcile::Amount;
//!
//! let typed = Amount::parse("$1,234.50", None)?;
//! assert_eq!(typed.value.to_string(), "1234.5");
//! assert!(Amount::parse("1.234", None).is_err());
//! # Ok::<(), prism_reconcile::NumberError>(())
//! ```

mod calls;
mod compare;
mod doubt;
mod exchange;
mod outcome;
mod timing;

pub use calls::{Basis, Calls, Scope};
pub use compare::{Invoice, reconcile};
pub use doubt::Doubt;
pub use exchange::ExchangeRate;
pub use outcome::{Cause, Counted, LeftOut, Line, Part, Reconciliation, Verdict};
pub use prism_bill::{Amount, Mark, NumberError};
use prism_receipt::Currency;

/// Why the question can't be answered as it was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the receipts are of several orgs, and an invoice is for one: {}", .0.join(", "))]
    SeveralOrgs(Vec<String>),
    #[error("no chain is of the org {wanted:?}; they are of {}", found.join(", "))]
    NoSuchOrg { wanted: String, found: Vec<String> },
    #[error("the receipts are in several currencies ({0:?}), and the amount names none")]
    SeveralCurrencies(Vec<Currency>),
    #[error("the invoice is in {invoice} and the receipts are in {receipts}")]
    NeedsExchangeRate { invoice: Currency, receipts: Currency },
    #[error("there is an exchange rate, but the amount names no currency")]
    RateWithoutCurrency,
    #[error("the exchange rate makes an amount larger than Prism can hold")]
    TooLarge,
}
