//! What people see of prices, on the small card.

use serde_json::json;

use crate::forge::{call, chain, unpriced};
use crate::sandbox::{Ran, Sandbox};
use crate::small_card::message;

#[test]
fn reports_of_prices_read_as_they_did() {
    let sandbox = Sandbox::with_card(&crate::models::used());
    let bodies = [crate::reprice::dear(), call(json!({"model": "n"})), unpriced(json!({}))];
    sandbox.write("dear.jsonl", chain(bodies).concat());
    let more =
        json!({"cache_read_input_tokens": 48_000, "server_tool_use": {"web_search_requests": 2}});
    sandbox.write("response.json", message(1200, 300, more).to_string());
    let both = "--card card.json --contract contract.toml";
    sandbox.run(&format!("card export {both} --out merged.json")).says(0, "");
    for (name, words) in [
        ("models", "models --card card.json -f chain.jsonl --keys keys.pub".into()),
        ("models-detail", "models --card card.json --provider openai".into()),
        ("price", format!("price response.json --provider anthropic --at 2026-09-10 {both}")),
        ("reprice", "reprice dear.jsonl --card card.json --keys keys.pub".into()),
        ("card-diff", "card diff card.json merged.json".into()),
    ] {
        let Ran { exit, stdout, stderr } = sandbox.run(&words);
        assert!(stdout.lines().all(|line| line.chars().count() <= 80), "too wide:\n{stdout}");
        insta::assert_snapshot!(name, format!("$ prism {words}\n{stdout}{stderr}[exit {exit}]"));
    }
}
