//! `prism demo`.

use super::page::{Mark, Page};
use crate::figures::some;

/// `files` pairs each path written with what it holds.
pub fn demo(receipts: u64, files: &[(String, &str)], next: &[Vec<String>]) -> String {
    let mut page = Page::default();
    page.headline(Mark::Good, &format!("Wrote {}", some(receipts, "synthetic receipt")));
    page.gap();
    let mut table = super::table::Table::new(&[("", super::table::Align::Left); 2]);
    files.iter().for_each(|(path, holds)| _ = table.row([path, *holds]));
    table.write(&mut page);
    page.aside(
        2,
        "No model was called. Anyone can sign with the demo's key, so trust it for nothing else.",
    );
    page.next(next);
    page.into()
}
