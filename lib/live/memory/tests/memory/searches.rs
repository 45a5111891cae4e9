use prism_memory::{Archive, Embedding, Synthesis, Target};
use serde_json::json;

use super::*;

#[test]
fn signs_in_a_query_are_never_syntax() {
    let (mut store, _folder) = new();
    save(&mut store, "The parser rejects trailing commas");
    for query in ["\"parser", "parser* NOT commas", "terms:parser", "NEAR(parser", "-parser'; --\0"]
    {
        assert_eq!(found(&mut store, query).len(), 1, "{query}");
    }
    assert_eq!(found(&mut store, "*** ()"), [""; 0]);
    refused(store.search(&Query::new(" ", 5), day(0)), "empty");
}

#[test]
fn words_are_found_in_any_script_form_or_case() {
    let (mut store, _folder) = new();
    let notes = [
        "東京のサーバーを再起動した",
        "数据库迁移已完成",
        "서울에서 배포했다",
        "Café Deployments",
        "The Who",
    ];
    notes.iter().for_each(|it| drop(save(&mut store, it)));
    for (query, note) in [
        ("東京", 0),
        ("ｻｰﾊﾞｰ", 0),
        ("迁移", 1),
        ("库", 1),
        ("서울", 2),
        ("CAFE", 3),
        ("the deployment", 3),
        ("who", 4),
    ] {
        assert_eq!(found(&mut store, query), [notes[note]], "{query}");
    }
    assert_eq!(found(&mut store, "京都"), [""; 0]);
}

#[test]
fn a_search_keeps_to_its_project_and_role_and_sees_other_writers() {
    let (mut store, folder) = new();
    assert_eq!(found(&mut store, "deploy").len(), 0);
    for (project, role) in
        [("atlas", None), ("atlas", Some("qa")), ("atlas", Some("dev")), ("b", None)]
    {
        let scope = Scope::new(project, role).unwrap();
        open(&folder).save(&scope, Note::new("deploy"), None, day(0)).unwrap();
    }
    let mut count =
        |project, role| hits(&mut store, Query { project, role, ..Query::new("deploy", 9) }).len();
    assert_eq!(
        [count(None, None), count(Some("atlas"), None), count(Some("atlas"), Some("qa"))],
        [4, 3, 2]
    );
    open(&folder).forget(Target::Project(&atlas())).unwrap();
    assert_eq!(found(&mut store, "deploy").len(), 1);
}

#[test]
fn a_superseded_note_comes_only_inside_its_latest_successor() {
    let (mut store, _folder) = new();
    let old = save(&mut store, "We use MySQL");
    let middle =
        store.save(&atlas(), Note::new("Moved to Postgres"), Some(&old), day(0)).unwrap().id;
    let last = store.save(&atlas(), Note::new("Now on SQLite"), Some(&middle), day(0)).unwrap().id;
    let only = |store: &mut Store| hits(store, Query::new("mysql", 1)).pop().unwrap();
    let hit = only(&mut store);
    assert_eq!((&hit.entry.id, &hit.supersedes[0].entry.id, hit.age_days), (&last, &old, 1));
    assert_eq!(found(&mut store, "mysql postgres sqlite"), ["Now on SQLite"]);

    refused(store.link(&link(&old, Kind::Supersedes, &last)), "can't supersede");
    refused(store.link(&link(&old, Kind::Supersedes, &old)), "itself");
    refused(store.save(&atlas(), Note::new("Oracle"), Some(&old), day(0)), &last);
    assert_eq!(found(&mut store, "oracle"), [""; 0]);

    store.forget(Target::Entry(&middle)).unwrap();
    assert_eq!(only(&mut store).entry.id, last);
    store.hide(&last).unwrap();
    assert!(only(&mut store).entry.outdated);
}

#[test]
fn a_retry_is_one_entry_but_a_return_to_an_old_fact_is_new() {
    let (mut store, _folder) = new();
    let first = save(&mut store, "Tabs");
    assert_eq!(save(&mut store, "Tabs"), first);
    let second = store.save(&atlas(), Note::new("Spaces"), Some(&first), day(0)).unwrap().id;
    assert!(store.save(&atlas(), Note::new("Spaces"), Some(&first), day(0)).unwrap().duplicate);
    assert!(!store.save(&atlas(), Note::new("Tabs"), Some(&second), day(0)).unwrap().duplicate);
}

