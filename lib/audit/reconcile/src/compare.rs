//! Judges an invoice's amount against the receipts.

use std::collections::{BTreeMap, BTreeSet};

use prism_chain::{Proof, Status, Verified};
use prism_receipt::{Currency, Money};

use crate::calls::{Entries, State};
use crate::{
    Basis, Calls, Cause, Counted, Doubt, Error, ExchangeRate, LeftOut, Line, Part, Reconciliation,
    Scope, Verdict, timing,
};

#[derive(Clone, Debug, Default)]
pub struct Invoice {
    pub amount: Money,
    /// If absent, that of the receipts.
    pub currency: Option<Currency>,
    /// The tax that the amount includes, and the credit already taken off it.
    pub tax: Money,
    pub credit: Money,
    /// The user says that no call on a provider's bill went round Prism.
    pub all_traffic: bool,
    pub exchange_rates: Vec<ExchangeRate>,
}

/// Receipts with a finding get no verdict.
pub fn reconcile(
    verified: Verified<Calls>,
    invoice: &Invoice,
) -> Result<(Proof, Option<Reconciliation>), Error> {
    let (proof, calls) = verified.into_parts();
    if proof.status == Status::Failed {
        return Ok((proof, None));
    }
    let scope = with_org(calls.scope, &proof)?;
    let entries = calls.finish();
    let currency = currency(&entries, &scope, invoice)?;
    let owed = Owed::new(&entries, &scope, currency, &invoice.exchange_rates)?;
    let Owed { receipted, counted, left_out, .. } = &owed;

    let difference = invoice.amount - *receipted;
    let credit = -(invoice.credit - owed.credits).max(Money::ZERO);
    let rest = difference - invoice.tax - credit;
    let half_cent = Money::step(currency.places() + 1).times_ratio(5, 1).ok_or(Error::TooLarge)?;
    let timing = match rest.abs() <= half_cent {
        true => Some(Money::ZERO),
        false => timing::explain(&owed.movable, rest, half_cent),
    };
    let last = match timing {
        Some(_) => Cause::Rounding,
        None if rest > Money::ZERO && counted.unpriced > 0 => Cause::Unpriced,
        None if rest > Money::ZERO && counted.calls == 0 => Cause::Unreceipted,
        None => Cause::Unexplained,
    };
    let timing = timing.unwrap_or_default();
    let parts = [
        (last, rest - timing),
        (Cause::Timing, timing),
        (Cause::Tax, invoice.tax),
        (Cause::Credit, credit),
    ];
    let mut causes: Vec<_> =
        parts.into_iter().map(|(cause, amount)| Part { cause, amount }).collect();
    causes.retain(|part| !part.amount.is_zero());
    causes.sort_by_key(|part| part.cause);

    let incomplete =
        Doubt::of_completeness(&proof, &scope, invoice.all_traffic, (counted, left_out));
    let (differs, excess) = (last.counts_against_a_bill(), rest > Money::ZERO);
    let mut doubts =
        Vec::from_iter((proof.status != Status::Verified).then_some(Doubt::Unauthenticated));
    if differs && excess {
        doubts.extend(incomplete.iter().cloned());
        doubts.extend((counted.unpriced > 0).then_some(Doubt::Unpriced));
    }
    doubts.extend(
        (differs && scope.basis == Basis::Cost && counted.approximate > 0)
            .then_some(Doubt::Approximate),
    );
    let verdict = match (doubts.is_empty(), differs, excess) {
        (false, ..) => Verdict::Inconclusive,
        (_, false, _) => Verdict::Matches,
        (.., true) => Verdict::Overbilled,
        (.., false) => Verdict::Underbilled,
    };
    let implied_per_call =
        rest.times_ratio(1, counted.unpriced.into()).filter(|_| last == Cause::Unpriced);
    let (invoiced, receipted, in_doubt) = (invoice.amount, *receipted, !doubts.is_empty());
    let reconciliation = Reconciliation {
        verdict,
        scope,
        currency,
        invoiced,
        receipted,
        difference,
        disputed: if verdict == Verdict::Overbilled { rest } else { Money::ZERO },
        lines: vec![Line {
            invoiced,
            receipted,
            difference,
            causes: causes.clone(),
            in_doubt,
            implied_per_call,
        }],
        causes,
        counted: owed.counted,
        left_out: owed.left_out,
        complete: incomplete.is_empty(),
        doubts,
        exchange_rates: invoice.exchange_rates.clone(),
    };
    Ok((proof, Some(reconciliation)))
}

