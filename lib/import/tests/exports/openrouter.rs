use std::path::Path;

use prism_import::formats::openrouter::read;
use prism_import::{Found, Seen};
use prism_receipt::Money;

use crate::{brief, fixture, read_bytes, skipped_lines, text};

fn cost(calls: &[Seen]) -> String {
    calls.iter().fold(Money::ZERO, |sum, call| sum + call.metered.stated.unwrap()).to_string()
}

/// Reads a file, and checks each call against the same file's row as a bill.
fn read_beside_bill(path: &Path) -> Found {
    let (found, mut rows) = (read(path).unwrap(), Vec::new());
    prism_bill::read(prism_ledger::open(path).unwrap(), &Default::default(), &mut |_, row| {
        rows.push((row.call.map(String::from), row.start, row.amount, row.quantity));
    })
    .unwrap();
    let calls = found.calls.iter().map(|Seen { metered, t0, .. }| {
        let tokens = metered.usage.iter().map(|(_, count)| u128::from(*count)).sum();
        (metered.upstream.clone(), *t0, metered.stated, Some(tokens))
    });
    assert_eq!(calls.collect::<Vec<_>>(), rows);
    assert_eq!(found.skipped, []);
    found
}

#[test]
fn each_row_is_a_call_at_its_stated_cost() {
    let calls = read_beside_bill(&fixture("openrouter/activity.csv")).calls;
    // 0.000718 + 0.000625 (the fee on a customer's own key) + 0 + 0.020027.
    assert_eq!(cost(&calls), "0.02137");
    assert!(brief(&calls[0]).ends_with("aaaa cache_read=4000 input=6000 output=995"));
    // It states 44 reasoning tokens among 40.
    assert_eq!(calls[2].metered.model.as_deref(), Some("stepfun/step-3.5-flash:free"));
    assert_eq!(calls[2].metered.reasoning, Some(40));
    assert_eq!(calls.iter().map(|it| it.partial).collect::<Vec<_>>(), [false, false, false, true]);
}

const RESAVED: &str = "Activity;;;;\r\n\r\n\
    Generation ID;Created At;Cost Total;Tokens Prompt;Tokens Completion\r\n\
    gen-1;13/09/2026 09:30;1,25;10.000;995\r\n\
    gen-2;01/09/2026 09:30;0,5;2.000;5\r\n\
    Total;;1,75;12.000;1.000\r\n";

#[test]
fn a_spreadsheets_spelling_is_settled_by_the_whole_file() {
    let found = read_bytes(read, RESAVED).unwrap();
    assert_eq!((cost(&found.calls), found.skipped.len()), ("1.75".into(), 0));
    assert_eq!(found.calls[1].t0.to_string(), "2026-09-01T09:30:00.000Z");
    assert_eq!(found.calls[1].metered.usage.get("input"), Some(&2000));
}

#[test]
fn a_date_that_nothing_settles_is_not_guessed() {
    let found = read_bytes(read, RESAVED.replace("13/09", "02/09")).unwrap();
    assert_eq!((found.calls.len(), skipped_lines(&found)), (0, vec![4, 5]));
}

#[test]
fn damaged_rows_are_located_and_the_rest_are_read() {
    let damaged = text("openrouter/activity.csv").replace("0.000625", "lots") + "gen-5,2026-09-1";
    let found = read_bytes(read, damaged).unwrap();
    assert_eq!((found.calls.len(), skipped_lines(&found)), (3, vec![3, 6]));
}

#[test]
#[ignore = "needs PRISM_CORPUS"]
fn a_real_export_agrees_with_itself_as_a_bill() {
    let corpus = std::env::var("PRISM_CORPUS").unwrap();
    let path = Path::new(&corpus).join("bills/openrouter/activity_2026-03-28.csv");
    let calls = read_beside_bill(&path).calls;
    assert_eq!((calls.len(), cost(&calls)), (68, "4.387562".into()));
}
