use std::collections::BTreeSet;

use crate::rig::paired;

#[test]
fn work_goes_back_and_forth_and_a_closed_todo_stays_closed() {
    let (_synced, [mut a, mut b]) = paired();
    a.save("one", &["x", "y"]);
    b.pull();
    b.save("two", &["y", "z"]);
    assert!(a.pull().merged[0].kept_both.is_empty());
    assert_eq!(a.has(), ("two", vec!["y", "z"]));
    a.save("three", &["x"]);
    b.pull();
    assert_eq!(b.has(), ("three", vec!["x"]));
    assert!(b.pull().merged.is_empty() && a.pull().merged.is_empty());
}

#[test]
fn two_pushes_at_once_keep_both_and_the_next_save_settles_it() {
    let (_synced, [mut a, mut b]) = paired();
    a.save("start", &["shared", "done"]);
    b.pull();
    a.save("from a", &["shared", "a"]);
    b.save("from b", &["shared", "done", "b"]);
    for device in [&mut a, &mut b] {
        assert_eq!(device.pull().merged[0].kept_both, ["last_summary"]);
        assert_eq!(device.has(), ("from a\n\nfrom b", vec!["a", "b", "shared"]));
    }
    a.push();
    b.save("settled", &[]);
    a.pull();
    assert_eq!(a.has(), ("settled", vec![]));
}

#[test]
fn a_third_device_is_not_set_back_by_a_stale_one() {
    let (_synced, [mut a, mut b, mut c]) = paired();
    a.save("old", &["done"]);
    b.pull();
    b.save("new", &[]);
    c.pull();
    assert_eq!(c.has(), ("new", vec![]));
}

#[test]
fn a_store_that_was_lost_is_filled_again_and_empties_no_other() {
    let (_synced, [mut a, mut b]) = paired();
    a.save("kept", &["x"]);
    b.pull();
    b.push();
    b.kept.0.clear();
    b.push();
    a.pull();
    b.pull();
    assert_eq!([a.has(), b.has()], [("kept", vec!["x"]), ("kept", vec!["x"])]);
}

#[test]
fn in_any_order_devices_agree_on_the_todos_that_no_one_closed() {
    for seed in 0..4 {
        let (_synced, mut devices) = paired::<3>();
        let (mut random, mut open) = (fastrand::Rng::with_seed(seed), BTreeSet::new());
        for step in 0..24 {
            let device = &mut devices[random.usize(..3)];
            if random.bool() {
                device.pull();
            }
            let mut todos = Vec::from_iter(device.has().1.into_iter().map(String::from));
            if !todos.is_empty() && random.bool() {
                open.remove(&todos.remove(random.usize(..todos.len())));
            }
            open.insert(todos.push_mut(format!("todo {step}")).clone());
            device.save(&format!("step {step}"), &Vec::from_iter(todos.iter().map(String::as_str)));
        }
        for index in [0, 1, 2, 0, 1, 2] {
            devices[index].pull();
            devices[index].push();
        }
        for device in &devices {
            assert_eq!(device.has().1, Vec::from_iter(&open), "seed {seed}");
            assert_eq!(device.has().0, devices[0].has().0, "seed {seed}");
            assert!(device.has().0.contains("step 23"));
        }
    }
}
