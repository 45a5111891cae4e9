//! Calls that start on one side of a bill's boundary and end on the other.
//!
//! A receipt belongs to the day that it starts in. A vendor may date the call from any moment up to
//! its end, so each such call may be on either day's line. A series' days are a path, with a border
//! between each two. Going forward finds every amount that may have crossed each border with the
//! days before it agreeing, and going back picks one of them.

use std::collections::{BTreeMap, BTreeSet};

use prism_receipt::{Money, Time};

use crate::grid::Grid;

/// Past this many sums, the ways of moving some of the calls are not listed.
const SUMS_MAX: usize = 1 << 12;

/// Amounts, as ranges that include their ends.
pub(crate) type Ranges = Vec<(Money, Money)>;

/// A call's part in one cell, which the bill may have in another. No cell is outside the period.
#[derive(Clone, Copy)]
pub(crate) struct Crossing {
    pub at: Time,
    /// The same for each part of one call.
    pub call: usize,
    pub from: Option<usize>,
    pub to: Option<usize>,
    pub amount: Money,
    pub quantity: u128,
}

/// The crossings of each border of one series, in order of time.
type Path = Vec<Vec<Crossing>>;

/// What must enter a cell, less what leaves it, for it to agree.
#[derive(Default)]
pub(crate) struct Need {
    pub amount: Ranges,
    /// In units of `Money`, if the bill has a quantity.
    pub quantity: Option<Ranges>,
    /// That quantity may rightly leave some tokens out.
    pub is_loose: bool,
}

/// All the crossings between two cells.
struct Border {
    from: Option<usize>,
    to: Option<usize>,
    /// What moving none, some or all of them comes to, with its quantity. Absent if too many.
    sums: Option<BTreeMap<Money, u128>>,
    all: (Money, u128),
}

/// Fills in each cell's `timing`. `need` is told the amount and quantity of all that may cross
/// each of the cell's borders.
pub(crate) fn explain(
    grid: &mut Grid,
    mut crossings: Vec<Crossing>,
    need: impl Fn(&Grid, usize, [(Money, u128); 2]) -> Need,
) {
    let mut paths = paths(grid, &mut crossings);
    let stayed = stayed(&paths, |cell| need(grid, cell, <_>::default()).amount);
    for it in paths.iter_mut().flatten().flatten().filter(|it| stayed.contains(&it.call)) {
        (it.amount, it.quantity) = (Money::ZERO, 0);
    }
    for groups in paths {
        let borders: Vec<_> = groups.iter().map(|group| Border::new(group)).collect();
        let all = |at: usize| borders.get(at).map_or(<_>::default(), |border| border.all);
        let cells = [borders[0].from].into_iter().chain(borders.iter().map(|border| border.to));
        let needs: Vec<_> = (0_usize..)
            .zip(cells)
            .map(|(at, cell)| Some(need(grid, cell?, [all(at.wrapping_sub(1)), all(at)])))
            .collect();
        let amounts: Vec<_> = needs.iter().map(|it| Some(it.as_ref()?.amount.clone())).collect();
        let moves = solve(&borders, &amounts);
        let moves = by_quantity(&groups, &borders, &needs, &moves).unwrap_or(moves);
        // Where calls may have left the period, a line that is wrong is not proved to be short.
        if let ([.., last], [.., Some(need), None]) = (&borders[..], &amounts[..]) {
            let moved = |back: usize| moves.iter().nth_back(back).copied().unwrap_or_default();
            if last.sums.is_some() && !holds(need, moved(1) - moved(0)) {
                last.leave_in_doubt(grid);
            }
        }
        borders.iter().zip(moves).for_each(|(border, moved)| border.apply(grid, moved));
    }
}

