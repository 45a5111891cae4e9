//! The user's word on columns, models, meters and the zone.

use super::*;

#[test]
fn a_mapping_names_columns_models_meters_and_the_zone() {
    let options = mapped(
        r#"time_zone = "Europe/Berlin"
           columns = { date = "Tag", model = "Modell", meter = "Art", amount = "Betrag" }
           models = { "GROSS" = "gpt-5" }
           meters = { "eingabe" = "input" }"#,
    );
    let bill = read_with("Tag;Modell;Art;Betrag\n01.09.2026;Gross;Eingabe;1,5", &options).unwrap();
    assert_eq!(
        (&*bill.rows[0], &*bill.spans[0]),
        ("Usage gpt-5 input 1.5", "08-31T22:00 09-01T22:00")
    );
}

#[test]
fn a_model_is_mapped_by_the_remainder_or_the_whole_description() {
    let options = mapped(
        r#"models = { "gpt 4.1" = "gpt-4.1", "gpt-4o-0513-Outp-regnl Tokens" = "gpt-4o" }
           meters = { "Inpt Glbl" = "cache_read" }"#,
    );
    let rows = read_with(sample("azure.csv"), &options).unwrap().rows;
    assert_has(&rows[0], "Usage gpt-4.1 cache_read");
    assert_has(&rows[1], "Usage gpt-4o output");
}

#[test]
fn a_mapping_that_cannot_be_meant_is_refused() {
    for (text, cause) in [
        ("[columns]\nprice = 'x'", r#""price", which Prism doesn't read"#),
        ("[meters]\nin = 'inputs'", "not a meter"),
        ("[models]\na = 'x'\nA = 'y'", "two meanings"),
        ("[model]", "unknown field"),
    ] {
        assert_has(&Mapping::parse(text).unwrap_err().cause, cause);
    }
    let absent = read_with("date,amount\n", &mapped("columns.model = 'Engine'")).unwrap_err();
    assert_has(&absent.cause, r#"a column "Engine", and there is none"#);
}
