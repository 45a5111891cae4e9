//! Why a difference may not be the bill's fault.

use prism_chain::{Completeness, Proof};
use serde::ser::SerializeMap;

use crate::{Basis, Counted, LeftOut, Scope};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Unauthenticated,
    OnlySynthetic,
    NoReceipts,
    Unpinned(Vec<String>),
    StartsLate(Vec<String>),
    MayBypass,
    Imported,
    OtherCurrency,
    Unpriced,
    Approximate,
}

impl Doubt {
    /// The reasons that calls could be missing from the receipts. None means that they are complete.
    pub(crate) fn of_completeness(
        proof: &Proof,
        scope: &Scope,
        all_traffic: bool,
        (counted, left_out): (&Counted, &LeftOut),
    ) -> Vec<Doubt> {
        let chains =
            proof.chains.iter().filter(|it| scope.org.as_ref().is_none_or(|org| *org == it.org));
        let (mut unpinned, mut late) = (Vec::new(), Vec::new());
        for chain in chains {
            if scope.basis == Basis::Charged && chain.completeness != Completeness::Pinned {
                unpinned.push(chain.chain.clone());
            }
            if chain.first_seq > 0 && scope.period.from.is_none_or(|from| chain.first_t1 >= from) {
                late.push(chain.chain.clone());
            }
        }
        let none = counted.calls + counted.absorbed_attempts + counted.adjustments == 0;
        let doubts = [
            (none, if left_out.synthetic > 0 { Doubt::OnlySynthetic } else { Doubt::NoReceipts }),
            (!unpinned.is_empty(), Doubt::Unpinned(unpinned)),
            (!late.is_empty(), Doubt::StartsLate(late)),
            (scope.basis == Basis::Cost && !all_traffic, Doubt::MayBypass),
            (counted.imported > 0, Doubt::Imported),
            (left_out.other_currency > 0, Doubt::OtherCurrency),
        ];
        doubts.into_iter().filter_map(|(applies, doubt)| applies.then_some(doubt)).collect()
    }

    /// Its code, its reason, and what would settle it.
    pub fn describe(&self) -> (&'static str, String, &'static str) {
        match self {
            Doubt::Unauthenticated => (
                "unauthenticated",
                "Anyone could have made these receipts up.".into(),
                "Pass the issuer's public key with --keys, or a head you trust with --head.",
            ),
            Doubt::OnlySynthetic => (
                "only-synthetic",
                "The period holds only synthetic receipts, which are left out.".into(),
                "Pass --synthetic to count them.",
            ),
            Doubt::NoReceipts => (
                "no-receipts",
                "The period holds no receipt to compare.".into(),
                "Check --from, --to, --org and --provider, or get the chain that covers it.",
            ),
            Doubt::Unpinned(chains) => (
                "unpinned",
                format!("Receipts may have been cut off the end of {}.", chains.join(", ")),
                "Get the head from the issuer, dated after the period, and pass it as --head.",
            ),
            Doubt::StartsLate(chains) => (
                "starts-late",
                format!("Earlier receipts of {} may be in the period.", chains.join(", ")),
                "Add the earlier segment, or give a --from after this one's first receipt.",
            ),
            Doubt::MayBypass => (
                "may-bypass",
                "Calls that went round Prism are on the bill and have no receipt.".into(),
                "If every call on this bill is in these chains, pass --all-traffic.",
            ),
            Doubt::Imported => (
                "imported",
                "Some receipts were imported from logs, and logs can miss calls.".into(),
                "Only receipts written as the calls were made can settle it.",
            ),
            Doubt::OtherCurrency => (
                "other-currency",
                "Receipts in another currency were left out.".into(),
                "Pass --exchange-rate to count them.",
            ),
            Doubt::Unpriced => (
                "unpriced",
                "Some calls have no price, so what they should cost is unknown.".into(),
                "Get their rates from the issuer; `prism usage` lists the models.",
            ),
            Doubt::Approximate => (
                "approximate",
                "Some receipts have a stale rate or estimated usage.".into(),
                "Compare them with the provider's current prices and its usage export.",
            ),
        }
    }
}

impl serde::Serialize for Doubt {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (code, reason, settle) = self.describe();
        let mut map = to.serialize_map(Some(3))?;
        [("code", code), ("reason", &reason), ("settle", settle)]
            .iter()
            .try_for_each(|(name, text)| map.serialize_entry(name, text))?;
        map.end()
    }
}
