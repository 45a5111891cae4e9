use std::fs;

use prism_handoff::{Link, Standing};
use prism_ledger::Home;

use crate::rig::{Device, paired};

#[test]
fn an_unknown_device_gets_nothing_and_gives_nothing_until_each_side_approves() {
    let (synced, [mut a]) = paired();
    let mut b = Device::new(synced.path(), "laptop");
    b.approve(&a);
    assert!(a.save("ours", &[]).sealed_to.is_empty());
    b.save("theirs", &[]);
    assert!(b.unseal(&a).is_none() && a.pull().merged.is_empty());
    assert_eq!(a.sees(&b), Some(Standing::Unknown));

    a.approve(&b);
    a.push();
    assert!(b.unseal(&a).is_some());
    assert_eq!(a.pull().merged.len(), 1);
}

#[test]
fn a_changed_announcement_can_not_be_approved_and_changes_no_pinned_key() {
    let (synced, [mut a, b]) = paired();
    let (stranger, new) = (Device::new(synced.path(), "laptop"), Device::new(synced.path(), "new"));
    let read = |it: &Device| {
        serde_json::from_slice::<serde_json::Value>(&fs::read(it.file("device")).unwrap()).unwrap()
    };
    let (mut other_key, mut other_name) = (read(&b), read(&b));
    (other_key["age"], other_name["name"]) = (read(&stranger)["age"].take(), "desk".into());
    for changed in [other_key, other_name, read(&stranger)] {
        fs::write(b.file("device"), changed.to_string()).unwrap();
        assert!(
            new.link().approve(b.id).unwrap_err().to_string().contains("no valid announcement")
        );
        a.save("secret", &[]);
        assert!(b.unseal(&a).is_some() && stranger.unseal(&a).is_none());
    }
}

#[test]
fn a_revoked_device_gets_nothing_new_from_any_device_and_can_not_come_back() {
    let (synced, [mut a, mut b, mut lost]) = paired();
    b.save("old", &[]);
    assert!(lost.unseal(&b).is_some());
    assert!(a.link().revoke(lost.id).unwrap());
    a.save("new", &[]);
    assert!(lost.unseal(&a).is_none());

    lost.save("planted", &["planted"]);
    assert_eq!(b.sees(&lost), Some(Standing::Revoked));
    assert!(b.link().needs_resealing());
    assert_eq!(b.save("newer", &[]).sealed_to, [a.id].into());
    assert!(lost.unseal(&b).is_none() && !b.link().needs_resealing());
    b.pull();
    assert_eq!(b.has(), ("new\n\nnewer", vec![]));

    Link::enable(&Home::at(lost.home.path()), synced.path(), Some("desk")).unwrap();
    assert!(b.link().approve(lost.id).unwrap_err().to_string().contains("revoked for good"));
}

#[test]
fn a_lost_device_that_revokes_its_revoker_is_out_all_the_same() {
    let (_synced, [mut a, mut b, mut lost]) = paired();
    lost.link().revoke(a.id).unwrap();
    lost.push();
    a.link().revoke(lost.id).unwrap();
    a.push();
    assert!(b.push().sealed_to.is_empty());
}

#[test]
fn an_unknown_device_revokes_no_one() {
    let (synced, [a, b]) = paired();
    let mut stranger = Device::new(synced.path(), "laptop");
    stranger.approve(&a);
    stranger.link().revoke(b.id).unwrap();
    stranger.push();
    assert_eq!(a.sees(&b), Some(Standing::Approved));
}

#[test]
fn a_replayed_letter_is_refused() {
    let (_synced, [mut a, mut b]) = paired();
    a.save("first", &["done since"]);
    let old = fs::read(a.file("age")).unwrap();
    a.save("second", &[]);
    b.pull();
    fs::write(a.file("age"), old).unwrap();
    b.refuses("replay");
}

#[test]
fn a_letter_that_is_moved_or_altered_is_refused() {
    let (synced, [mut a, mut b, c]) = paired();
    a.save("first", &[]);
    let plain = String::from_utf8(b.unseal(&a).unwrap()).unwrap();

    let mut outsider = Device::new(synced.path(), "outsider");
    outsider.approve(&a);
    fs::write(a.file("age"), outsider.sealed(plain.as_bytes())).unwrap();
    outsider.refuses("for another device");

    fs::write(a.file("age"), b.sealed(plain.replace("atlas", "other").as_bytes())).unwrap();
    b.refuses("not signed by this device");

    fs::remove_file(a.file("age")).unwrap();
    fs::write(c.file("age"), b.sealed(plain.as_bytes())).unwrap();
    b.refuses("not signed by this device");
}

#[test]
fn a_folder_that_would_sync_the_keys_is_refused() {
    let synced = tempfile::tempdir().unwrap();
    let home = Home::at(synced.path().join("prism"));
    let why = Link::enable(&home, synced.path(), None).err().unwrap();
    assert!(why.to_string().contains("private keys") && !home.file("handoff").exists());
}
