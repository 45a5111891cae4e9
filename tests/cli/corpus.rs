//! Public data, which is not in the repository.

use std::path::PathBuf;

use prism_receipt::canonicalize;

pub fn corpus(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PRISM_CORPUS").unwrap()).join(path)
}

#[test]
#[ignore = "needs PRISM_CORPUS"]
fn the_rfc_8785_vectors_are_reproduced_or_are_outside_the_subset() {
    let read = |side, name| {
        std::fs::read_to_string(corpus(&format!("crypto/jcs/{side}/{name}.json"))).unwrap()
    };
    assert_eq!(
        canonicalize(&read("input", "unicode")).unwrap(),
        read("output", "unicode").as_bytes()
    );
    for name in ["arrays", "french", "structures", "values", "weird"] {
        assert!(canonicalize(&read("input", name)).is_err(), "{name}");
    }
    // The string of `values` is in the subset, though its numbers are not.
    let input = read("input", "values");
    let string =
        input.lines().find(|line| line.contains(r#""string""#)).unwrap().trim_end_matches(',');
    let canonical = String::from_utf8(canonicalize(&format!("{{{string}}}")).unwrap()).unwrap();
    assert!(read("output", "values").ends_with(&canonical[1..]));
}
