//! Times the store's search alone, with no server or model: `search_speed FOLDER [ENTRIES]`.
//!
//! Words follow Zipf's law, in entries and queries alike. The vectors are random.

#![allow(clippy::float_arithmetic, reason = "nothing here is money")]

use std::time::Instant;

use prism_memory::{Archive, Embedding, Query, Store};
use prism_receipt::Time;
use serde_json::json;

const VOCABULARY: f64 = 50_000.0;
const DIMENSIONS: usize = 384;
const QUERIES: usize = 400;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments.next().ok_or("usage: search_speed FOLDER [ENTRIES]")?;
    let count = arguments.next().map_or(Ok(100_000), |it| it.parse())?;
    let (mut store, now) = (Store::open(folder.as_ref(), |_| ())?, Time::MIN);
    let (mut words, mut numbers) = (fastrand::Rng::with_seed(1), fastrand::Rng::with_seed(2));
    let mut text = |length| {
        let length = words.usize(length);
        String::from_iter((0..length).map(|_| format!("w{} ", VOCABULARY.powf(words.f64()) as u32)))
    };
    let mut vector = || Vec::from_iter((0..DIMENSIONS).map(|_| numbers.f32() - 0.5));

    let entry = |id: u32| json!({"id": id.to_string(), "project": "p", "saved_at": now, "summary": text(20..100)});
    let entries = Vec::from_iter((0..count).map(entry));
    let archive = json!({"prism_memory": 1, "exported_at": now, "entries": entries});
    store.import(Archive::parse(&archive.to_string())?)?;
    let entries = store.unembedded("random", None, count)?;
    for batch in entries.chunks(10_000) {
        let vectors = Vec::from_iter(batch.iter().flat_map(|it| &it.passages).map(|_| vector()));
        store.keep_vectors("random", batch, &vectors)?;
    }

    for has_vectors in [false, true] {
        let mut times = Vec::new();
        for _ in 0..QUERIES {
            let (text, vector, start) = (text(1..9), vector(), Instant::now());
            let embedding = has_vectors.then_some(Embedding { model: "random", vector: &vector });
            store.search(&Query { embedding, ..Query::new(&text, 10) }, now)?;
            times.push(start.elapsed());
        }
        let first = times[0];
        times.sort();
        let (median, p95) = (times[QUERIES / 2], times[QUERIES * 95 / 100]);
        println!("vectors: {has_vectors}, first {first:.1?}, median {median:.1?}, p95 {p95:.1?}");
    }
    Ok(())
}
