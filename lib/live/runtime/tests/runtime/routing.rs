use std::fs;

use prism_gateway::Config;
use prism_runtime::Settings;
use serde_json::json;

use crate::rig::{PLAIN, Rig, gguf, has};

#[tokio::test]
async fn a_local_name_stays_here_and_any_other_goes_where_it_did() {
    let rig = Rig::new("");
    rig.add("cloud/mine");
    rig.add("my model");
    for (asked, model) in [
        ("TINY", "tiny"),
        ("local/tiny", "tiny"),
        ("cloud/mine", "cloud/mine"),
        ("my_model", "my_model"),
    ] {
        has(
            &rig.ask(json!({"model": asked})).await.receipt,
            json!({"provider": "local", "model": model}),
        );
    }
    for asked in ["gpt-5.4", "tin", "cloud/tiny"] {
        has(
            &rig.ask(json!({"model": asked})).await.receipt,
            json!({"synthetic": true, "digests": null, "tags": null}),
        );
    }
    for (asked, words) in [
        ("local/tin", "tiny"),
        ("tiny.gguf", "tiny"),
        ("ollama:x", "Ollama"),
        ("local/../tiny", "tiny"),
    ] {
        rig.ask(json!({"model": asked})).await.is_error(404, "model_not_found", words);
    }
    let offered = rig.gateway.offered("acme").await.unwrap().into_iter();
    let local = Vec::from_iter(offered.filter(|it| it.provider == "local").map(|it| it.model));
    assert_eq!(local, ["cloud/mine", "my_model", "tiny"]);
}

#[tokio::test]
async fn only_a_ladder_takes_a_prompt_from_a_local_model_to_a_cloud() {
    let rig = Rig::new("[models]\nany = ['local/tiny', 'cloud/gpt-5.4']");
    rig.script("tiny", json!({"unloadable": "torn"}));
    has(&rig.ask(json!({})).await.receipt, json!({"attempts": [{"endpoint": "local/*"}]}));
    let expected =
        json!({"attempts": [{"status": 422}, {"outcome": "ok"}], "synthetic": true, "tags": null});
    has(&rig.ask(json!({"model": "any"})).await.receipt, expected);
}

#[tokio::test]
async fn a_local_model_meets_a_floor_as_the_card_says() {
    let rig = Rig::new("[defaults]\nretention = 'local'");
    assert_eq!(
        [rig.ask(json!({})).await.status, rig.ask(json!({"model": "gpt-5.4"})).await.status],
        [200, 403]
    );
    assert_eq!(Rig::new("[defaults]\njurisdictions = ['EU']").ask(json!({})).await.status, 403);
    let listed = Rig::new("[defaults]\njurisdictions = ['EU', 'local']");
    assert_eq!(listed.ask(json!({})).await.status, 200);
}

#[tokio::test]
async fn a_file_outside_the_folders_is_served_once_it_is_registered() {
    let rig = Rig::new("");
    let path = rig.folder.path().join("x.gguf");
    fs::write(&path, gguf("x")).unwrap();
    fs::write(path.with_extension("json"), json!({"template": PLAIN, "say": ["Mine"]}).to_string())
        .unwrap();
    assert_eq!(rig.local.register(&path).unwrap(), "x");
    assert_eq!(rig.ask(json!({"model": "x"})).await.message()["content"], "Mine");
}

#[test]
fn an_unknown_setting_is_refused_with_its_line() {
    let (line, why) =
        Config::table::<Settings>("card = 'x'\n[local]\ncontxt = 5", "local").unwrap_err();
    assert!(line == 3 && why.contains("unknown field `contxt`"), "{why}");
}
