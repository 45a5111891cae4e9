//! What is not a bill, or not a whole one, is named.

use super::*;

#[test]
fn other_files_are_refused_by_name() {
    let bucket = r#""starting_at":"2026-09-01T00:00:00Z","ending_at":"2026-09-02T00:00:00Z""#;
    for (file, name) in [
        (
            "%PDF-1.7\n",
            "a PDF, which Prism doesn't read; download the export instead: the cost CSV",
        ),
        ("PK\x03\x04rest", "a zip archive"),
        ("<!DOCTYPE html><html>", "an HTML page"),
        (" \n", "it is empty"),
        (r#"{"body":{},"hash":"sha256:00","sig":"x"}"#, "a chain of receipts"),
        (r#"{"error":{"message":"Invalid key"}}"#, "an API's error"),
        (r#"{"data":[{"start_time":"#, "cut short"),
        (&format!(r#"{{"data":[{{{bucket},"cost":{{}}}}]}}"#), "analytics"),
        (&format!(r#"[{{{bucket},"results":[{{"amount":"1","list_amount":"2"}}]}}]"#), "analytics"),
        (&(sample("openai-costs.json") + &sample("openai-usage.json")), "different reports"),
        (
            &sample("azure.csv").replace("meterName", "x"),
            r#"like Azure cost details, but has no column "meterName""#,
        ),
        ("Tag;Modell;Betrag\n1;2;3", r#""Tag", "Modell", "Betrag"; pass --map FILE"#),
        ("date,amount,cost\n", r#""amount" and "cost" could each be the amount"#),
    ] {
        assert_has(&refusal(file), name);
    }
}

#[test]
fn an_unreadable_row_stops_the_bill() {
    for (row, error) in [
        ("soon,1,m", r#"3: "soon" in the column "date" is not a date"#),
        (",1,m", r#"3: the column "date" is empty"#),
        ("2026-09-02,,m", r#"3: the column "amount" is empty"#),
        ("2026-09-02,#REF!,m", "is not a number"),
        ("2026-09-02,1,50,m", "3: the row has 4 cells, and the header has 3"),
        ("2026-09", "3: the row has 1 cells"),
        ("2026-09-02,1,\"m\n2026-09-03,1,m\n", "3: the file ends inside a quoted cell"),
        (&format!("2026-09-02,1,{}", "m".repeat(2 << 20)), "3: the row is longer than 1 MiB"),
    ] {
        assert_has(&refusal(format!("date,amount,model\n2026-09-01,1,m\n{row}")), error);
    }
    assert_has(
        &refusal("date,amount,currency\n2026-09-01,€1,USD"),
        "is in EUR, but the row is in USD",
    );
    assert_has(
        &refusal(sample("openai-usage.json").replace("9000", "90")),
        "is less than its parts",
    );
}

#[test]
fn no_damage_to_a_sample_makes_a_panic() {
    let pieces =
        ["", "\"", ",", "\n", "é", "-", ":", "9999999999999999999999", "e99", "{", "@", "(", "\0"];
    for entry in std::fs::read_dir(FIXTURES).unwrap() {
        let bytes = std::fs::read(entry.unwrap().path()).unwrap();
        for (at, piece) in (0..bytes.len()).step_by(7).zip(pieces.iter().cycle()) {
            let _ = read_with(
                [&bytes[..at], piece.as_bytes(), &bytes[at + 1..]].concat(),
                &Options::default(),
            );
        }
    }
}

#[test]
fn the_hint_for_unknown_headers_is_one_line() {
    let refusal = refusal("Tag,Betrag\n2026-09-01,5");
    assert_has(&refusal, "; pass --map FILE, where FILE has [columns] and under it date = ");
    assert!(!refusal.contains('\n'));
}
