//! Chosen receipts, one row each.

use prism_chain::Fold;
use prism_receipt::{
    Charge, Currency, Delivery, Draft, Hash, Kind, Money, Receipt, ReceiptId, Time,
};
use serde::Serialize;

use crate::Totals;

#[derive(Debug, Default, Serialize)]
pub struct Listing {
    pub totals: Totals,
    /// In order of `t0`.
    pub calls: Vec<Row>,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub id: ReceiptId,
    pub hash: Hash,
    pub t0: Time,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<prism_receipt::Usage<'static>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
    /// For a covered call, what it would have cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub charged: Option<Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unpriced: Option<String>,
    pub failover: bool,
    pub covered: bool,
    pub synthetic: bool,
}

impl Row {
    fn new(Receipt { stamp, draft, hash, .. }: &Receipt) -> Self {
        let call = draft.call();
        let (kind, amount) = match &draft.kind {
            Kind::Call(call) => (
                "call",
                match &call.charge {
                    Some(Charge::Priced { price, charged, .. }) => {
                        Some((price.currency, if call.covered { price.cost } else { *charged }))
                    }
                    _ => None,
                },
            ),
            Kind::Adjustment(it) => ("adjustment", Some((it.currency, it.change.signed()))),
            Kind::Verdict { .. } => ("verdict", None),
            Kind::Other { kind } => (&**kind, None),
            Kind::Unsupported(_) => ("unsupported", None),
        };
        Row {
            id: stamp.id,
            hash: *hash,
            t0: draft.t0,
            kind: kind.to_owned(),
            model: call.map(|call| call.model.to_string()),
            delivery: call.map(|call| call.delivery),
            usage: call.and_then(|call| Some(call.usage.as_ref()?.to_owned())),
            currency: amount.map(|(currency, _)| currency),
            charged: amount.map(|(_, charged)| charged),
            unpriced: call.and_then(|call| call.unpriced()).map(str::to_owned),
            failover: call.is_some_and(|call| call.is_failover()),
            covered: call.is_some_and(|call| call.covered),
            synthetic: draft.synthetic,
        }
    }
}

pub struct ListingFold<W> {
    wanted: W,
    listing: Listing,
}

impl<W: Fn(&Draft) -> bool + Send> ListingFold<W> {
    pub fn new(wanted: W) -> Self {
        ListingFold { wanted, listing: Listing::default() }
    }

    pub fn finish(mut self) -> Listing {
        self.listing.calls.sort_unstable_by_key(|row| (row.t0, row.id, row.hash));
        self.listing
    }
}

impl<W: Fn(&Draft) -> bool + Send> Fold for ListingFold<W> {
    fn add(&mut self, receipt: &Receipt) {
        if (self.wanted)(&receipt.draft) {
            self.listing.totals.add(receipt);
            self.listing.calls.push(Row::new(receipt));
        }
    }

    fn merge(&mut self, other: Self) {
        self.listing.totals.merge(other.listing.totals);
        self.listing.calls.extend(other.listing.calls);
    }
}
