use serde_json::{Value, json};

use super::*;
use crate::wire::{From, Grammar, Sampling};

fn calls(from: From, repeats: bool) -> Grammar {
    let schema = json!({ "const": 7 });
    Grammar { schema, open: "<call>".into(), close: "</call>".into(), repeats, from }
}

fn written(script: &str, grammar: Grammar) -> String {
    let heard =
        run(&mut Toy::saying(script).start(), Job { grammar: Some(grammar), ..job("?", 300) });
    assert_eq!(heard.end, Some(Ok(Stop::End)), "{heard:?}");
    heard.text
}

fn tight(text: &str) -> String {
    text.split_whitespace().collect()
}

#[test]
fn random_tokens_still_fit_the_schema() {
    let schema = json!({
        "type": "object", "required": ["kind", "size"], "additionalProperties": false,
        "properties": { "kind": { "enum": ["a\"", "é"] }, "size": { "$ref": "#/$defs/size" } },
        "$defs": { "size": { "type": "integer", "minimum": 3, "maximum": 40 } },
    });
    let mut engine = Toy::new(1, 999).start();
    for seed in 0..20 {
        let sampling = Sampling { temperature: 1.0, seed: Some(seed), ..Sampling::default() };
        let grammar = Some(Grammar { schema: schema.clone(), ..Grammar::default() });
        let heard = run(&mut engine, Job { sampling, grammar, ..job("?", 900) });
        let value: Value = serde_json::from_str(&heard.text).unwrap();
        assert!(["a\"", "é"].contains(&value["kind"].as_str().unwrap()));
        assert!((3..=40).contains(&value["size"].as_u64().unwrap()));
        assert_eq!(heard.end, Some(Ok(Stop::End)));
    }
}

#[test]
fn a_model_that_wants_only_white_space_still_ends() {
    let schema = json!({ "type": "array", "maxItems": 1, "minItems": 1, "items": { "const": 7 } });
    let text = written(&" ".repeat(300), Grammar { schema, ..Grammar::default() });
    assert_eq!(tight(&text), "[7]");
}

#[test]
fn from_the_start_there_is_only_the_call() {
    assert_eq!(tight(&written("No, thanks.", calls(From::Start, false))), "<call>7</call>");
}

#[test]
fn a_call_comes_again_only_if_it_repeats() {
    let twice = "<call>\n7\n</call>\n<call>7</call>";
    assert_eq!(written(twice, calls(From::Start, true)), twice);
    assert_eq!(written(twice, calls(From::Start, false)), "<call>\n7\n</call>");
}

#[test]
fn text_is_free_until_the_model_opens_a_call() {
    assert_eq!(written("1 <ca 2 é", calls(From::Open, true)), "1 <ca 2 é");
    assert_eq!(written("", calls(From::Open, true)), "");
    assert_eq!(tight(&written("So: <call>8", calls(From::Open, false))), "So:<call>7</call>");
}

#[test]
fn a_token_that_opens_a_call_cannot_also_break_it() {
    let grammar = Grammar { open: "[f>".into(), ..calls(From::Open, false) };
    assert!(!written("[f>oops", grammar).contains("oops"));
}

#[test]
fn thought_is_free_until_its_end() {
    let text = written("<call>8?</think>no", calls(From::After("</think>".into()), false));
    assert_eq!(tight(&text), "<call>8?</think><call>7</call>");
}

#[test]
fn a_schema_that_cannot_be_enforced_is_refused_with_the_reason() {
    let lenient =
        json!({ "type": "array", "uniqueItems": true, "x-guidance": { "lenient": true } });
    for (schema, reason) in [(lenient, "uniqueItems"), (json!(3), "not a JSON object")] {
        let grammar = Some(Grammar { schema, ..Grammar::default() });
        let end = run(&mut Toy::new(1, 9).start(), Job { grammar, ..job("?", 1) }).end;
        assert!(
            matches!(&end, Some(Err(Refusal::Invalid(why))) if why.contains(reason)),
            "{end:?}"
        );
    }
}
