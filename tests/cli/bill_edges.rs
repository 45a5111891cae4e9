//! Honest bills of unusual shapes, and wrong ones that could pass for something else.

use serde_json::{Value, json};

use crate::bills::{against, anthropic, call, cents, claude, honest, on, openai};
use crate::forge::{adjustment, during, patched};
use crate::reconcile::is;

fn at(start: &str, end: &str) -> Value {
    call(during(&format!("2026-09-{start}"), &format!("2026-09-{end}")))
}

#[test]
fn a_wrong_rate_is_not_excused_by_a_call_that_costs_as_much() {
    let bodies = [at("09T23:59:59", "10T00:00:01"), on(10)];
    let doubled = openai(&honest(10)).replace(",2.0", ",4.0");
    is(against(&bodies, &[&doubled], ""), "overbilled", json!({"rate": "2"}));
}

#[test]
fn a_billing_cycle_keeps_the_hour_at_which_it_starts() {
    let bodies = [at("10T09:00:00", "10T09:00:01"), at("10T15:00:00", "10T15:00:01"), on(12)];
    let header = "start,end,model,amount\n";
    let second = "2026-09-10T14:23:00Z,2026-09-20T14:23:00Z,gpt-5.4,7.00\n";
    let first = "2026-09-01T14:23:00Z,2026-09-10T14:23:00Z,gpt-5.4,3.50\n";
    is(against(&bodies, &[&[header, second].concat()], ""), "matches", json!({}));
    is(against(&bodies, &[&[header, first, second].concat()], ""), "matches", json!({}))
        .gives(0, json!({"lines": [{"calls": 1}, {"calls": 2}]}));
}

#[test]
fn a_fee_on_a_day_without_calls_meets_its_signed_debit() {
    let bill = "date,kind,model,amount\n2026-09-10,usage,gpt-5.4,3.50\n2026-09-30,fee,,10.00\n";
    let debit = during("2026-09-30T08:00:00", "2026-09-30T08:00:00");
    let debit = patched(adjustment(json!({"debit": "10"})), &debit);
    is(against(&[on(10), debit], &[bill], ""), "matches", json!({}));
}

#[test]
fn an_issuers_bill_with_no_cache_line_has_cached_tokens_under_input() {
    let cached = call(json!({"usage": {"input": 500_000, "cache_read": 1_000_000},
        "price": {"rates": {"cache_read": "1"}}, "margin": "0", "charged": "3"}));
    let bill = "date,model,meter,quantity,amount\n2026-09-10,gpt-5.4,input,1500000,2.00\n\
        2026-09-10,gpt-5.4,output,100000,1.00\n";
    is(against(&[cached], &[bill], ""), "matches", json!({}));
}

#[test]
fn one_extra_token_does_not_explain_a_large_excess() {
    let bill = "date,model,tokens,amount\n2026-09-10,gpt-5.4,1100001,103.50\n";
    let causes = crate::conformance::causes_of(&against(&[on(10)], &[bill], ""));
    assert!(causes["rate"].as_str().unwrap().starts_with("99.9"), "{causes}");
}

#[test]
fn ids_that_no_receipt_has_accuse_no_one() {
    let bill = "date,request_id,model,amount\n2026-09-10,theirs-1,gpt-5.4,3.50\n";
    against(&[call(json!({"upstream": "ours-1"}))], &[bill], "")
        .gives(3, json!({"doubts": [{"code": "unidentified"}]}));
}

#[test]
fn a_gap_between_downloads_is_a_missing_page_only_if_calls_fall_in_it() {
    let (first, last) = (openai(&honest(10)), openai(&honest(12)));
    against(&[on(10), on(12)], &[&first, &last], "").gives(0, json!({"page_missing": false}));
    against(&[on(10), on(11), on(12)], &[&first, &last], "")
        .gives(3, json!({"page_missing": true}));
}

#[test]
fn a_usage_file_for_fewer_workspaces_gives_no_quantities() {
    let within = |row: &Value, workspace| patched(row.clone(), &json!({"workspace_id": workspace}));
    let rows = cents("200", "100");
    let costs = ["a", "b"].map(|workspace| [0, 1].map(|at| within(&rows[at], workspace))).concat();
    let used = json!({"model": "claude-sonnet-5", "service_tier": "standard",
        "uncached_input_tokens": 1_000_000, "output_tokens": 100_000});
    let usage = anthropic(10, json!([within(&used, "a")]), false);
    let ran =
        against(&[claude(10, json!(null))], &[&anthropic(10, json!(costs), false), &usage], "");
    is(ran, "inconclusive", json!({"unexplained": "3"}));
}

#[test]
fn searches_are_billed_even_where_their_tiers_tokens_are_not() {
    let searching = json!({"usage": {"web_search": 100}, "margin": "0", "charged": "4",
        "price": {"cost": "4", "rates": {"web_search": "10000"}}});
    let bodies = [patched(claude(10, json!("priority")), &searching)];
    let searches = json!([{"amount": "100", "currency": "USD", "cost_type": "web_search",
        "description": "Web Search Usage"}]);
    is(against(&bodies, &[&anthropic(10, searches, false)], "--all-traffic"), "matches", json!({}));
}

