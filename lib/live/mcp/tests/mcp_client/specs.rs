use std::collections::HashSet;

use prism_agent::{Class, Spec};
use serde_json::{Value, json};

use crate::rig::{Rig, SCRIPTED, call, has, tools};

async fn specs(rig: &Rig, listed: Vec<Value>, more: &str) -> Vec<Spec> {
    rig.write("page1.json", json!({"tools": listed}));
    let servers = rig.connect(&format!("{SCRIPTED}{more}")).await;
    servers.tools().iter().map(|tool| tool.spec().clone()).collect()
}

#[tokio::test]
async fn names_fit_providers_and_never_clash() {
    let (rig, long) = (Rig::new(), "x".repeat(100));
    // SHA-256 of "a.b" starts with 2e7336dc.
    let names = ["a.b", "a/b", "a_b", "a_b", "größe", "", &long, &format!("{long}y")];
    let alone = specs(&rig, tools(&names), "").await;
    assert_eq!((&*alone[0].name, &*alone[2].name), ("mcp__s__a_b_2e7336dc", "mcp__s__a_b"));

    let crowded = specs(&rig, tools(&[&names[..], &["a_b_2e7336dc"]].concat()), "").await;
    assert_eq!(HashSet::<_>::from_iter(crowded.iter().map(|it| &it.name)).len(), 8);
    for Spec { name, .. } in &crowded {
        assert!(name.len() <= 64, "{name}");
        assert!(name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_'), "{name}");
    }
    call(&rig.connect(SCRIPTED).await, &crowded[0].name["mcp__".len()..]).await.unwrap();
    has(&rig.read("heard"), r#""name":"a.b""#);
}

#[tokio::test]
async fn only_the_user_can_lower_a_class() {
    let rig = Rig::new();
    let listed = json!({"name": "t", "inputSchema": {}, "annotations": {"readOnlyHint": true}});
    assert_eq!(specs(&rig, vec![listed.clone()], "").await[0].class, Class::Execute);
    assert_eq!(specs(&rig, vec![listed], "class = 'read-only'").await[0].class, Class::ReadOnly);
}

#[tokio::test]
async fn a_schema_that_providers_refuse_moves_into_the_description() {
    let (open, a) = (json!({"type": "object", "properties": {}}), json!({"a": {"type": "string"}}));
    let plain = json!({"type": "object", "properties": a});
    let cases = [
        (json!({}), &open, false),
        (
            json!({"$schema": "http://json-schema.org/draft-07/schema#", "properties": a}),
            &plain,
            false,
        ),
        (json!({"properties": a, "anyOf": [{"required": ["a"]}]}), &plain, true),
        (json!({"properties": {"a": {"type": "text"}}}), &open, true),
        (json!({"properties": {"a": {"$ref": "#/$defs/absent"}}}), &open, true),
        (json!({"description": "x".repeat(40_000)}), &open, true),
    ];
    let listed = cases.iter().enumerate();
    let listed = listed.map(|(at, it)| json!({"name": format!("t{at}"), "inputSchema": it.0}));
    let specs = specs(&Rig::new(), listed.collect(), "").await;
    assert_eq!(specs.len(), cases.len());
    for (spec, (given, schema, moved)) in specs.iter().zip(&cases) {
        assert_eq!(spec.schema, **schema, "{given}");
        assert_eq!(spec.description.contains("must fit this schema: {"), *moved, "{given}");
        assert!((1..5000).contains(&spec.description.len()));
    }
}

#[tokio::test]
async fn pages_are_followed_within_bounds() {
    let rig = Rig::new();
    rig.write("page1.json", json!({"tools": tools(&["a"]), "nextCursor": "2"}));
    rig.write("page2.json", json!({"tools": tools(&["b"])}));
    assert_eq!(rig.connect(SCRIPTED).await.statuses()[0].tools, Some(2));
    rig.write("page2.json", json!({"tools": [], "nextCursor": "2"}));
    has(&rig.cause(SCRIPTED).await, "within 64 pages");
    rig.write("page2.json", json!({"tools": tools(&["b"; 512])}));
    has(&rig.cause(SCRIPTED).await, "over 512 tools");
}
