//! Other people's bills, from the folder that `PRISM_CORPUS` names.

use std::path::{Path, PathBuf};

use super::*;

/// Summed with Python's `decimal`, each row to twelve places. A usage file has no amounts.
const TOTALS: [(&str, &str); 18] = [
    ("costroid/anthropic-cost/fixture/2026-05.json", "117.845678"),
    ("costroid/anthropic-cost/fixture/2026-05.usage.json", "0"),
    ("costroid/anthropic-cost/restated/2026-05.json", "115.5"),
    ("costroid/focus-csv/focus-1.2.csv", "11"),
    ("costroid/focus-csv/focus-1.3.csv", "34"),
    ("costroid/focus-csv/focus-1.4.csv", "25"),
    ("costroid/openai-cost/fixture/2026-05.json", "139.706789012346"),
    ("costroid/openai-cost/fixture/2026-05.usage.completions.json", "0"),
    ("costroid/openai-cost/restated/2026-05.json", "113.75"),
    ("focus/focus_sample_1.0.csv", "20.52022672899"),
    ("focus/spec-1.2-saas_spend_agreements_a1.csv", "1200"),
    ("focus/spec-1.2-saas_spend_agreements_a2.csv", "1200"),
    ("focus/spec-1.2-virtual_currency_pricing_model_a1.csv", "200000"),
    ("focus/spec-1.2-virtual_currency_pricing_model_a2.csv", "0"),
    ("openai/costs.example.json", "0.06"),
    ("openai/usage_completions.example.json", "0"),
    ("openrouter/activity_2026-03-28.csv", "4.387562"),
    ("stripe/invoice.json", "10"),
];

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
#[ignore = "needs PRISM_CORPUS"]
fn every_bill_loads_to_its_total_and_anything_else_is_refused() {
    let root = Path::new(&std::env::var("PRISM_CORPUS").unwrap()).join("bills");
    for (name, total) in TOTALS {
        assert_eq!(
            read(std::fs::read(root.join(name)).unwrap()).total.to_string(),
            total,
            "{name}"
        );
    }
    for path in
        files(&root).iter().filter(|path| !TOTALS.iter().any(|(name, _)| path.ends_with(name)))
    {
        assert_has(&refusal(std::fs::read(path).unwrap()), "no bill that Prism knows");
    }
}

#[test]
#[ignore = "needs PRISM_CORPUS"]
fn the_focus_sample_has_no_charge_for_a_model() {
    let path = std::env::var("PRISM_CORPUS").unwrap() + "/bills/focus/focus_sample_1.0.csv";
    let rows = read(std::fs::read(path).unwrap()).rows;
    let counted: Vec<_> = rows.iter().filter(|row| !row.contains("OtherService")).collect();
    assert_eq!((rows.len(), counted), (1000, vec![]));
}