/// Puts borders end to end. Those that fit no path are left in doubt.
fn paths(grid: &mut Grid, crossings: &mut [Crossing]) -> Vec<Path> {
    crossings.sort_by_key(|it| (it.from, it.to, it.at));
    let mut groups: Vec<_> = crossings.chunk_by(|a, b| (a.from, a.to) == (b.from, b.to)).collect();
    groups.sort_by_key(|group| group[0].at);
    let (mut paths, mut ends, mut entered) =
        (Vec::<Vec<_>>::new(), BTreeMap::new(), BTreeSet::new());
    let mut left = BTreeSet::new();
    for group in groups {
        let Crossing { from, to, .. } = group[0];
        // Long calls, and lines of several lengths, can make a second way in or out.
        let is_second = from.is_some_and(|it| left.contains(&it))
            || to.is_some_and(|it| entered.contains(&it) || left.contains(&it));
        if is_second {
            Border::new(group).leave_in_doubt(grid);
            continue;
        }
        let path = from.and_then(|cell| ends.remove(&cell)).unwrap_or(paths.len());
        paths.resize_with(paths.len().max(path + 1), Vec::new);
        paths[path].push(group.to_vec());
        left.extend(from);
        entered.extend(to);
        ends.extend(to.map(|cell| (cell, path)));
    }
    paths
}

/// A call moves whole. If a line with no other crossings agrees without it, it stayed.
fn stayed(paths: &[Path], need: impl Fn(usize) -> Ranges) -> BTreeSet<usize> {
    let mut stayed = BTreeSet::new();
    for path in paths {
        let [group] = &path[..] else { continue };
        let Some(cell) = group[0].from.xor(group[0].to) else { continue };
        let ranges = need(cell);
        let reach = ranges.iter().map(|(least, most)| least.abs().max(most.abs())).max();
        if holds(&ranges, Money::ZERO) {
            let seen = group.iter().filter(|it| Some(it.amount) > reach);
            stayed.extend(seen.map(|it| it.call));
        }
    }
    stayed
}

/// Other moves, if the bill's quantities gainsay those that its amounts suggest.
fn by_quantity(
    groups: &[Vec<Crossing>],
    borders: &[Border],
    needs: &[Option<Need>],
    moves: &[Money],
) -> Option<Vec<Money>> {
    let units = |quantity: u128| Money::from_units(quantity.try_into().ok()?);
    let stated =
        |need: &Option<Need>| need.as_ref().map_or(Some(None), |it| it.quantity.clone().map(Some));
    let quantities: Vec<_> = needs.iter().map(stated).collect::<Option<_>>()?;
    let all_agree =
        |moves: &[Money]| agreeing(&quantities, moves) == needs.iter().flatten().count();
    let implied =
        borders.iter().zip(moves).map(|(it, moved)| units(*it.sums.as_ref()?.get(moved)?));
    (!all_agree(&implied.collect::<Option<Vec<_>>>()?)).then_some(())?;
    let swap = |it: &Crossing| {
        Some(Crossing {
            amount: units(it.quantity)?,
            quantity: it.amount.units().try_into().ok()?,
            ..*it
        })
    };
    let border =
        |group: &Vec<_>| Some(Border::new(&group.iter().map(swap).collect::<Option<Vec<_>>>()?));
    let swapped: Vec<_> = groups.iter().map(border).collect::<Option<_>>()?;
    let moves = solve(&swapped, &quantities);
    (all_agree(&moves) || needs.iter().flatten().all(|need| !need.is_loose)).then_some(())?;
    swapped.iter().zip(&moves).map(|(it, moved)| units(*it.sums.as_ref()?.get(moved)?)).collect()
}

fn holds(ranges: &Ranges, amount: Money) -> bool {
    ranges.iter().any(|(least, most)| (*least..=*most).contains(&amount))
}

/// How many cells agree after these moves.
fn agreeing(needs: &[Option<Ranges>], moves: &[Money]) -> usize {
    let moved = |border: usize| moves.get(border).copied().unwrap_or_default();
    let agrees = |(cell, need): &(usize, &Option<Ranges>)| {
        need.iter().any(|need| holds(need, moved(cell.wrapping_sub(1)) - moved(*cell)))
    };
    needs.iter().enumerate().filter(agrees).count()
}

