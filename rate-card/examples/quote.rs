//! Prints the nanoseconds that one `Card::quote` takes, over every priced endpoint of the built-in
//! card in turn, with short, cached and long prompts and each tier that the endpoint has.
#![expect(clippy::disallowed_types, clippy::disallowed_macros, reason = "it times and prints")]

use std::{hint::black_box, time::Instant};

use prism_card::{Card, Served};
use prism_receipt::{Time, Usage};

const ROUNDS: usize = 31;

fn main() {
    let card = Card::built_in();
    let usages: [Usage; 3] = [
        [("input", 1_200), ("output", 300)].into_iter().collect(),
        [("input", 90), ("cache_read", 48_000), ("output", 700)].into_iter().collect(),
        [("input", 40_000), ("cache_read", 260_000), ("output", 2_000)].into_iter().collect(),
    ];
    let mut calls = Vec::new();
    for endpoint in &card.document().endpoints {
        let Some(prices) = endpoint.prices.last() else { continue };
        let at = prices.from.unwrap_or(Time::start_of(prices.observed));
        for row in prices.rows.iter().filter(|row| row.above.is_none()) {
            let name = endpoint.aliases.first().unwrap_or(&endpoint.model);
            let served = Served {
                region: endpoint.needs_region.then(|| endpoint.region()),
                tier: row.tier.as_deref(),
                ..Served::new(&endpoint.provider, name, at)
            };
            calls.extend(usages.iter().map(|usage| (served, usage)));
        }
    }
    calls.retain(|(served, usage)| card.quote(served, usage).is_ok());
    // In the card's order, each call would find its endpoint in the processor's cache.
    let stride = |at: usize| (at as u32).wrapping_mul(0x9E37_79B9);
    let mut order: Vec<_> = (0..calls.len()).collect();
    order.sort_by_key(|at| stride(*at));
    let calls: Vec<_> = order.into_iter().map(|at| calls[at]).collect();

    let round = |_| {
        let start = Instant::now();
        for (served, usage) in &calls {
            assert!(black_box(card.quote(black_box(served), usage)).is_ok());
        }
        start.elapsed().as_nanos() / calls.len() as u128
    };
    let mut rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    rounds.sort_unstable();
    println!("{}", rounds[ROUNDS / 2]);
}
