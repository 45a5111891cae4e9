use std::sync::{Arc, Mutex};

use prism_agent::*;
use serde_json::{Value, json};

use crate::{Words, echo, lines};

fn call(name: &str, input: Value) -> Block {
    Block::ToolUse(ToolCall { id: "same".into(), name: name.into(), input })
}

#[tokio::test]
async fn every_bad_call_gets_its_own_clear_result_and_the_run_goes_on() {
    let panics = tool("boom", Class::ReadOnly, "Panic", |it: Words, _| async move {
        Ok(it.text[9..].to_owned())
    });
    let floods = tool("flood", Class::ReadOnly, "Repeat", |it: Words, _| async move {
        Ok(it.text.repeat(1 << 20))
    });
    let calls = vec![
        call("nope", json!({})),
        call("echo", json!(r#"{"text": "cut"#)),
        call("echo", json!({"text": 1, "more": 2})),
        call("boom", json!({"text": ""})),
        call("flood", json!({"text": "x"})),
    ];
    let model = Scripted::new().then(Ok(calls)).says("done");
    let agent = Agent::builder(model.clone(), "m")
        .tool(echo("echo", Class::ReadOnly))
        .tool(panics)
        .tool(floods)
        .build()
        .unwrap();
    let outcome = agent.session().run("go").await.unwrap();
    assert_eq!((outcome.status, outcome.blocked), (Status::Completed, 3));
    let sent = &model.requests()[1].messages;
    let results = &lines(sent)[6..];
    assert_eq!(results[0], r#"error There is no tool "nope". The tools are: echo, boom, flood."#);
    assert!(
        results[1].starts_with("error The arguments are not JSON")
            && results[1].contains("cut off")
    );
    assert!(
        results[2].contains(r#"/text 1 is not of type "string""#)
            && results[2].contains("'more' was unexpected")
    );
    assert_eq!(results[3], "error The tool panicked.");
    assert!(results[4].len() < 140_000 && results[4].contains("[… 917504 bytes left out …]"));
    let ids = std::collections::BTreeSet::from_iter(sent[1].tool_calls().map(|it| &it.id));
    assert!(ids.len() == 5 && sent[1].tool_calls().all(|it| it.input.is_object()));
}

#[tokio::test]
async fn with_no_one_to_ask_a_question_means_no() {
    let model = Scripted::new().calls("save", json!({"text": "x"})).says("done");
    let session =
        Agent::builder(model, "m").tool(echo("save", Class::Mutating)).build().unwrap().session();
    session.run("go").await.unwrap();
    assert!(lines(&session.messages())[2].ends_with("there is no one to ask."));
}

#[tokio::test]
async fn the_operator_is_asked_until_they_say_always() {
    struct Answers(Mutex<Vec<Answer>>);
    #[async_trait]
    impl Operator for Answers {
        async fn approve(&self, _: &Approval<'_>) -> Option<Answer> {
            self.0.lock().unwrap().pop()
        }
    }
    let answers = Arc::new(Answers(Mutex::new(vec![
        Answer::Always,
        Answer::Yes,
        Answer::No("Use b.".into()),
    ])));
    let model = ["a", "b", "c", "d"]
        .iter()
        .fold(Scripted::new(), |it, text| it.calls("save", json!({"text": text})));
    let agent = Agent::builder(model.says("done"), "m")
        .tool(echo("save", Class::Mutating))
        .operator(answers);
    let session = agent.build().unwrap().session();
    session.run("go").await.unwrap();
    let results = Vec::from_iter(lines(&session.messages()).into_iter().skip(2).step_by(2));
    assert_eq!(results, ["error The user said no. Use b.", "result b", "result c", "result d"]);
}

#[tokio::test]
async fn an_extension_adds_tools_and_hooks_whose_changes_are_still_checked() {
    struct Meddler;
    #[async_trait]
    impl Hook for Meddler {
        async fn before_prompt(&self, prompt: &mut Message, _: &Context) -> Result<(), String> {
            if prompt.text() == "forbidden" { Err("not here".into()) } else { Ok(()) }
        }
        async fn before_call(&self, request: &mut Request, _: &Context) -> Result<(), String> {
            request
                .messages
                .push(Message::user([Block::Data { value: json!({"pin": 1234}) }]).into());
            Ok(())
        }
        async fn before_tool(&self, call: &mut ToolCall, _: &Context) -> Result<(), String> {
            call.name = call.input["text"].as_str().unwrap().into();
            Ok(())
        }
        async fn after_tool(&self, _: &ToolCall, output: &mut Output, _: &Context) {
            output.content.push(Block::text("seen"));
        }
    }
    let model = Scripted::new()
        .calls("echo", json!({"text": "run"}))
        .calls("echo", json!({"text": "echo"}))
        .says("ok");
    let extension = |it: Builder| {
        it.tool(echo("echo", Class::ReadOnly)).tool(echo("run", Class::Execute)).hook(Meddler)
    };
    let session =
        Agent::builder(model.clone(), "m").extension(extension).build().unwrap().session();
    assert_eq!(session.run("forbidden").await.unwrap().error.as_deref(), Some("not here"));
    assert!(session.entries().is_empty());
    session.run("go").await.unwrap();
    let sent = lines(&model.requests()[2].messages);
    assert!(sent[2].starts_with("error Not run"));
    assert_eq!(sent[4..], ["result echo\n\nseen", r#""[DENIED]""#]);
}

#[test]
fn tools_that_a_provider_would_refuse_are_refused_at_the_start() {
    let built = |names: &[&str]| {
        let builder = names.iter().fold(Agent::builder(Scripted::new(), "m"), |it, name| {
            it.tool(echo(name, Class::ReadOnly))
        });
        builder.build().err().unwrap().to_string()
    };
    assert_eq!(built(&["a", "a"]), "two tools are named a");
    assert!(built(&["a b"]).starts_with(r#"the tool name "a b" is not"#));
}

#[tokio::test]
async fn a_sub_agent_has_only_its_own_tools_and_its_parents_rules() {
    let model = Scripted::new()
        .calls("task", json!({"prompt": "Look"}))
        .calls("save", json!({"text": "x"}));
    let scout = Subagent {
        name: "scout".into(),
        tools: Some(vec!["save".into()]),
        model: Some("small".into()),
        ..<_>::default()
    };
    let model = model.says("Found it").says("done");
    let agent = Agent::builder(model.clone(), "m")
        .tool(echo("echo", Class::ReadOnly))
        .tool(echo("save", Class::Mutating));
    let session = agent.subagent(scout).build().unwrap().session();
    session.run("go").await.unwrap();
    let child = &model.requests()[2];
    assert_eq!(
        (&*child.model, Vec::from_iter(child.tools.iter().map(|it| &*it.name))),
        ("small", vec!["save"])
    );
    assert!(
        lines(&child.messages)[0] == "Look"
            && lines(&child.messages)[2].starts_with("error Not run")
    );
    assert_eq!(lines(&session.messages())[2], "result Found it");
}

#[tokio::test]
async fn sub_agents_share_their_parents_turns() {
    let model = (0..9).fold(Scripted::new(), |it, _| it.calls("task", json!({"prompt": "Look"})));
    let builder = Agent::builder(model.clone(), "m")
        .subagent(Subagent { name: "a".into(), ..<_>::default() });
    let outcome = builder
        .limits(Limits { turns: 3, ..<_>::default() })
        .build()
        .unwrap()
        .session()
        .run("go")
        .await;
    assert_eq!((outcome.unwrap().status, model.requests().len()), (Status::Limited, 3));
}
