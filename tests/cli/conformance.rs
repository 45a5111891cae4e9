//! Chains and bills from a separate implementation of the format.

use serde_json::{Map, Value};

use crate::sandbox::{Ran, Sandbox, repository};

fn run_cases(folder: &str) -> usize {
    let cases = std::fs::read_dir(repository().join("fixtures/conformance").join(folder)).unwrap();
    let cases = cases.map(Result::unwrap);
    let run = |folder: std::fs::DirEntry| {
        println!("{}", folder.path().display());
        let case: Value =
            serde_json::from_slice(&std::fs::read(folder.path().join("case.json")).unwrap())
                .unwrap();
        let arguments = case["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        let ran = Ran::from(
            Sandbox::new().prism("").args(arguments).current_dir(folder.path()).output().unwrap(),
        );
        let mut expected = case["expect"].clone();
        if let Some(causes) = expected.as_object_mut().unwrap().remove("causes") {
            let mut found = causes_of(&ran);
            found.as_object_mut().unwrap().remove("rounding");
            assert_eq!(found, causes);
        }
        ran.gives(case["exit"].as_i64().unwrap() as i32, expected);
    };
    cases.map(run).count()
}

/// A reconciliation's causes, by name.
pub fn causes_of(ran: &Ran) -> Value {
    let named = |part: &Value| (part["cause"].as_str().unwrap().to_owned(), part["amount"].clone());
    ran.value()["causes"].as_array().unwrap().iter().map(named).collect::<Map<_, _>>().into()
}

#[test]
fn every_chain_gives_its_expected_result() {
    assert_eq!(run_cases("chains"), 26);
}

#[test]
fn every_bill_gives_its_expected_verdict() {
    assert_eq!(run_cases("bills"), 14);
}
