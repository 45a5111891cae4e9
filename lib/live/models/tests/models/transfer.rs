//! Downloads that go wrong.

use std::fs;

use prism_models::Error;

use crate::files::{bytes_below, gguf, text};
use crate::hub::Fault::{self, *};
use crate::hub::Mock;

fn faulty(faults: &[Fault]) -> Mock {
    let mock = Mock::with(&[("m.gguf", &gguf(&[]))]);
    mock.state().faults.extend(faults);
    mock
}

fn pulls(mock: &Mock, expected: &[u8]) {
    assert_eq!(fs::read(mock.pull("Org/Repo").unwrap().model.path).unwrap(), expected);
    assert_eq!(bytes_below(&mock.home.path("own")), expected.len() as u64);
}

/// The first 100 bytes are left from a pull that failed.
fn interrupted() -> Mock {
    let mock = faulty(&[CutAfter(100), Status(403)]);
    let why = mock.pull("Org/Repo").unwrap_err().to_string();
    assert_eq!(why, "127.0.0.1 answered 403: no\u{fffd}[2J");
    assert_eq!((mock.starts(), mock.home.names()), (vec![0, 100], vec![]));
    mock
}

#[test]
fn a_download_carries_on_or_starts_again_as_the_server_allows() {
    let cases: [(&[Fault], &[usize]); 6] = [
        (&[CutAfter(100), Status(503), Status(429)], &[0, 100, 100, 100]),
        (&[StallAfter(100)], &[0, 100]),
        (&[CutAfter(10); 7], &[0, 10, 20, 30, 40, 50, 60, 70]),
        (&[CutAfter(100), IgnoreRange], &[0, 100]),
        (&[CutAfter(100), WrongRange], &[0, 100, 0]),
        (&[CutAfter(100), Status(416)], &[0, 100, 0]),
    ];
    for (faults, starts) in cases {
        let mock = faulty(faults);
        pulls(&mock, &gguf(&[]));
        assert_eq!(mock.starts(), starts);
    }
}

#[test]
fn a_server_that_keeps_failing_is_given_up_on() {
    let mock = faulty(&[Status(500); 9]);
    assert!(matches!(mock.pull("Org/Repo"), Err(Error::Status { status: 500, .. })));
    assert_eq!(mock.starts().len(), 5);
}

#[test]
fn a_later_pull_carries_on() {
    let mock = interrupted();
    pulls(&mock, &gguf(&[]));
    assert_eq!(mock.starts(), [100]);
}

#[test]
fn a_file_that_changed_on_the_hub_starts_afresh() {
    let (mock, newer) = (interrupted(), gguf(&[("a.name", text("newer"))]));
    mock.state().files[0].1 = newer.clone();
    pulls(&mock, &newer);
    assert_eq!(mock.starts(), [0]);
}

#[test]
fn a_damaged_leftover_is_fetched_again() {
    let mock = interrupted();
    let mut files = walkdir::WalkDir::new(mock.home.path("own")).into_iter().flatten();
    let part = files.find(|it| it.path().is_file() && bytes_below(it.path()) == 100).unwrap();
    fs::write(part.path(), [0; 100]).unwrap();
    pulls(&mock, &gguf(&[]));
    assert_eq!(mock.starts(), [100, 0]);
}

#[test]
fn wrong_bytes_are_never_kept() {
    for (name, fault) in [("m.gguf", Garble), ("m.gguf", TooLong), ("genai_config.json", Garble)] {
        let mock = Mock::with(&[(name, b"right")]);
        mock.state().faults.push_back(fault);
        assert!(matches!(mock.pull("Org/Repo"), Err(Error::Corrupt(_))));
        assert_eq!(bytes_below(&mock.home.path("own")), 0);
    }
}
