//! `reconcile` with an amount. A plain call cost 3, and was charged 3.5.

use serde_json::{Value, json};

use crate::conformance::causes_of;
use crate::forge::*;
use crate::sandbox::{Ran, Sandbox};

/// Reconciles a signed and pinned chain.
pub fn pinned(bodies: &[Value], arguments: &str) -> Ran {
    let lines = chain(bodies.to_vec());
    Sandbox::with(&lines)
        .json(&format!("reconcile chain.jsonl --keys keys.pub --head {} {arguments}", head(&lines)))
}

#[track_caller]
pub fn is(ran: Ran, verdict: &str, causes: Value) -> Ran {
    let exit = [("matches", 0), ("inconclusive", 3)]
        .iter()
        .find(|it| it.0 == verdict)
        .map_or(1, |it| it.1);
    assert_eq!(causes_of(ran.gives(exit, json!({"verdict": verdict}))), causes);
    ran
}

fn two() -> Vec<Value> {
    vec![call(json!({})); 2]
}

#[test]
fn half_a_cent_is_rounding_and_more_is_not() {
    is(pinned(&two(), "--invoice 7"), "matches", json!({}));
    is(pinned(&two(), "--invoice '$6.995'"), "matches", json!({"rounding": "-0.005"}));
    is(pinned(&two(), "--invoice 7.0051"), "overbilled", json!({"unexplained": "0.0051"}));
    is(pinned(&two(), "--invoice '6,99 USD'"), "underbilled", json!({"unexplained": "-0.01"}));
    pinned(&two(), "--invoice 7.000").refuses("could be 7.000 or 7000");
    is(pinned(&two(), "--invoice 7.000 --decimal point"), "matches", json!({}));
}

#[test]
fn tax_and_credit_do_not_count_and_a_signed_credit_counts_once() {
    is(
        pinned(&two(), "--invoice 6.4 --tax 1.4 --credit 2"),
        "matches",
        json!({"tax": "1.4", "credit": "-2"}),
    );
    let credited = [two(), vec![adjustment(json!({"credit": "0.5"}))]].concat();
    is(pinned(&credited, "--invoice 5 --credit 2"), "matches", json!({"credit": "-1.5"}));
    is(pinned(&credited, "--invoice 6.5"), "matches", json!({}));
}

#[test]
fn an_excess_that_unseen_calls_could_explain_is_no_accusation() {
    let with = |body| [two(), vec![body]].concat();
    let ran = is(
        pinned(&with(unpriced(json!({}))), "--invoice 9"),
        "inconclusive",
        json!({"unpriced": "2"}),
    );
    ran.gives(3, json!({"lines": [{"implied_per_call": "2"}], "disputed": "0"}));
    let imported = with(call(json!({"source": "import:codex"})));
    pinned(&imported, "--invoice 20").gives(3, json!({"doubts": [{"code": "imported"}]}));
    is(pinned(&imported, "--invoice 10"), "underbilled", json!({"unexplained": "-0.5"}));
    is(pinned(&two(), "--invoice 9 --from 2026-10"), "inconclusive", json!({"unreceipted": "9"}));
}

#[test]
fn an_inconclusive_verdict_says_what_would_settle_it() {
    let sandbox = Sandbox::with(&plain(2));
    sandbox.run("reconcile chain.jsonl --invoice 7").says(3, "public key with --keys");
    sandbox.run("reconcile chain.jsonl --keys keys.pub --invoice 9").says(3, "pass it as --head");
    sandbox
        .run("reconcile chain.jsonl --keys keys.pub --invoice 9 --provider p")
        .says(3, "pass --all-traffic");
    Sandbox::with(&calls(2, json!({"synthetic": true})))
        .run("reconcile chain.jsonl --invoice 7")
        .says(3, "Pass --synthetic");
}

#[test]
fn a_segment_is_complete_only_if_it_starts_before_the_period() {
    let august = || call(during("2026-08-31T10:00:00", "2026-08-31T10:00:01"));
    let lines = chain([august(), august(), call(json!({})), call(json!({}))]);
    for (start, exit) in [(1, 1), (2, 3)] {
        let pins = format!("--after {} --head {}", hash(&lines[start - 1]), head(&lines));
        let ran = Sandbox::with(&lines[start..])
            .json(&format!("reconcile chain.jsonl {pins} --from 2026-09 --invoice 9"));
        ran.gives(exit, json!({"receipted": "7", "complete": exit == 1}));
    }
}

