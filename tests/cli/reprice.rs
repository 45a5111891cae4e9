//! `reprice` and `usage --card`. The small card has `forge`'s rates for `p/m`: 2 in and 10 out.

use serde_json::{Value, json};

use crate::forge::*;
use crate::sandbox::{Ran, Sandbox};
use crate::small_card::{CARD, edited, message};

fn reprice(bodies: impl IntoIterator<Item = Value>, words: &str) -> Ran {
    let sandbox = Sandbox::with_card(&chain(bodies));
    sandbox.json(&format!("reprice chain.jsonl --keys keys.pub --card card.json {words}"))
}

fn estimate(sandbox: &Sandbox) -> Ran {
    sandbox.json("usage chain.jsonl --card card.json")
}

/// Signed at 3 for input, with a fifth as margin.
pub fn dear() -> Value {
    call(
        json!({"price": {"cost": "4", "rates": {"input": "3"}}, "margin": "0.8", "charged": "4.8"}),
    )
}

#[test]
fn prices_that_agree_pass_and_no_receipt_changes() {
    let sandbox = Sandbox::with_card(&plain(2));
    let money = json!({"USD": {"signed": "7", "expected": "7", "difference": "0"}});
    sandbox
        .json("reprice chain.jsonl --card card.json")
        .gives(0, json!({"compared": 2, "differing": 0, "money": money, "differences": []}));
    assert_eq!(sandbox.read("chain.jsonl"), plain(2).concat());
}

#[test]
fn a_dearer_rate_is_listed_by_endpoint_and_meter_with_the_margin_on_it() {
    reprice([dear(), call(json!({})), dear()], "").gives(
        1,
        json!({
            "compared": 3, "differing": 2,
            "money": {"USD": {"signed": "13.1", "expected": "10.7", "difference": "2.4"}},
            "differences": [
                {"endpoint": "p/m", "meter": "input", "signed_rate": "3", "expected_rate": "2",
                 "calls": 2, "quantity": 2_000_000, "difference": "2"},
                {"meter": "(margin)", "signed": "1.6", "expected": "1.2"},
            ],
        }),
    );
}

#[test]
fn a_margin_above_the_agreed_one_is_a_difference_and_none_on_a_stale_rate_is_not() {
    reprice([call(json!({}))], "--contract contract.toml").gives(
        1,
        json!({"differences": [{"meter": "(margin)", "signed": "0.5", "expected": "0.45"}]}),
    );
    let stale = call(json!({"price": {"stale": true}, "margin": "0", "charged": "3"}));
    reprice([stale], "--contract contract.toml").gives(0, json!({"compared": 1}));
}

#[test]
fn a_margin_on_a_rate_that_its_own_card_shows_stale_is_a_difference() {
    let late = || call(during("2026-10-02T00:00:00", "2026-10-02T00:00:01"));
    reprice([late()], "").gives(0, json!({"stale": 1}));
    let own = json!({"price": {"card": Sandbox::with_card(&[]).digest("card.json")}});
    reprice([patched(late(), &own)], "")
        .gives(1, json!({"differences": [{"meter": "(margin)", "difference": "0.5"}]}));
}

#[test]
fn a_stated_cost_may_be_cut_off_at_six_places() {
    let stated = |cost| {
        call(
            json!({"price": {"cost": cost, "card": null, "rates": null}, "margin": "0", "charged": cost}),
        )
    };
    reprice([stated("2.9999991")], "").gives(0, json!({"compared": 1}));
    reprice([stated("2.999999")], "")
        .gives(1, json!({"differences": [{"meter": "(stated cost)", "difference": "-0.000001"}]}));
}

#[test]
fn what_could_not_be_compared_is_inconclusive() {
    let others = [json!({}), json!({"model": "n"}), json!({"price": {"currency": "EUR"}})];
    reprice(others.map(call), "").gives(
        3,
        json!({"compared": 1, "not_compared": [
            {"model": "p/m", "reason": "it is priced in EUR, and the card in USD"},
            {"model": "p/n", "reason": "the rate card has no such model"},
        ]}),
    );
    reprice([dear()], "--from 2026-10").gives(3, json!({"compared": 0}));
    reprice([patched(dear(), &json!({"covered": true}))], "").gives(3, json!({"compared": 0}));
}

#[test]
fn what_price_gives_reprices_to_itself_in_every_mode_and_region() {
    let sandbox = Sandbox::with_card(&[]);
    let bodies =
        [json!({}), json!({"speed": "fast"}), json!({"inference_geo": "us"})].map(|more| {
            let ran = sandbox.price("anthropic --contract contract.toml", &message(1000, 7, more));
            patched(
                ran.value()["calls"][0].clone(),
                &json!({"kind": "call", "meters": null, "notes": null}),
            )
        });
    reprice(bodies, "--contract contract.toml").gives(0, json!({"compared": 3, "differing": 0}));
}

#[test]
fn estimates_are_kept_apart_from_signed_amounts() {
    let bodies =
        [json!({}), json!({"covered": true}), json!({"usage": null}), json!({"model": "n"})];
    let sandbox = Sandbox::with_card(&chain(bodies.map(unpriced).into_iter().chain([dear()])));
    estimate(&sandbox).gives(0, json!({
        "totals": {"unpriced": 4, "money": {"USD": {"cost": "4"}}},
        "estimate": {
            "cost": {"USD": "3"},
            "endpoints": [{"covered": false, "calls": 1, "cost": "3"}, {"covered": true, "cost": "3"}],
            "still_unpriced": [{"reason": "its usage is unknown"}, {"model": "p/n"}],
        },
    }));
    sandbox.json("usage chain.jsonl").gives(0, json!({"estimate": null}));
}

#[test]
fn a_sum_over_calls_is_not_taken_for_one_long_call() {
    let of = |input: u64, patch: Value| {
        let call = json!({"provider": "anthropic", "model": "sonnet", "endpoint": null,
            "attempts": [], "usage": {"input": input, "output": null}});
        estimate(&Sandbox::with_card(&chain([patched(unpriced(call), &patch)])))
    };
    let costs = |cost: Option<&str>| json!({"estimate": {"cost": {"USD": cost}}});
    of(300_000, json!({})).gives(0, costs(Some("1.8")));
    of(300_000, json!({"estimated": true})).gives(0, costs(None)).says(0, "a sum over calls");
    of(200_000, json!({"estimated": true})).gives(0, costs(Some("0.6")));
    of(300_000, json!({"estimated": true, "delivery": "partial", "reason": "cut"}))
        .gives(0, costs(Some("1.8")));
}

#[test]
fn a_call_keeps_a_region_that_the_writers_card_lacked() {
    let sandbox = Sandbox::with_card(&[]);
    let no_region = edited(
        r#"sonnet#us", "provider": "anthropic", "model": "sonnet""#,
        r#"x#us", "provider": "anthropic", "model": "x""#,
    );
    let no_model = CARD.replace("sonnet", "x");
    for (card, words, more) in
        [(no_region, "--region us", json!({})), (no_model, "", json!({"inference_geo": "us"}))]
    {
        sandbox.write("old.json", card);
        let ran = sandbox
            .price(&format!("anthropic --card old.json {words}"), &message(100_000, 0, more));
        let members = json!({"kind": "call", "meters": null, "notes": null});
        sandbox.write(
            "chain.jsonl",
            chain([patched(ran.value()["calls"][0].clone(), &members)]).concat(),
        );
        let estimated = json!([{"endpoint": "anthropic/sonnet#us", "cost": "0.33"}]);
        estimate(&sandbox).gives(0, json!({"estimate": {"endpoints": estimated}}));
    }
}
