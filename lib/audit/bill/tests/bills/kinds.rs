//! Which rows are for calls, and which are tax, fees or credits.

use super::*;

fn kind_of(label: &str) -> String {
    let bill = read(format!("date,description,amount\n2026-09-01,\"{label}\",5"));
    bill.rows[0].split(' ').next().unwrap().into()
}

#[test]
fn only_a_label_that_is_wholly_a_tax_is_one() {
    for label in ["Tax", "VAT 20%", "Sales tax", "GST/HST", "MwSt. 19 %", "VAT - Germany (19%)"] {
        assert_eq!(kind_of(label), "Tax", "{label}");
    }
    for label in [
        "tax-assistant",
        "Tax advisor",
        "Tax advisor tokens",
        "Project VAT returns",
        "GST helper (20%)",
        "Tax (advisor)",
        "Sales",
    ] {
        assert_eq!(kind_of(label), "Usage", "{label}");
    }
}
