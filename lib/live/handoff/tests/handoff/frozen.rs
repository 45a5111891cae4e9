//! A folder that version 1 wrote must open for ever. The reader's keys guard nothing else.

use std::fs;
use std::path::Path;

use prism_handoff::{Handoff, Link};
use prism_ledger::{Home, create_new, now};

use crate::rig::Kept;

#[test]
fn the_frozen_letter_of_version_1_opens() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/v1");
    let (home, synced) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for (from, to) in
        [("reader", home.path().join("handoff")), ("folder", synced.path().join("prism-handoff"))]
    {
        for file in fixture.join(from).read_dir().unwrap().flatten() {
            create_new(&to.join(file.file_name()), &fs::read(file.path()).unwrap()).unwrap();
        }
    }
    let mut link = Link::enable(&Home::at(home.path()), synced.path(), None).unwrap();
    assert_eq!(
        link.approve("5147-26b3-ba3a-3805-4c6a-4ac5-5464-16bc".parse().unwrap()).unwrap(),
        "desk"
    );
    let mut kept = Kept::default();
    link.pull(&mut kept, None, now()).unwrap();
    let expected = Handoff {
        project: "atlas".into(),
        last_summary: "Moved the café's orders to the new queue".into(),
        active_branch: "queue".into(),
        open_todos: vec!["Drain the old queue".into()],
        ..Handoff::default()
    };
    assert_eq!(kept.0, [expected]);
}
