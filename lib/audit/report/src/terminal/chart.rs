//! A small chart of spend by day.

use prism_receipt::Money;
use prism_usage::Daily;

use super::page::Page;
use super::usage::places;
use crate::figures::rounded;

/// The latest days that fit the width.
const DAYS_MAX: usize = 62;
const ROWS: i128 = 4;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn days(page: &mut Page, daily: &Daily) {
    for (currency, days) in daily.iter().filter(|(_, days)| days.len() > 1) {
        let Some((first, last)) = days.keys().next().zip(days.keys().last()) else { continue };
        let backwards = std::iter::successors(Some(*last), |day| day.pred_opt());
        let mut shown: Vec<_> = backwards.take_while(|day| day >= first).take(DAYS_MAX).collect();
        shown.reverse();
        let spend: Vec<Money> = shown
            .iter()
            .map(|day| days.get(day).into_iter().flat_map(|it| it.values().copied()).sum())
            .collect();
        let Some(highest) = spend.iter().copied().max().filter(|it| !it.is_zero()) else {
            continue;
        };
        page.heading(&format!(
            "Spend by day, up to {}",
            rounded(highest, *currency, places([highest], *currency))
        ));
        let width = (DAYS_MAX / shown.len()).min(4);
        for row in (0..ROWS).rev() {
            // Rounded up, so that a day with any spend shows.
            let eighths = |amount: &Money| {
                (amount.units() * ROWS * 8 + highest.units() - 1) / highest.units() - row * 8
            };
            let bar = |amount| {
                format!(
                    "{:width$}",
                    EIGHTHS[eighths(amount).clamp(0, 8) as usize]
                        .to_string()
                        .repeat((width - 1).max(1))
                )
            };
            page.line(&format!("  {}", spend.iter().map(bar).collect::<String>()));
        }
        let gap = (shown.len() * width).saturating_sub(20 + usize::from(width > 1)).max(1);
        page.aside(2, &format!("{}{:gap$}{last}", shown[0], ""));
    }
}
