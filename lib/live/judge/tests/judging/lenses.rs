use prism_judge::{Lenses, Request};
use serde_json::{Value, json};

use crate::rig::*;

#[tokio::test]
async fn four_grounded_passes_from_models_that_caught_the_control_accept() {
    let rig = Rig::new(TWO, able(pass));
    let judged = rig.judge(request(CODE)).await;
    let judgment = &judged.receipt["body"]["judgment"];
    assert_eq!((&*word(&judged), &judgment["confidence"]), ("accept", &json!(90)));
    let families =
        judgment["lenses"].as_array().unwrap().iter().map(|it| it["family"].as_str().unwrap());
    assert_eq!(Vec::from_iter(families), ["openai", "google"].repeat(3));
    assert_eq!(rig.chain().matches(r#""source":"judge""#).count(), 7);
    assert!(!rig.chain().contains("average") && !rig.chain().contains(&judged.salt));
}

#[tokio::test]
async fn a_model_that_passes_everything_never_accepts() {
    assert_eq!(Rig::new(TWO, pass).word(request(CODE)).await, "escalate");
    let one_is_blind = |it: &Asked| if it.model == "gpt-5.4" { pass(it) } else { able(pass)(it) };
    assert_eq!(Rig::new(TWO, one_is_blind).word(request(CODE)).await, "escalate");
}

#[tokio::test]
async fn an_answer_that_is_no_sound_pass_never_counts_as_one() {
    let defect =
        json!([{"quote": LINE, "severity": "critical", "evidence": "It divides by zero."}]);
    let twice =
        json!({"outcome": "pass", "checked": "x", "quote": LINE, "confidence": 90}).to_string();
    let unavailable = "VERIFIER_UNAVAILABLE";
    for (change, from_all) in [
        (json!({"_text": "Looks good to me!"}), unavailable),
        (json!({"_text": twice.repeat(2)}), unavailable),
        (json!({"_text": twice.replacen('{', r#"{"outcome":"fail","#, 1)}), unavailable),
        (json!({"_finish": "length"}), unavailable),
        (json!({"quote": "return statistics.mean(xs)"}), unavailable),
        (json!({"quote": "return"}), unavailable),
        (json!({"outcome": "fine"}), unavailable),
        (json!({"findings": defect}), "escalate"),
        (json!({"confidence": 20}), "escalate"),
        (json!({"outcome": "fail"}), "escalate"),
    ] {
        let (all, one) = (change.clone(), change.clone());
        let rig = Rig::new(TWO, able(move |it| with(pass(it), all.clone())));
        assert_eq!(rig.word(request(CODE)).await, from_all, "{change}");
        let script = move |it: &Asked| {
            with(pass(it), if it.lens == "invariant" { one.clone() } else { json!({}) })
        };
        assert_eq!(Rig::new(TWO, able(script)).word(request(CODE)).await, "escalate", "{change}");
    }
}

#[tokio::test]
async fn a_finding_is_placed_where_its_quote_is_and_its_severity_decides() {
    for (severity, verdict) in [("critical", "refuse"), ("major", "revise"), ("odd", "revise")] {
        let script = move |it: &Asked| match &*it.lens {
            "invariant" => {
                json!({"_text": format!("Well {{…}}\n```json\n{:#}\n```", fail(it, LINE, severity, "Empty."))})
            }
            _ => pass(it),
        };
        let judged = Rig::new(TWO, able(script)).judge(request(&CODE.replace('\n', "\r\n"))).await;
        assert_eq!(word(&judged), verdict);
        assert_eq!(judged.report.revision_hint.unwrap(), "Line 4: Empty.");
    }
}

fn parrot(answer: Value) -> Value {
    with(answer, json!({"checked": "I read the function and considered what it does."}))
}

#[tokio::test]
async fn lenses_that_all_say_the_same_collapse() {
    let passes = Rig::new(TWO, able(|it| parrot(pass(it)))).judge(request(CODE)).await;
    assert_eq!(word(&passes), "LENS_COLLAPSE");
    assert_eq!(passes.receipt["body"]["judgment"]["overlap"], 100);
    let fails = Rig::new(TWO, able(|it| parrot(fail(it, LINE, "major", "It divides by zero."))));
    let fails = fails.judge(request(CODE)).await;
    assert_eq!(word(&fails), "LENS_COLLAPSE");
    assert_eq!(fails.report.revision_hint.unwrap(), "Line 4: It divides by zero.");
}

#[tokio::test]
async fn lenses_that_find_one_bug_from_their_own_angles_do_not_collapse() {
    let rig = Rig::new(TWO, able(|it| fail(it, LINE, "major", "It divides by zero.")));
    let judged = rig.judge(request(CODE)).await;
    assert_eq!(word(&judged), "revise");
    assert_eq!(judged.receipt["body"]["judgment"]["overlap"], 33);
}

#[tokio::test]
async fn a_collapse_never_hides_a_critical_finding() {
    let rig = Rig::new(TWO, able(|it| parrot(fail(it, LINE, "critical", "It divides by zero."))));
    let judged = rig.judge(request(CODE)).await;
    assert_eq!(word(&judged), "refuse");
    assert!(judged.report.notes[0].contains("count as 1"));
}

#[tokio::test]
async fn a_request_that_cannot_be_judged_is_receipted_and_asks_no_model() {
    let rig = Rig::new(TWO, able(pass));
    let two = Some(Lenses::Named(vec!["invariant".into(), "groundedness".into()]));
    for (request, reason) in [
        (request(&"x".repeat(prism_judge::ARTIFACT_BYTES_MAX + 1)), "INVALID_ARTIFACT"),
        (request(" \n"), "INVALID_ARTIFACT"),
        (Request { intent: String::new(), ..request(CODE) }, "INVALID_REQUEST"),
        (Request { lenses: two, ..request(CODE) }, "INVALID_REQUEST"),
        (Request { max_latency_ms: Some(u64::MAX), ..request(CODE) }, "INVALID_REQUEST"),
    ] {
        assert_eq!(rig.word(request).await, reason);
    }
    assert!(rig.asked().is_empty());
}

#[tokio::test]
async fn an_orgs_budget_and_floor_hold() {
    let spent = Rig::new("[defaults]\nbudget = {limit = '0', per = 'day'}", able(pass));
    assert_eq!(spent.word(request(CODE)).await, "BUDGET_EXCEEDED");
    let local = Rig::new(&format!("{TWO}[defaults]\nretention = 'local'"), able(pass));
    assert_eq!(local.word(request(CODE)).await, "VERIFIER_UNAVAILABLE");
    assert!(spent.asked().is_empty() && local.asked().is_empty());
}
