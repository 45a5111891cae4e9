//! Calls that start on one side of a bill's boundary and end on the other.
//!
//! A receipt belongs to the day that it starts in. A vendor may date the call from any moment up to
//! its end, so each such call may be on either day's line. Moving some of them is an explanation
//! only if it makes a line agree.

use std::collections::BTreeMap;

use prism_receipt::{Money, Time};

use crate::grid::Grid;

/// Past this many sums, the ways of moving some of the calls are not listed.
const SUMS_MAX: usize = 1 << 12;

/// A call's part in one cell, which the bill may have in another. No cell is outside the period.
pub(crate) struct Crossing {
    pub at: Time,
    pub from: Option<usize>,
    pub to: Option<usize>,
    pub amount: Money,
    pub quantity: u128,
}

/// All the crossings between two cells.
struct Border {
    from: Option<usize>,
    to: Option<usize>,
    /// What moving none, some or all of them comes to, with its quantity.
    sums: BTreeMap<Money, u128>,
    all: (Money, u128),
    /// There were too many to list, so `sums` holds only none and all.
    dense: bool,
}

/// Fills in each cell's `timing`. `agrees` says whether a cell with this difference needs no more.
pub(crate) fn explain(
    grid: &mut Grid,
    mut crossings: Vec<Crossing>,
    rest: impl Fn(&Grid, usize) -> Money,
    agrees: impl Fn(&Grid, usize, Money) -> bool,
) {
    crossings.sort_by_key(|it| (it.from, it.to, it.at));
    let mut borders: Vec<_> = crossings
        .chunk_by(|a, b| (a.from, a.to) == (b.from, b.to))
        .map(|it| (it[0].at, Border::new(it)))
        .collect();
    borders.sort_by_key(|(at, border)| (*at, border.from, border.to));
    let mut leaving = BTreeMap::<_, Vec<_>>::new();
    for (at, (_, border)) in borders.iter().enumerate() {
        leaving.entry(border.from).or_default().push(at);
    }
    for (_, border) in &borders {
        let left = |cell: usize| rest(grid, cell) - grid.cells[cell].owed.timing.0;
        let by_from = border.from.and_then(|cell| {
            border.best(-left(cell), |moved| agrees(grid, cell, left(cell) + moved))
        });
        // The next day's own crossings are not settled yet, so each way that they may go is tried.
        let by_to = || {
            let cell = border.to?;
            let onward = leaving.get(&border.to).into_iter().flatten().map(|at| &borders[*at].1);
            let ways = onward.flat_map(|it| it.sums.keys().copied()).chain([Money::ZERO]);
            let fits = |out| {
                border.best(left(cell) + out, |moved| agrees(grid, cell, left(cell) + out - moved))
            };
            ways.filter_map(fits).next()
        };
        let chosen = by_from.or_else(by_to);
        for (cell, sign) in [(border.from, -1), (border.to, 1)] {
            let Some(owed) = cell.map(|cell| &mut grid.cells[cell].owed) else { continue };
            let signed = |amount: Money| if sign < 0 { -amount } else { amount };
            match chosen {
                Some((amount, quantity)) => {
                    owed.timing =
                        (owed.timing.0 + signed(amount), owed.timing.1 + sign * quantity as i128)
                }
                None if !border.dense => {}
                None if sign < 0 => owed.movable.0 -= border.all.0,
                None => owed.movable.1 += border.all.0,
            }
        }
    }
}

impl Border {
    fn new(crossings: &[Crossing]) -> Self {
        let all = (
            crossings.iter().map(|it| it.amount).sum(),
            crossings.iter().map(|it| it.quantity).sum(),
        );
        let mut sums = BTreeMap::from([(Money::ZERO, 0)]);
        let dense = crossings.iter().any(|it| {
            sums.extend(
                sums.clone()
                    .into_iter()
                    .map(|(amount, quantity)| (amount + it.amount, quantity + it.quantity)),
            );
            sums.len() > SUMS_MAX
        });
        if dense {
            sums = [(Money::ZERO, 0), all].into();
        }
        Border { from: crossings[0].from, to: crossings[0].to, sums, all, dense }
    }

    /// The move nearest to `wanted` that `fits`. No move at all comes first.
    fn best(&self, wanted: Money, fits: impl Fn(Money) -> bool) -> Option<(Money, u128)> {
        let near = [self.sums.range(..=wanted).next_back(), self.sums.range(wanted..).next()];
        let mut near: Vec<_> =
            near.into_iter().flatten().map(|(amount, quantity)| (*amount, *quantity)).collect();
        near.sort_by_key(|(amount, _)| (*amount - wanted).abs());
        // Between two cells, what one lacks the other must show, so any amount is put to the test.
        let within = self.dense
            && self.from.is_some()
            && self.to.is_some()
            && (Money::ZERO..=self.all.0).contains(&wanted);
        let share =
            Money::from_units(self.all.1 as i128).and_then(|all| all.scaled(wanted, self.all.0));
        let any = share.filter(|_| within).map(|quantity| (wanted, quantity.units() as u128));
        [(Money::ZERO, 0)].into_iter().chain(near).chain(any).find(|(amount, _)| fits(*amount))
    }
}