#[test]
fn of_equal_matches_the_later_wins_unless_the_query_names_a_date() {
    let (mut store, _folder) = new();
    for (summary, at) in [("release b", -1), ("release a", -200), ("release c", -100)] {
        store.save(&atlas(), Note::new(summary), None, day(at)).unwrap();
    }
    assert_eq!(found(&mut store, "release"), ["release b", "release c", "release a"]);
    for date in ["on 15 June 2026", "June 15th, 2026", "2026-06-15", "in June", "in june 2026"] {
        assert_eq!(found(&mut store, &format!("release {date}"))[0], "release a", "{date}");
    }
}

#[test]
fn a_link_brings_a_neighbour_after_the_match() {
    let (mut store, _folder) = new();
    let ids = ["The outage", "A bad certificate", "Lunch"].map(|it| save(&mut store, it));
    store.link(&link(&ids[1], Kind::RelatedTo, &ids[0])).unwrap();
    assert_eq!(found(&mut store, "outage"), ["The outage", "A bad certificate"]);
    assert_eq!(hits(&mut store, Query { follow_links: false, ..Query::new("outage", 5) }).len(), 1);
}

#[test]
fn links_are_inferred_once_from_conversations_files_and_likeness() {
    let (mut store, _folder) = new();
    for (summary, conversation, file) in
        [("fix login page", "1", "a"), ("lunch", "1", "b"), ("fix login page again", "2", "b")]
    {
        let (conversation_id, files_changed) = (conversation.into(), vec![file.into()]);
        store
            .save(
                &atlas(),
                Note { conversation_id, files_changed, ..Note::new(summary) },
                None,
                day(0),
            )
            .unwrap();
    }
    let how = Synthesis {
        model: None,
        similarity_threshold: 0.7,
        max_entries: 9,
        max_neighbors_per_entry: 3,
    };
    assert_eq!([0; 2].map(|_| store.backfill_links("atlas").unwrap()), [2, 0]);
    assert_eq!([0; 2].map(|_| store.synthesize("atlas", how).unwrap().0), [1, 0]);
}

#[test]
fn a_vector_finds_a_passage_deep_in_an_entry_and_only_under_its_model() {
    let (mut store, _folder) = new();
    let long =
        save(&mut store, &format!("{}The dog barked.", "Nothing much happened. ".repeat(200)));
    save(&mut store, "Taxes are due");
    embed(&mut store, |it| if it.contains("dog") { vec![1.0, -0.1] } else { vec![-0.1, 1.0] });
    let mut ask = |model, vector: &[f32]| {
        let embedding = Some(Embedding { model, vector });
        store.search(&Query { embedding, ..Query::new("puppy", 5) }, day(0)).unwrap()
    };
    let near = ask("m", &[0.9, 0.0]);
    assert_eq!((near.embedded, near.results.len(), &near.results[0].entry.id), (2, 1, &long));
    assert!(near.results[0].excerpt.ends_with("The dog barked."));
    assert_eq!((ask("other", &[0.9, 0.0]).embedded, ask("m", &[0.9, 0.0, 0.0]).embedded), (0, 0));
    assert_eq!(store.unembedded("m", None, 9).unwrap().len(), 2);
}

#[test]
fn passages_fit_a_small_model_and_leave_nothing_out() {
    let ((mut store, _folder), mut rng) = (new(), fastrand::Rng::with_seed(1));
    for _ in 0..20 {
        let long = "語".repeat(rng.usize(..400));
        let gaps = [" ", " ", " ", ". ", "\n", "\n\n", &long];
        let words = Vec::from_iter((0..rng.usize(1..300)).map(|n| format!("<{n}>")));
        save(
            &mut store,
            &String::from_iter(words.iter().flat_map(|it| [it, gaps[rng.usize(..7)]])),
        );
        let passages = store.unembedded("m", None, 1).unwrap().remove(0).passages;
        assert!(passages.iter().all(|it| (1..=480).contains(&it.len())));
        // A run with no space in it is cut anywhere.
        let joined = passages.concat();
        assert_eq!(
            words
                .iter()
                .find(|it| !joined.contains(&it[..it.len() - 1]) && !joined.contains(&it[1..])),
            None
        );
    }
}

#[test]
fn an_old_entry_is_found_by_two_words_that_are_each_common() {
    let (mut store, _folder) = new();
    let entry = |n: usize| {
        let summary = if n == 0 { "alpha beta" } else { ["alpha x", "beta x"][n % 2] };
        json!({"id": n.to_string(), "project": "atlas", "saved_at": day(0), "summary": summary})
    };
    let archive = json!({"prism_memory": 1, "exported_at": day(0), "entries": Vec::from_iter((0..3000).map(entry))});
    store.import(Archive::parse(&archive.to_string()).unwrap()).unwrap();
    assert_eq!(found(&mut store, "alpha beta")[0], "alpha beta");
}
