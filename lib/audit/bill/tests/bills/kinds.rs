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

#[test]
fn an_adjustment_is_a_fee_upwards_and_a_credit_downwards() {
    let day = "2026-09-01T00:00:00Z,2026-09-02T00:00:00Z";
    for header in [
        "from,to,kind,amount",
        "from,to,item,amount",
        "ChargePeriodStart,ChargePeriodEnd,ChargeCategory,BilledCost",
    ] {
        let rows = read(format!("{header}\n{day},Adjustment,5\n{day},Adjustment,-5")).rows;
        assert_eq!(rows[0], "Fee * 5", "{header}");
        assert!(rows[1].starts_with("Usage ") && rows[1].ends_with(" -5"), "{rows:?}");
    }
}