/// An issuer's invoice is for one org, which need not be named if there is only one.
fn with_org(scope: &Scope, proof: &Proof) -> Result<Scope, Error> {
    let orgs: BTreeSet<_> = proof.chains.iter().map(|chain| chain.org.clone()).collect();
    let mut found = Vec::from_iter(orgs);
    match (&scope.org, scope.basis) {
        (Some(org), _) if !found.contains(org) => {
            Err(Error::NoSuchOrg { wanted: org.clone(), found })
        }
        (None, Basis::Charged) if found.len() > 1 => Err(Error::SeveralOrgs(found)),
        (None, Basis::Charged) => Ok(Scope { org: found.pop(), ..scope.clone() }),
        _ => Ok(scope.clone()),
    }
}

fn currency(entries: &Entries, scope: &Scope, invoice: &Invoice) -> Result<Currency, Error> {
    let counts = entries.iter().filter(|(entry, shape)| {
        scope.period.holds(entry.t0)
            && scope.admits(shape)
            && !entry.repeated
            && !shape.covered
            && (scope.synthetic || !shape.synthetic)
    });
    let found: BTreeSet<_> = counts.filter_map(|(_, shape)| shape.state.currency()).collect();
    let has_rate =
        |currency: &Currency| invoice.exchange_rates.iter().any(|rate| rate.from == *currency);
    match (invoice.currency, found.first().copied()) {
        (Some(invoice), Some(receipts))
            if !found.contains(&invoice) && !found.iter().any(has_rate) =>
        {
            Err(Error::NeedsExchangeRate { invoice, receipts })
        }
        (Some(currency), _) => Ok(currency),
        (None, _) if !invoice.exchange_rates.is_empty() => Err(Error::RateWithoutCurrency),
        (None, _) if found.len() > 1 => Err(Error::SeveralCurrencies(found.into_iter().collect())),
        (None, only) => Ok(only.unwrap_or(Currency::USD)),
    }
}

/// What the receipts in scope come to, in the invoice's currency.
#[derive(Default)]
struct Owed {
    receipted: Money,
    /// Signed credits, which the invoice's own credit may repeat.
    credits: Money,
    /// Calls across an edge of the period, by how billing them on the other side would change it.
    movable: Vec<Money>,
    counted: Counted,
    left_out: LeftOut,
}

impl Owed {
    fn new(
        entries: &Entries,
        scope: &Scope,
        currency: Currency,
        rates: &[ExchangeRate],
    ) -> Result<Self, Error> {
        let rates: BTreeMap<_, _> = rates.iter().map(|it| (it.from, it.rate)).collect();
        let mut owed = Owed::default();
        let (counted, left_out) = (&mut owed.counted, &mut owed.left_out);
        for (entry, shape) in entries.iter().filter(|(_, shape)| scope.admits(shape)) {
            let amount = match shape.state.currency().filter(|own| *own != currency) {
                None => Some(entry.amount),
                Some(own) => rates
                    .get(&own)
                    .map(|rate| entry.amount.times(*rate).ok_or(Error::TooLarge))
                    .transpose()?,
            };
            let (starts_in, ends_in) = (scope.period.holds(entry.t0), scope.period.holds(entry.t1));
            let reason = match amount {
                _ if shape.synthetic && !scope.synthetic => Err(&mut left_out.synthetic),
                _ if entry.repeated => Err(&mut left_out.repeated),
                _ if shape.covered => Err(&mut left_out.covered),
                amount => amount.ok_or(&mut left_out.other_currency),
            };
            let is_attempt = matches!(shape.state, State::Absorbed(_));
            let Ok(amount) = reason.map_err(|count| *count += u64::from(starts_in && !is_attempt))
            else {
                continue;
            };
            if starts_in != ends_in
                && !amount.is_zero()
                && !matches!(shape.state, State::Adjustment(_))
            {
                owed.movable.push(if starts_in { -amount } else { amount });
            }
            if !starts_in {
                continue;
            }
            owed.receipted += amount;
            owed.credits -= amount.min(Money::ZERO);
            *match shape.state {
                State::Absorbed(_) => &mut counted.absorbed_attempts,
                State::Adjustment(_) => &mut counted.adjustments,
                _ => &mut counted.calls,
            } += 1;
            counted.unpriced += u64::from(shape.state == State::Unpriced);
            counted.approximate += u64::from(shape.approximate);
            counted.imported += u64::from(shape.imported);
            counted.synthetic += u64::from(shape.synthetic);
        }
        Ok(owed)
    }
}