#[test]
fn a_call_crosses_whole_and_only_if_the_quantities_agree() {
    let dearer = json!({"price": {"cost": "5", "rates": {"input": "4"}}, "charged": "5.5"});
    let bodies = [patched(at("09T23:59:59", "10T00:00:01"), &dearer), on(10)];
    let bill = |input: &str, quantity: &str| {
        let rows = [(10, "gpt-5.4, input", quantity, input, "p"), honest(10)[1]];
        against(&bodies, &[&openai(&rows)], "--all-traffic")
    };
    is(bill("6", "1000000"), "overbilled", json!({"rate": "4"}));
    is(bill("6", "2000000"), "overbilled", json!({"quantity": "2", "rate": "2"}));
}

#[test]
fn many_calls_that_all_cross_in_fit_a_rounded_total() {
    let crossing = |number: u64| {
        let cost = format!("0.{:06}", 2 * (1001 + (1 << number)));
        let patch = json!({"usage": {"input": 1001 + (1 << number), "output": 0},
            "price": {"cost": cost}, "margin": "0", "charged": cost});
        patched(at("09T23:59:59", "10T00:00:01"), &patch)
    };
    let bodies: Vec<_> = (1..=14).map(crossing).chain([on(10)]).collect();
    // They come to 3.59356, and all but the smallest would round to the same.
    against(&bodies, &[], "--invoice 3.59 --from 2026-09-10 --to 2026-09-10")
        .gives(0, json!({"disputed": "0"}));
}

#[test]
fn a_long_call_may_be_billed_on_a_day_that_it_ran_through() {
    let bodies = [on(10), at("10T18:00:00", "12T06:00:00"), on(12)];
    let bill = openai(&[honest(10), honest(11), honest(12)].concat());
    against(&bodies, &[&bill], "--all-traffic").gives(3, json!({"doubts": [{"code": "timing"}]}));
}

#[test]
fn equal_rows_are_no_duplicate_where_no_receipt_says_how_many_there_were() {
    let bill = openai(&[honest(10), honest(11), honest(11)].concat());
    is(against(&[on(10)], &[&bill], ""), "inconclusive", json!({"unreceipted": "6"}));
}

#[test]
fn a_later_download_with_fewer_projects_is_refused() {
    let other = [(10, "gpt-5.4, input", "1000000", "2", "p2")];
    let (both, one) = (openai(&[&honest(10)[..], &other].concat()), openai(&honest(10)));
    against(&[on(10)], &[&both, &one], "").refuses("only some of its projects");
    against(&[on(10)], &[&both, &one], "--project p1").gives(0, json!({"invoiced": "3"}));
    against(&[on(10)], &[&one, &both], "").gives(3, json!({"invoiced": "5"}));
}

#[test]
fn a_tier_is_left_out_only_on_the_days_of_the_file_that_omits_it() {
    let bodies =
        [claude(10, json!("priority")), claude(10, json!(null)), claude(11, json!("priority"))];
    let console = "usage_date_utc,model,workspace,api_key,usage_type,token_type,cost_usd,cost_type\n\
        2026-09-11,Claude Sonnet 5,Default,k,priority,input_no_cache,2.00,token\n\
        2026-09-11,Claude Sonnet 5,Default,k,priority,output,1.00,token\n";
    against(&bodies, &[&anthropic(10, cents("200", "100"), false), console], "--all-traffic")
        .gives(0, json!({"receipted": "6", "left_out": {"omitted_tier": 1}}));
}

#[test]
fn a_stripe_invoice_for_part_of_a_day_is_held_to_that_part() {
    let period = json!({"start": 1_789_050_600, "end": 1_789_070_400});
    let line = json!({"amount": 700, "description": "API usage", "period": period});
    let invoice = json!({"id": "in_1", "object": "invoice", "number": "1", "status": "open",
        "currency": "usd", "period_start": period["start"], "period_end": period["end"],
        "lines": {"object": "list", "has_more": false, "data": [line]}, "total": 700});
    let bodies = [on(10), at("10T15:00:00", "10T15:00:01")];
    against(&bodies, &[&invoice.to_string()], "").gives(1, json!({"disputed": "3.5"}));
}

#[test]
fn a_day_that_one_workspaces_usage_file_lacks_gets_no_quantities() {
    let days = |last: u32, results: Value| {
        let bucket = |day| {
            anthropic(day, results.clone(), false).parse::<Value>().unwrap()["data"][0].take()
        };
        json!({"data": Vec::from_iter((10..=last).map(bucket)), "has_more": false}).to_string()
    };
    let within = |row: &Value, workspace| patched(row.clone(), &json!({"workspace_id": workspace}));
    let rows = cents("200", "100");
    let costs = ["a", "b"].map(|workspace| [0, 1].map(|at| within(&rows[at], workspace))).concat();
    let used = json!({"model": "claude-sonnet-5", "service_tier": "standard",
        "uncached_input_tokens": 1_000_000, "output_tokens": 100_000});
    let usage = |last, workspace| days(last, json!([within(&used, workspace)]));
    let bodies = [10, 10, 11, 11].map(|day| claude(day, json!(null)));
    let files = [days(11, json!(costs)), usage(11, "a"), usage(10, "b")];
    is(against(&bodies, &files.each_ref().map(|it| &**it), ""), "matches", json!({}));
}
