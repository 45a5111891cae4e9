use prism_import::formats::litellm::read;

use crate::{brief, fixture, read_bytes, skipped_lines, text};

#[test]
fn eight_rows_are_five_calls() {
    // A cache hit, a failure with no usage and a tool's call are not calls, and not skips.
    let found = read(&fixture("litellm/spend.jsonl")).unwrap();
    assert_eq!(found.skipped, []);
    assert_eq!(
        found.calls.iter().map(brief).collect::<Vec<_>>(),
        [
            // 10,000 - 7,000 read - 2,000 written = 1,000.
            "anthropic claude-opus-4-6 msg_1 cache_read=7000 cache_write=500 cache_write_1h=1500 \
             input=1000 output=200",
            "openai gpt-5 resp_3 cache_read=900 input=100 output=50",
            "openrouter openai/gpt-5-nano gen-4 input=300 output=20",
            "aws us.amazon.nova-pro-v1:0 call-5 input=400 output=7",
            "openai gpt-5 batch_6_batch_cost cache_read=1000 input=4000 output=600",
        ]
    );
    assert!(found.calls.iter().all(|call| call.metered.stated.is_none()));
    let [claude, flex, routed, cut, batch] = &found.calls[..] else { panic!() };
    assert_eq!((claude.metered.fast, claude.metered.geo.as_deref()), (true, Some("us")));
    assert_eq!(claude.t1.to_string(), "2026-09-13T09:00:02.250Z");
    assert_eq!(claude.tags, [("team", "Search".into())]);
    assert_eq!((flex.metered.tier.as_deref(), flex.metered.reasoning), (Some("flex"), Some(30)));
    assert_eq!(routed.tags, []);
    assert!(cut.partial && cut.estimated);
    assert_eq!((batch.metered.tier.as_deref(), batch.estimated), (Some("batch"), true));
}

#[test]
fn every_form_of_the_table_gives_the_same_calls() {
    let expected = read(&fixture("litellm/spend.jsonl")).unwrap().calls;
    for name in ["spend.json", "pages.json", "psql.csv"] {
        let found = read(&fixture("litellm").join(name)).unwrap();
        assert_eq!((&found.calls, &found.skipped[..]), (&expected, &[][..]), "{name}");
    }
}

#[test]
fn the_dashboards_csv_has_no_cache_detail() {
    let found = read(&fixture("litellm/dashboard.csv")).unwrap();
    assert_eq!(
        found.calls.iter().map(brief).collect::<Vec<_>>(),
        [
            "anthropic claude-opus-4-6 msg_1 input=10000 output=200",
            "google gemini-2.5-pro chatcmpl-2 input=1200 output=30"
        ]
    );
    assert!(found.calls.iter().all(|call| call.estimated));
    assert_eq!(found.calls[0].t1.to_string(), "2026-09-13T09:00:02.250Z");
}

#[test]
fn damaged_rows_are_located_and_the_rest_are_read() {
    let found = read(&fixture("litellm/damaged.jsonl")).unwrap();
    assert_eq!((found.calls.len(), skipped_lines(&found)), (3, vec![2, 4, 5, 6, 7, 8]));
}

#[test]
fn a_record_over_the_limit_is_skipped_alone() {
    let long = format!("{{\"messages\":\"{}\"}}\n", "x".repeat(32 << 20));
    let found = read_bytes(read, long + &text("litellm/spend.jsonl")).unwrap();
    assert_eq!((found.calls.len(), skipped_lines(&found)), (5, vec![1]));
}

#[test]
fn a_csv_row_may_hold_a_long_prompt() {
    let long = text("litellm/psql.csv").replacen("a secret", &"x".repeat(2 << 20), 1);
    let found = read_bytes(read, long).unwrap();
    assert_eq!((found.calls.len(), found.skipped.len()), (5, 0));
}

#[test]
fn counts_spelt_as_floats_or_text_keep_their_cache_detail() {
    let plain = text("litellm/spend.jsonl");
    let respelt = plain.replace(":10000,", ":10000.0,").replace(":10200,", ":10200.0,");
    let respelt = respelt.replace(":200,", ":200.0,").replace(":7000,", ":\"7000\",");
    assert_eq!(read_bytes(read, respelt).unwrap().calls, read_bytes(read, plain).unwrap().calls);
}
