use prism_card::Card;
use prism_gateway::Config;
use prism_judge::{Judge, Request};
use serde_json::json;

use crate::rig::*;

const UNAVAILABLE: &str = "VERIFIER_UNAVAILABLE";

#[tokio::test]
async fn a_ladder_qualifies_only_if_every_rung_does() {
    for (second, expected) in
        [("gemini-2.5-pro", "accept"), ("claude-sonnet-4-6", UNAVAILABLE), ("mystery", UNAVAILABLE)]
    {
        let config =
            format!("[models]\nm = ['up/gpt-5.4', 'up/{second}']\n[judge]\nmodels = ['m']");
        let rig = Rig::new(&config, able(pass));
        assert_eq!(rig.word(request(CODE)).await, expected);
        assert_eq!(rig.asked().is_empty(), expected == UNAVAILABLE);
    }
}

#[tokio::test]
async fn the_model_that_really_answered_must_qualify_too() {
    for served in ["claude-sonnet-4-6", "mystery"] {
        let rig = Rig::new(TWO, move |it| with(able(pass)(it), json!({"_model": served})));
        assert_eq!(rig.word(request(CODE)).await, UNAVAILABLE);
    }
}

#[tokio::test]
async fn the_usual_models_are_of_other_families_whoever_hosts_them() {
    let rig = Rig::at("openrouter", "", able(pass));
    assert_eq!(rig.word(request(CODE)).await, "accept");
    assert!(rig.asked().iter().all(|it| !it.model.contains("claude")));
    assert_eq!(Rig::at("anthropic", "", able(pass)).word(request(CODE)).await, UNAVAILABLE);
}

#[tokio::test]
async fn a_callers_family_must_be_known_and_consistent() {
    let rig = Rig::new(TWO, able(pass));
    for (family, model, expected) in [
        (Some(" Anthropic"), None, "accept"),
        (None, Some("claude-sonnet-4-6"), "accept"),
        (Some("opeani"), None, "INVALID_REQUEST"),
        (Some("local"), None, "INVALID_REQUEST"),
        (None, Some("mystery"), "INVALID_REQUEST"),
        (Some("meta"), Some("gpt-5.4"), "INVALID_REQUEST"),
    ] {
        let (caller_family, caller_model) = (family.map(Into::into), model.map(Into::into));
        assert_eq!(
            rig.word(Request { caller_family, caller_model, ..request(CODE) }).await,
            expected
        );
    }
}

#[tokio::test]
async fn a_local_models_lineage_is_only_what_the_operator_states() {
    assert_eq!(Rig::at("local", TWO, able(pass)).word(request(CODE)).await, UNAVAILABLE);
    let stated = Rig::at("local", "[judge.families]\nmine = 'meta'", able(pass));
    assert_eq!(stated.word(request(CODE)).await, "accept");
    for (line, words) in
        [("'gpt-5.4' = 'meta'", "of openai"), ("mine = 'qwen'", "not a known family")]
    {
        let settings = Config::table(&format!("[judge.families]\n{line}"), "judge").unwrap();
        assert!(Judge::new(settings, Card::built_in()).err().unwrap().to_string().contains(words));
    }
}

#[tokio::test]
async fn a_signed_receipt_proves_the_family() {
    let rig = Rig::new(TWO, able(pass));
    let first = rig.judge(request(CODE)).await;
    assert_eq!(first.receipt["body"]["judgment"]["caller"]["basis"], "declared");
    let call = first.report.lens_results[0].receipts[0];
    let line = rig.chain().lines().find(|it| it.contains(&call.id.to_string())).unwrap().to_owned();
    let by =
        |receipt| Request { caller_receipt: Some(receipt), caller_family: None, ..request(CODE) };
    for receipt in [call.id.to_string(), line.clone()] {
        let judged = rig.judge(by(receipt)).await;
        let caller = json!({"family": "openai", "basis": "proved", "receipt": call.hash});
        assert_eq!(judged.receipt["body"]["judgment"]["caller"], caller);
        assert!(judged.report.lens_results.iter().all(|it| it.model_id == "gemini-2.5-pro"));
    }
    for request in [
        by(line.replace("gpt-5.4", "grok-4.3")),
        by(first.receipt_id.to_string()),
        Request { caller_family: Some("meta".into()), ..by(line.clone()) },
    ] {
        assert_eq!(rig.word(request).await, "INVALID_REQUEST");
    }
    assert_eq!(Rig::new(TWO, able(pass)).word(by(line)).await, "INVALID_REQUEST");
}
