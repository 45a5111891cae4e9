//! Bills as files on disk: Parquet in, reconciled lines out, and other people's downloads.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use prism_bill::Table;
use prism_tables::Parquet;
use serde_json::{Value, json};

use crate::bills::{call, openai};
use crate::corpus::corpus;
use crate::forge::{chain, head};
use crate::reconcile::is;
use crate::sandbox::{Sandbox, repository};

/// A sandbox with this one call, and the words that name and trust its chain.
fn pinned(body: Value) -> (Sandbox, String) {
    let lines = chain([body]);
    (Sandbox::with(&lines), format!("chain.jsonl --keys keys.pub --head {}", head(&lines)))
}

/// `bill.csv` bills the input at 2.50 a million, where the receipt has 2.
fn overbilled() -> (Sandbox, String) {
    let (sandbox, receipts) = pinned(call(json!({})));
    let rows = [
        (10, "gpt-5.4, input", "1000000", "2.5", "p1"),
        (10, "gpt-5.4, output", "100000", "1", "p1"),
    ];
    sandbox.write("bill.csv", openai(&rows));
    (sandbox, format!("export {receipts} --invoice bill.csv"))
}

/// For each row, these columns joined by `|`.
fn csv_cells(text: &str, columns: &str) -> Vec<String> {
    let pick = |row: csv::Result<BTreeMap<String, String>>| {
        let row = row.unwrap();
        columns.split(' ').map(|name| &*row[name]).collect::<Vec<_>>().join("|")
    };
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(pick).collect()
}

#[test]
fn reconciled_lines_are_exported_as_csv_with_the_verdicts_exit_status() {
    let (sandbox, export) = overbilled();
    let ran = sandbox.run(&export);
    let columns = "vendor model meter line invoiced_quantity invoiced receipted difference rate";
    assert_eq!(
        csv_cells(&ran.says(1, "Wrote 2 rows").stdout, columns),
        ["openai|gpt-5.4|input|2|1000000|2.5|2|0.5|0.5", "openai|gpt-5.4|output|3|100000|1|1|0|0"]
    );
    let focus = sandbox.run(&format!("{export} --format focus")).stdout;
    assert_eq!(
        csv_cells(&focus, "InvoiceIssuerName ChargeCategory BilledCost x_Rate"),
        ["openai|Usage|2.5|0.5", "openai|Usage|1|0"]
    );
    sandbox.run(&format!("{export} --tolerance 1")).says(0, "Wrote 2 rows");
    sandbox.run(&format!("{export} --out bill.csv")).refuses("is an input");
}

#[test]
fn reconciled_lines_are_exported_as_parquet() {
    let (sandbox, export) = overbilled();
    let expected = json!({"format": "parquet", "rows": 2, "verdict": "overbilled"});
    sandbox.json(&format!("{export} --out lines.parquet")).gives(1, expected);
    let mut table = Parquet::open(&sandbox.path("lines.parquet")).unwrap();
    let (header, mut rows) = (table.header(), Vec::new());
    let columns = ["from", "meter", "invoiced", "rate"]
        .map(|name| header.iter().position(|it| it == name).unwrap());
    let mut keep = |cells: &[&str]| {
        rows.push(cells.join("|"));
        Ok(())
    };
    table.rows(&columns, &mut keep).unwrap();
    let expected = [
        "2026-09-10T00:00:00Z|input|2.500000000000|0.500000000000",
        "2026-09-10T00:00:00Z|output|1.000000000000|0.000000000000",
    ];
    assert_eq!(rows, expected);
}

#[test]
fn an_aws_cur_in_parquet_is_reconciled() {
    let against = |patch: Value| {
        let model = "global.anthropic.claude-haiku-4-5-20251001-v1:0";
        let body = call(json!({"provider": "aws", "model": model}));
        let (sandbox, receipts) = pinned(crate::forge::patched(body, &patch));
        // It is recognised by what it holds.
        fs::copy(repository().join("fixtures/parquet/cur.parquet"), sandbox.path("cur")).unwrap();
        sandbox.json(&format!("reconcile {receipts} --invoice cur --all-traffic"))
    };
    let left_out = json!({"other_services": "0.0416"});
    let expected =
        json!({"provider": "aws", "invoiced": "3.3", "receipted": "3", "left_out": left_out});
    is(against(json!({})), "matches", json!({"tax": "0.3"})).gives(0, expected);
    let cheaper = json!({"price": {"cost": "2", "rates": {"input": "1"}}, "charged": "2.5"});
    is(against(cheaper), "overbilled", json!({"rate": "1", "tax": "0.3"}));
}

#[test]
fn a_bills_error_is_a_line_and_its_hint_another() {
    let (sandbox, receipts) = pinned(call(json!({})));
    sandbox.write("bill.csv", "Tag,Betrag\n2026-09-10,3\n");
    let ran = sandbox.run(&format!("reconcile {receipts} --invoice bill.csv"));
    ran.refuses("hint: pass --map FILE");
    assert!(ran.stderr.lines().count() == 2 && !ran.stderr.contains("\\n"), "{}", ran.stderr);
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
#[ignore = "needs PRISM_CORPUS"]
fn every_public_bill_gets_a_verdict_or_is_refused_by_name() {
    let (sandbox, receipts) = pinned(call(json!({})));
    let mut verdicts = 0;
    for path in files(&corpus("bills")) {
        let name = path.to_str().unwrap();
        let invoice = shlex::try_quote(name).unwrap();
        let ran = sandbox.json(&format!("reconcile {receipts} --invoice {invoice}"));
        assert!(!ran.stderr.contains("panicked"), "{name}: {ran:?}");
        if ran.exit == 2 {
            ran.refuses(&format!("error: {name}"));
        } else {
            assert!(ran.exit <= 3 && ran.value()["verdict"].is_string(), "{name}: {ran:?}");
            verdicts += 1;
        }
    }
    assert!(verdicts > 0);
}
