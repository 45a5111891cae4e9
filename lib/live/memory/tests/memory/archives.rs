use prism_memory::{Archive, Imported};

use super::*;
use crate::handoffs::change;

fn filled() -> (Store, TempDir) {
    let (mut store, folder) = new();
    let old = save(&mut store, "# Old\r![x](y)");
    store.save(&atlas(), Note::new("New"), Some(&old), day(1)).unwrap();
    store.save_handoff(&atlas(), change(0, Some("start"), "a b"), day(0)).unwrap();
    (store, folder)
}

fn json(store: &Store) -> String {
    serde_json::to_string(&store.export(None, day(9)).unwrap()).unwrap()
}

fn import(store: &mut Store, text: &str) -> Result<Imported, prism_memory::Error> {
    store.import(Archive::parse(text)?)
}

#[test]
fn an_export_comes_back_whole_and_only_once() {
    let ((first, _a), (mut second, _b)) = (filled(), new());
    let added = import(&mut second, &json(&first)).unwrap();
    assert_eq!((added.entries, added.links, added.handoff_versions), (2, 1, 1));
    assert_eq!(import(&mut second, &json(&first)).unwrap(), Imported::default());
    assert_eq!(json(&second), json(&first));
}

#[test]
fn histories_that_parted_end_in_their_merge() {
    let ((mut first, _a), (mut second, _b)) = (filled(), new());
    import(&mut second, &json(&first)).unwrap();
    first.save_handoff(&atlas(), change(1, Some("earlier"), "b c"), day(1)).unwrap();
    second.save_handoff(&atlas(), change(1, Some("later"), "a b d"), day(2)).unwrap();
    assert_eq!(import(&mut second, &json(&first)).unwrap().conflicts[0].replaced, "earlier");
    let state = second.handoff(&atlas()).unwrap().unwrap().state;
    assert_eq!((&*state.last_summary, state.open_todos.join(" ")), ("later", "b d c".into()));
}

#[test]
fn a_bad_export_adds_nothing() {
    let ((first, _a), (mut second, _b)) = (filled(), new());
    for (from, to, why) in [
        ("\"strength\":1.0", "\"strength\":2", "link 1: "),
        ("\"New\"", "\" \"", "entry 2: the summary is empty"),
        ("\"prism_memory\":1", "\"prism_memory\":2", "its format is 2"),
        ("\"entries\"", "\"rows\"", "missing field `entries`"),
    ] {
        refused(import(&mut second, &json(&first).replace(from, to)), why);
    }
    assert_eq!(second.projects().unwrap(), []);
}

#[test]
fn markdown_names_the_successor_and_keeps_text_as_text() {
    let (store, _folder) = filled();
    let archive = store.export(Some("atlas"), day(9)).unwrap();
    let latest = &archive.entries[1].id;
    let expected = format!(
        "9 days ago)\n\n**Superseded.** The latest is {latest}.\n\nSummary:\n\n    # Old\n    ![x](y)\n"
    );
    assert!(archive.markdown().contains(&expected), "{}", archive.markdown());
}

#[test]
fn a_time_or_an_accent_spelt_otherwise_is_the_same() {
    let ((first, _a), (mut second, _b)) = (filled(), new());
    let clean = json(&first).replace("atlas", "caf\u{e9}");
    let respelt = clean.replacen('\u{e9}', "e\u{301}", 1);
    import(&mut second, &respelt.replace("T12:00:00.000Z", " 17:30:00+05:30")).unwrap();
    assert_eq!(json(&second), clean);
}

#[test]
fn of_two_machines_corrections_the_later_supersedes_the_earlier() {
    let ((mut here, _a), (mut there, _b)) = (new(), new());
    let old = save(&mut here, "deploy on Monday");
    there.import(here.export(None, day(0)).unwrap()).unwrap();
    here.save(&atlas(), Note::new("deploy on Friday"), Some(&old), day(1)).unwrap();
    there.save(&atlas(), Note::new("deploy on Sunday"), Some(&old), day(2)).unwrap();
    for _ in 0..2 {
        here.import(there.export(None, day(2)).unwrap()).unwrap();
        assert_eq!(found(&mut here, "deploy"), ["deploy on Sunday"]);
    }
    let shared = save(&mut here, "for every role");
    let qa = prism_memory::Scope::new("atlas", Some("qa")).unwrap();
    refused(here.save(&qa, Note::new("for one"), Some(&shared), day(3)), "of a role");
}