#[test]
fn a_provider_is_owed_its_costs_and_the_attempts_that_it_billed() {
    let bodies = [
        call(json!({"attempts": absorbed()})),
        call(json!({"provider": "q"})),
        adjustment(json!({"debit": "9"})),
    ];
    is(pinned(&bodies, "--provider q --invoice 3.25"), "matches", json!({}));
    is(pinned(&bodies, "--basis cost --invoice 6.25"), "matches", json!({}));
    is(pinned(&bodies, "--provider q --basis charged --invoice 3.5"), "matches", json!({}));
    is(
        pinned(&bodies, "--provider p --invoice 4 --all-traffic"),
        "overbilled",
        json!({"unexplained": "1"}),
    );
    let estimated = [call(json!({"estimated": true}))];
    is(
        pinned(&estimated, "--provider p --invoice 2 --all-traffic"),
        "inconclusive",
        json!({"unexplained": "-1"}),
    );
}

#[test]
fn one_call_counts_once_by_its_best_receipt() {
    let same = json!({"upstream": "req_1"});
    let dearer =
        |patch| patched(call(json!({"upstream": "req_1", "margin": "1", "charged": "4"})), &patch);
    for (bodies, receipted) in [
        ([unpriced(same.clone()), dearer(json!({"source": "import:otel"}))], "4"),
        ([dearer(json!({"source": "import:otel"})), call(same.clone())], "3.5"),
        ([dearer(json!({})), call(same.clone())], "4"),
        ([dearer(json!({"part": 0})), call(same.clone())], "4"),
        ([dearer(json!({"part": 1})), call(same.clone())], "7.5"),
        ([dearer(json!({"provider": "q"})), call(same.clone())], "7.5"),
        ([dearer(json!({"synthetic": true})), call(same.clone())], "3.5"),
        ([dearer(json!({"covered": true})), call(json!({}))], "3.5"),
    ] {
        pinned(&bodies, &format!("--invoice {receipted}"))
            .gives(0, json!({"receipted": receipted}));
    }
    let twice = vec![call(json!({"upstream": "req_1", "attempts": absorbed()})); 2];
    pinned(&twice, "--basis cost --invoice 3.25").gives(0, json!({"left_out": {"repeated": 1}}));
}

#[test]
fn calls_across_the_periods_edges_may_be_billed_on_either_side() {
    let early = call(patched(
        during("2026-08-31T23:59:59", "2026-09-01T00:00:01"),
        &json!({"margin": "1", "charged": "4"}),
    ));
    let bodies =
        [early, call(json!({})), call(during("2026-09-30T23:59:59", "2026-10-01T00:00:01"))];
    let with = |amount| pinned(&bodies, &format!("--from 2026-09 --to 2026-09 --invoice {amount}"));
    is(with("7.5"), "matches", json!({"timing": "0.5"}));
    is(with("3.5"), "matches", json!({"timing": "-3.5"}));
    is(with("9"), "overbilled", json!({"unexplained": "2"}));
}

#[test]
fn an_invoice_is_for_one_org() {
    let (ours, theirs) = (plain(2), calls(1, json!({"chain": "b", "org": "other"})));
    let sandbox = Sandbox::with(&[ours.clone(), theirs].concat());
    let with = |org| {
        sandbox.json(&format!(
            "reconcile chain.jsonl --keys keys.pub --head {} --invoice 9 {org}",
            head(&ours)
        ))
    };
    with("").refuses("--org");
    with("--org acne").refuses("they are of acme, other");
    is(with("--org acme"), "overbilled", json!({"unexplained": "2"}));
    is(with("--org other"), "inconclusive", json!({"unexplained": "5.5"}));
}

#[test]
fn currencies_meet_only_at_a_stated_rate() {
    pinned(&two(), "--invoice '€6,30'").refuses("--exchange-rate USD=RATE");
    is(pinned(&two(), "--invoice '€6,30' --exchange-rate USD=0.9"), "matches", json!({}));
    pinned(&two(), "--invoice 'KRW 9450' --exchange-rate USD=1,350")
        .refuses("no thousands separator");
    let mixed = [call(json!({})), call(json!({"price": {"currency": "EUR"}}))];
    pinned(&mixed, "--invoice 7").refuses("--currency");
    pinned(&mixed, "--invoice '$7'")
        .gives(3, json!({"receipted": "3.5", "left_out": {"other_currency": 1}}));
}
