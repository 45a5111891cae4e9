use std::fs;

use prism_handoff::{Handoff, Standing};

use crate::rig::{handoff, paired};

#[test]
fn the_folder_has_no_project_or_text() {
    let (synced, [mut a, _b]) = paired();
    a.save("the merger closes Friday", &["call Ingrid"]);
    let files =
        synced.path().join("prism-handoff").read_dir().unwrap().map(|it| it.unwrap().path());
    for path in files.chain([a.home.path().join("handoff/state.json")]) {
        let all = format!("{path:?}{}", String::from_utf8_lossy(&fs::read(&path).unwrap()));
        assert!(["atlas", "merger", "Ingrid"].iter().all(|it| !all.contains(it)), "{path:?}");
    }
}

#[test]
fn a_half_synced_letter_changes_nothing_and_is_taken_once_whole() {
    let (_synced, [mut a, mut b]) = paired();
    a.save("whole", &[]);
    let whole = fs::read(a.file("age")).unwrap();
    for length in [0, 30, whole.len() / 2, whole.len() - 1] {
        fs::write(a.file("age"), &whole[..length]).unwrap();
        b.refuses("partly synced");
    }
    fs::write(a.file("age"), whole).unwrap();
    b.pull();
    assert_eq!(b.has().0, "whole");
}

#[test]
fn of_conflict_copies_the_newest_counts() {
    let (_synced, [mut a, mut b]) = paired();
    a.save("older", &[]);
    let older = fs::read(a.file("age")).unwrap();
    a.save("newer", &[]);
    fs::rename(a.file("age"), a.file("sync-conflict-20270102-101010-ABCDEFG.age")).unwrap();
    fs::write(a.file("age"), older).unwrap();
    fs::write(a.file("age.part"), "age-encryption.org/v1\n").unwrap();
    fs::copy(a.file("device"), a.file("(conflicted copy).device")).unwrap();
    fs::write(a.file("age").with_file_name(".DS_Store"), "").unwrap();
    let pulled = b.pull();
    assert!(pulled.refused.is_empty() && pulled.devices.len() == 1, "{pulled:?}");
    assert_eq!(b.has().0, "newer");
}

#[test]
fn a_huge_file_or_a_link_is_refused_and_costs_no_other_device() {
    let (_synced, [mut a, mut b, c]) = paired();
    fs::File::create(c.file("age")).unwrap().set_len(1 << 32).unwrap();
    b.refuses("over the limit");
    fs::remove_file(c.file("age")).unwrap();
    std::os::unix::fs::symlink(c.file("device"), c.file("age")).unwrap();
    b.refuses("not a plain file");
    a.save("fine", &[]);
    assert_eq!(b.pull().merged.len(), 1);
}

#[test]
fn a_push_names_what_it_has_no_room_for() {
    let (_synced, [mut a]) = paired();
    let huge = Handoff { project: "huge".into(), ..handoff(&"x".repeat(8 << 20), &[]) };
    a.kept.0.push(huge);
    let pushed = a.save("small", &[]);
    assert_eq!((pushed.handoffs, pushed.left_out), (1, vec!["huge".to_owned()]));
}

#[test]
fn a_revocation_holds_with_the_folder_gone_and_the_folder_is_not_made_again() {
    let (synced, [mut a, b]) = paired();
    fs::remove_dir_all(synced.path()).unwrap();
    a.link().revoke(b.id).unwrap();
    assert!(a.link().push(&mut a.kept, prism_ledger::now()).is_err() && !synced.path().exists());
    fs::create_dir(synced.path()).unwrap();
    a.push();
    assert!(a.file("device").exists() && a.sees(&b) == Some(Standing::Revoked));
}
