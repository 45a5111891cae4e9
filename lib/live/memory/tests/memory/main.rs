#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod archives;
mod contexts;
mod files;
mod handoffs;
mod searches;

use prism_memory::{Hit, Kind, Link, Note, Query, Scope, Store};
use prism_receipt::Time;
use tempfile::TempDir;

fn new() -> (Store, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (open(&folder), folder)
}

fn open(folder: &TempDir) -> Store {
    Store::open(folder.path(), |text| *text = text.replace("hunter2", "[gone]")).unwrap()
}

/// Day 0 is 1 January 2027.
fn day(number: i64) -> Time {
    "2027-01-01T12:00:00.000Z".parse::<Time>().unwrap().plus_ms(number * Time::DAY_MS)
}

fn atlas() -> Scope {
    Scope::new("atlas", None).unwrap()
}

fn save(store: &mut Store, summary: &str) -> String {
    store.save(&atlas(), Note::new(summary), None, day(0)).unwrap().id
}

fn link(source: &str, kind: Kind, target: &str) -> Link {
    Link { source: source.into(), kind, target: target.into(), strength: 1.0 }
}

fn hits(store: &mut Store, query: Query) -> Vec<Hit> {
    store.search(&query, day(1)).unwrap().results
}

fn found(store: &mut Store, text: &str) -> Vec<String> {
    hits(store, Query::new(text, 10)).into_iter().map(|it| it.entry.note.summary).collect()
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T, prism_memory::Error>, words: &str) {
    let why = result.unwrap_err().to_string();
    assert!(why.contains(words), "{words:?} in {why:?}");
}

/// Gives every passage that has no vector the one that `of` makes.
fn embed(store: &mut Store, of: impl Fn(&str) -> Vec<f32>) {
    let entries = store.unembedded("m", None, u32::MAX).unwrap();
    let vectors = Vec::from_iter(entries.iter().flat_map(|it| &it.passages).map(|it| of(it)));
    store.keep_vectors("m", &entries, &vectors).unwrap();
}
