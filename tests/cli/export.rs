//! `prism export`: its rows, and where they may and may not go.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::forge::{
    absorbed, adjustment, call, chain, during, hash, head, id, plain, refused, unpriced,
};
use crate::sandbox::Sandbox;

type Row = BTreeMap<String, String>;

fn rows(sandbox: &Sandbox, options: &str) -> Vec<Row> {
    let ran = sandbox.run(&format!("export chain.jsonl --keys keys.pub {options}"));
    ran.says(0, "What was proved");
    csv::Reader::from_reader(ran.stdout.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// For each row, these columns joined by `|`.
fn cells(rows: &[Row], columns: &str) -> Vec<String> {
    let pick = |row: &Row| columns.split(' ').map(|name| &*row[name]).collect::<Vec<_>>().join("|");
    rows.iter().map(pick).collect()
}

fn stated(currency: &str) -> Value {
    json!({"currency": currency, "card": null, "rates": null})
}

fn mixed() -> Sandbox {
    Sandbox::with(&chain([
        call(json!({"tags": {"team": "a,\"b\""}, "tier": "batch"})),
        call(json!({"covered": true})),
        unpriced(json!({"usage": {"input": null, "audio_ms": 7}, "attempts": absorbed()})),
        refused(json!({})),
        call(json!({"price": stated("EUR"), "usage": null, "attempts": absorbed()})),
        adjustment(json!({"credit": "1.25"})),
        adjustment(json!({"debit": "2"})),
        json!({"kind": "verdict"}),
    ]))
}

#[test]
fn money_is_in_one_currency_on_each_row_and_unknown_is_not_zero() {
    let columns = "seq kind currency cost margin charged absorbed covered adjusted unpriced";
    let expected = [
        "0|call|USD|3|0.5|3.5|0|0|0|",
        "1|call|USD|0|0|0|0|3|0|",
        "2|call|USD||||0.25||0|no rate",
        "3|call||||||||",
        "4|call|EUR|3|0.5|3.5|0|0|0|",
        "4|absorbed|USD|0|0|0|0.25|0|0|",
        "5|adjustment|USD|0|0|-1.25|0|0|-1.25|",
        "6|adjustment|USD|0|0|2|0|0|2|",
        "7|verdict||||||||",
    ];
    assert_eq!(cells(&rows(&mixed(), ""), columns), expected);
}

#[test]
fn a_row_names_its_receipt_and_holds_its_meters_and_tags() {
    let sandbox = mixed();
    let rows = rows(&sandbox, "");
    let first = hash(sandbox.read("chain.jsonl").lines().next().unwrap());
    assert_eq!(
        cells(&rows, "id hash t0")[0],
        format!("{}|{first}|2026-09-10T12:00:00.000Z", id(0))
    );
    let expected = [
        r#"batch|1000000|0|{}|{"team":"a,\"b\""}"#,
        "standard|1000000|0|{}|{}",
        r#"standard|0|0|{"audio_ms":7}|{}"#,
        "||||{}",
        "standard||||{}",
    ];
    assert_eq!(cells(&rows[..5], "tier input cache_read other_meters tags"), expected);
}

#[test]
fn focus_bills_each_meter_with_its_share_of_the_margin() {
    let sandbox = mixed();
    let rows = rows(&sandbox, "--format focus --issuer Reseller");
    let columns = "ChargeCategory ChargeDescription BillingCurrency BilledCost ListCost \
        PricingQuantity PricingUnit";
    let expected = [
        "Usage|m, input|USD|2.333333333333|2.333333333333|1000000|Tokens",
        "Usage|m, output|USD|1.166666666667|1.166666666667|100000|Tokens",
        "Usage|m, input|USD|0|2|1000000|Tokens",
        "Usage|m, output|USD|0|1|100000|Tokens",
        "Usage|m|EUR|3.5|3.5|1|Requests",
        "Credit|outage|USD|-1.25|-1.25||",
        "Adjustment|outage|USD|2|2||",
    ];
    assert_eq!(cells(&rows, columns), expected);
    assert_eq!(
        cells(&rows, "InvoiceIssuerName PublisherName ChargePeriodEnd BillingPeriodEnd")[0],
        "Reseller|p|2026-09-10T12:00:01Z|2026-10-01T00:00:00Z"
    );
    let export = "export chain.jsonl --format focus --out f.csv";
    sandbox.json(export).gives(0, json!({"rows": 7, "left_out": {"unpriced": 1, "refused": 1}}));
    sandbox.run(export).says(0, "unpriced 1 call");
}

#[test]
fn focus_shares_sum_exactly_where_each_alone_would_round_away() {
    let tiny = |cost: &str, rate: &str| {
        let price = json!({"cost": cost, "rates": {"input": rate, "output": rate}});
        call(json!({"usage": {"input": 1, "output": 1}, "price": price, "margin": "1",
            "charged": cost.replacen('0', "1", 1)}))
    };
    let sandbox = Sandbox::with(&chain([tiny("0.000000000001", "0.0000005"), tiny("0", "0")]));
    let billed = cells(&rows(&sandbox, "--format focus"), "BilledCost");
    assert_eq!(billed, ["0", "1.000000000001", "0", "1"]);
}

#[test]
fn text_never_starts_a_formula() {
    let models = ["=1+1", "+1", "-1", "@a", "\ta", "\ra", " =1"];
    let sandbox = Sandbox::with(&chain(models.map(|model| call(json!({"model": model})))));
    assert_eq!(cells(&rows(&sandbox, ""), "model"), models.map(|model| format!("'{model}")));
}

#[test]
fn the_period_chooses_rows_by_their_start() {
    let days = ["2026-08-31", "2026-09-30", "2026-10-01"];
    let at = |day| call(during(&format!("{day}T23:59:59"), "2026-10-02T00:00:00"));
    let sandbox = Sandbox::with(&chain(days.map(at)));
    assert_eq!(cells(&rows(&sandbox, "--from 2026-09 --to 2026-09"), "seq"), ["1"]);
}

#[test]
fn threads_and_overlapping_files_change_no_byte() {
    let lines = plain(2100);
    let sandbox = Sandbox::with(&lines);
    sandbox.write("part.jsonl", lines[..700].concat());
    for out in ["a.parquet", "a.csv", "focus.csv --format focus"] {
        let bytes = |inputs| {
            sandbox.run(&format!("export {inputs} --out {out}")).says(0, "Wrote");
            fs::read(sandbox.path(out.split(' ').next().unwrap())).unwrap()
        };
        let alone = bytes("chain.jsonl --threads 1");
        assert!(alone == bytes("part.jsonl chain.jsonl --threads 5"), "{out}");
        assert_eq!(alone.starts_with(b"PAR1"), out == "a.parquet");
    }
}

#[test]
fn a_finding_leaves_no_table_anywhere() {
    let mut lines = plain(3);
    lines.remove(1);
    let sandbox = Sandbox::with(&lines);
    sandbox.write("out/old.csv", "old");
    let ran = sandbox.json("export chain.jsonl --out out/new.parquet");
    assert_eq!(ran.gives(1, json!({"out": null, "rows": 0})).findings(), ["gap@2"]);
    sandbox.run("export chain.jsonl --out out/old.csv").says(1, "nothing was exported");
    assert_eq!(sandbox.read("out/old.csv"), "old");
    assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
    assert_eq!(sandbox.run("export chain.jsonl").says(1, "gap").stdout, "");
}

#[test]
fn inputs_keys_and_chains_are_never_overwritten() {
    let sandbox = Sandbox::with(&plain(1));
    sandbox.run("pubkey");
    for (out, why) in [
        ("./chain.jsonl", "is an input"),
        ("keys.pub", "is an input"),
        ("home/keys/signing", "among your keys"),
        ("other.jsonl", "named as a chain"),
        ("home", "not a regular file"),
    ] {
        sandbox.run(&format!("export chain.jsonl --keys keys.pub --out {out}")).refuses(why);
    }
    assert_eq!(sandbox.read("chain.jsonl"), plain(1).concat());
}

#[test]
fn a_json_summary_needs_standard_output_to_itself() {
    Sandbox::with(&plain(1)).json("export chain.jsonl").refuses("--out");
}

/// Exports `bodies` as FOCUS in both formats, and expects each to match them with this total.
#[track_caller]
fn round_trip(bodies: &[Value], options: &str, invoiced: &str) -> Sandbox {
    let lines = chain(bodies.to_vec());
    let sandbox = Sandbox::with(&lines);
    let receipts = format!("chain.jsonl --keys keys.pub --head {}", head(&lines));
    for out in ["f.csv", "f.parquet"] {
        sandbox.run(&format!("export {receipts} --format focus --out {out}")).says(0, "Wrote");
        let expected = json!({"verdict": "matches", "invoiced": invoiced, "receipted": invoiced});
        sandbox.json(&format!("reconcile {receipts} --invoice {out} {options}")).gives(0, expected);
    }
    sandbox
}

#[test]
fn focus_matches_the_receipts_that_it_came_from() {
    let using = |meter: &str| {
        let price = json!({"cost": "4", "rates": {meter: "1000"}});
        call(json!({"usage": {meter: 1000}, "price": price, "charged": "4.5"}))
    };
    for (other, invoiced) in [
        (adjustment(json!({"debit": "2"})), "5.5"),
        (adjustment(json!({"credit": "2"})), "1.5"),
        (call(json!({"covered": true})), "3.5"),
        (call(json!({"synthetic": true})), "3.5"),
        (call(json!({"tier": "scale"})), "7"),
        (call(json!({"model": "-batch tax input"})), "7"),
        (call(json!({"price": stated("USD")})), "7"),
        (using("widgets"), "8"),
        (using("input_smell"), "8"),
        (using("web_search"), "8"),
        (using("audio_ms"), "8"),
        (unpriced(json!({})), "3.5"),
    ] {
        round_trip(&[call(json!({})), other], "", invoiced);
    }
    round_trip(&[call(json!({})), call(json!({"synthetic": true}))], "--synthetic", "7");
}

#[test]
fn a_covered_mark_does_not_excuse_a_charge() {
    let bodies = [call(json!({})), call(json!({"covered": true}))];
    let sandbox = round_trip(&bodies, "", "3.5");
    sandbox.write("f.csv", sandbox.read("f.csv").replacen("\n0,", "\n9,", 1));
    let ran = sandbox.json("reconcile chain.jsonl --keys keys.pub --invoice f.csv");
    assert_eq!(ran.value()["difference"], "9");
    assert_ne!(ran.exit, 0);
}

#[test]
fn focus_bills_a_call_once_by_its_best_receipt() {
    let observed = || call(json!({"upstream": "u"}));
    let sandbox = round_trip(&[observed(), observed()], "", "3.5");
    assert_eq!(cells(&rows(&sandbox, "--format focus"), "x_ReceiptId"), [id(0), id(0)]);
    assert_eq!(rows(&sandbox, "").len(), 2);
    round_trip(&[observed(), call(json!({"upstream": "u", "provider": "q"}))], "", "7");

    let imported =
        call(json!({"upstream": "u", "source": "import:litellm", "margin": "0", "charged": "3"}));
    let sandbox = round_trip(&[imported, observed()], "", "3.5");
    let export = "export chain.jsonl --format focus --out f.csv";
    sandbox.json(export).gives(0, json!({"rows": 2, "left_out": {"repeated": 1}}));
    sandbox.run(export).says(0, "repeated receipts left out: 1");
    sandbox.pipe("export - --format focus", sandbox.read("chain.jsonl")).refuses("as a file");
}