/// What crosses each border. Cell `n` is before border `n`, and has no need outside the period.
fn solve(borders: &[Border], needs: &[Option<Ranges>]) -> Vec<Money> {
    let nothing = vec![(Money::ZERO, Money::ZERO)];
    let mut entering = vec![nothing];
    for (border, need) in borders.iter().zip(needs) {
        let before = &entering[entering.len() - 1];
        let leaving = need.iter().flatten().flat_map(|(least, most)| {
            before.iter().map(|(low, high)| (*low - *most, *high - *least))
        });
        let possible = border.within(leaving.collect());
        // No move makes this cell agree, so it says nothing of what left it.
        let any = || border.within(vec![(Money::ZERO, border.all.0)]);
        entering.push(if possible.is_empty() { any() } else { possible });
    }
    // Before the first cell and after the last, nothing moves.
    let mut moves = vec![Money::ZERO; borders.len() + 2];
    for (cell, (need, possible)) in needs.iter().zip(&entering).enumerate().skip(1).rev() {
        let leaving = moves[cell + 1];
        let free = vec![(Money::ZERO, Money::ZERO)];
        let choices = need.as_ref().unwrap_or(&free).iter().flat_map(|(least, most)| {
            let (least, most) = (*least + leaving, *most + leaving);
            let all = borders[cell - 1].all.0;
            // Of the moves that fit as well, none or all is likelier than any between.
            possible.iter().flat_map(move |(low, high)| {
                [Money::ZERO, all].map(|aim| {
                    let moved = aim.clamp(least, most).clamp(*low, *high);
                    ((moved - moved.clamp(least, most)).abs(), moved != aim, moved)
                })
            })
        });
        moves[cell] = choices.min().map_or(Money::ZERO, |(.., moved)| moved);
    }
    // Moving calls is an explanation only if it makes more cells agree.
    let (moves, still) = (moves[1..=borders.len()].to_vec(), vec![Money::ZERO; borders.len()]);
    if agreeing(needs, &moves) > agreeing(needs, &still) { moves } else { still }
}

impl Border {
    fn new(crossings: &[Crossing]) -> Self {
        let all = (
            crossings.iter().map(|it| it.amount).sum(),
            crossings.iter().map(|it| it.quantity).sum(),
        );
        let sums = crossings.iter().try_fold(BTreeMap::from([(Money::ZERO, 0)]), |mut sums, it| {
            let with = |(amount, quantity)| (amount + it.amount, quantity + it.quantity);
            sums.extend(sums.clone().into_iter().map(with));
            (sums.len() <= SUMS_MAX).then_some(sums)
        });
        Border { from: crossings[0].from, to: crossings[0].to, sums, all }
    }

    /// Those of the amounts that can cross.
    fn within(&self, mut ranges: Ranges) -> Ranges {
        ranges.sort_unstable();
        ranges.dedup_by(|next, last| {
            let overlaps = next.0 <= last.1;
            last.1 = if overlaps { last.1.max(next.1) } else { last.1 };
            overlaps
        });
        let ranges = ranges.into_iter().map(|it| (it.0.max(Money::ZERO), it.1.min(self.all.0)));
        let ranges = ranges.filter(|(low, high)| low <= high);
        let Some(sums) = &self.sums else { return ranges.collect() };
        ranges.flat_map(|(low, high)| sums.range(low..=high)).map(|(it, _)| (*it, *it)).collect()
    }

    fn apply(&self, grid: &mut Grid, moved: Money) {
        let quantity = match &self.sums {
            Some(sums) => sums.get(&moved).map_or(0, |quantity| *quantity as i128),
            // Between two cells, what one lacks the other must show. At the period's end, any
            // amount would fit, and so none is proved.
            None if self.from.and(self.to).is_none() && moved != self.all.0 => {
                return self.leave_in_doubt(grid);
            }
            None => Money::from_units(self.all.1 as i128)
                .and_then(|all| all.scaled(moved, self.all.0))
                .map_or(0, Money::units),
        };
        for (cell, moved, quantity) in [(self.from, -moved, -quantity), (self.to, moved, quantity)]
        {
            if let Some(owed) = cell.map(|cell| &mut grid.cells[cell].owed) {
                owed.timing = (owed.timing.0 + moved, owed.timing.1 + quantity);
                owed.crossing_quantity += self.all.1;
            }
        }
    }

    fn leave_in_doubt(&self, grid: &mut Grid) {
        self.from.into_iter().for_each(|cell| grid.cells[cell].owed.movable.0 -= self.all.0);
        self.to.into_iter().for_each(|cell| grid.cells[cell].owed.movable.1 += self.all.0);
    }
}
