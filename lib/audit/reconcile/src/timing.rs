//! Calls that start on one side of a bill's boundary and end on the other.

use prism_receipt::Money;

/// With more calls than this, their sums lie too close together to tell apart.
const SUBSET_CALLS_MAX: usize = 12;

/// How much of `difference` comes of billing some of these calls on the other side, if that
/// explains all of it to within `tolerance`. A call that may move in is positive.
pub(crate) fn explain(movable: &[Money], difference: Money, tolerance: Money) -> Option<Money> {
    let closest = if movable.len() <= SUBSET_CALLS_MAX {
        let mut sums = vec![Money::ZERO];
        for &amount in movable {
            sums.extend(sums.clone().into_iter().map(|sum| sum + amount));
        }
        sums.into_iter().min_by_key(|sum| ((difference - *sum).abs(), *sum))?
    } else {
        let (out, into): (Vec<_>, Vec<_>) =
            movable.iter().partition(|amount| **amount < Money::ZERO);
        difference.clamp(out.into_iter().sum(), into.into_iter().sum())
    };
    ((difference - closest).abs() <= tolerance).then_some(closest)
}
