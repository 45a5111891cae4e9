use prism_agent::*;
use serde_json::json;

use crate::{echo, events, kinds, lines};

#[tokio::test]
async fn a_fork_grows_its_own_branch_and_a_duplicate_its_own_session() {
    let agent = Agent::builder(Scripted::new().says("1").says("2").says("3").says("4"), "m")
        .build()
        .unwrap();
    let session = agent.session();
    session.run("a").await.unwrap();
    let (fork, copy) = (session.fork().unwrap(), session.duplicate().unwrap());
    for (handle, prompt) in [(&session, "b"), (&fork, "c"), (&copy, "d")] {
        handle.run(prompt).await.unwrap();
    }
    let all = [&session, &fork, &copy].map(|it| lines(&it.messages()).join(""));
    assert_eq!(all, ["a1b2", "a1c3", "a1d4"]);
    assert_eq!((fork.id(), fork.handle()), (session.id(), &*format!("{}#2", session.id())));
    assert_eq!((session.entries().len(), copy.entries().len()), (8, 6));
    session.checkout(fork.leaf().unwrap()).unwrap();
    assert_eq!(lines(&session.messages()).join(""), "a1c3");
    assert!(session.checkout(99).is_err());
}

#[tokio::test]
async fn a_checkout_between_a_call_and_its_result_still_sends_a_result() {
    let model = Scripted::new().calls("echo", json!({"text": "x"})).says("1").says("2");
    let session = Agent::builder(model.clone(), "m")
        .tool(echo("echo", Class::ReadOnly))
        .build()
        .unwrap()
        .session();
    session.run("a").await.unwrap();
    let call = session
        .branch()
        .into_iter()
        .find(|it| it.message().is_some_and(|it| it.tool_calls().count() == 1));
    session.checkout(call.unwrap().id).unwrap();
    session.run("b").await.unwrap();
    assert!(lines(&model.requests()[2].messages)[2].starts_with("error The run was interrupted"));
}

#[tokio::test]
async fn compaction_keeps_each_request_in_the_window_and_every_entry_in_the_tree() {
    let text = "word ".repeat(200);
    let model =
        (0..40).fold(Scripted::new(), |it, _| it.calls("echo", json!({"text": text}))).says("done");
    let agent = Agent::builder(model.clone(), "m")
        .tool(echo("echo", Class::ReadOnly))
        .compactor(Digest)
        .build()
        .unwrap();
    let session = agent.session();
    agent.set_window("m", Some(4000));
    assert_eq!(session.run("The goal").await.unwrap().status, Status::Completed);
    for Request { messages, .. } in model.requests() {
        assert!(messages.iter().map(|it| it.tokens()).sum::<u64>() <= 3200);
        assert!(messages[0].is_prompt() && messages[0].text().contains("The goal"));
        assert!(messages.get(1).is_none_or(|it| it.role == Role::Assistant));
    }
    assert_eq!(session.entries().iter().filter_map(Entry::message).count(), 82);
    let (before, copy) = (lines(&session.messages()), session.duplicate().unwrap());
    assert_eq!(lines(&copy.messages()), before);
    assert_eq!(lines(&agent.resume(session.id()).unwrap().messages()), before);
}

#[tokio::test]
async fn a_model_writes_the_summary_and_a_digest_stands_in_if_it_fails() {
    let model = Scripted::new()
        .says("1")
        .says("Goal: a")
        .says("2")
        .then(Err(ProviderError::lasting("down")));
    let session = Agent::builder(model.clone(), "m").build().unwrap().session();
    session.run("a").await.unwrap();
    session.compact().unwrap().await;
    assert_eq!(lines(&model.requests()[1].messages), ["User: a\nAgent: 1\n"]);
    assert_eq!(lines(&session.messages()), ["The conversation so far, in summary:\n\nGoal: a"]);
    session.run("b").await.unwrap();
    session.compact().unwrap().await;
    assert!(lines(&session.messages())[0].ends_with("Goal: a\nUser: b\nAgent: 2\n"));
    session.reset().unwrap();
    assert_eq!(
        (session.messages().len(), session.entries().iter().filter_map(Entry::message).count()),
        (0, 4)
    );
}

#[tokio::test]
async fn a_prompt_that_is_too_long_for_the_provider_is_compacted_and_sent_again() {
    let long =
        || Err(ProviderError { message: "prompt is too long".into(), trouble: Trouble::TooLong });
    let model = Scripted::new().says("1").then(long()).says("2").then(long());
    let agent = Agent::builder(model.clone(), "m").compactor(Digest).build().unwrap();
    let session = agent.session();
    session.run("a").await.unwrap();
    assert_eq!(session.run("b").await.unwrap().text, "2");
    assert_eq!(lines(&model.requests()[2].messages)[1..], ["b"]);
    assert_eq!(
        agent.session().run("c").await.unwrap().error.as_deref(),
        Some("prompt is too long")
    );
}

#[tokio::test]
async fn a_model_gets_back_its_own_thinking_and_no_others() {
    let thinks = |it: &str| {
        Ok(vec![Block::Thinking { thinking: it.into(), signature: "s".into() }, Block::text("ok")])
    };
    let model = Scripted::new().then(thinks("A")).then(thinks("B")).says("ok").says("ok");
    let agent = Agent::builder(model.clone(), "a").build().unwrap();
    let session = agent.session();
    for name in ["a", "b", "b", "a"] {
        session.choose(Choice { model: name.into(), ..session.choice() }).unwrap();
        session.run("go").await.unwrap();
    }
    let thoughts = |it: &Request| {
        String::from_iter(lines(&it.messages).into_iter().filter(|it| it.starts_with("think")))
    };
    assert_eq!(
        Vec::from_iter(model.requests().iter().map(thoughts)),
        ["", "", "thinking B", "thinking A"]
    );
}

#[tokio::test]
async fn a_result_that_the_model_has_not_seen_is_never_folded_away() {
    let text = "word ".repeat(1500);
    let model = Scripted::new().says(&text).calls("echo", json!({"text": text})).says("done");
    let builder =
        Agent::builder(model.clone(), "m").tool(echo("echo", Class::ReadOnly)).compactor(Digest);
    let session = builder.windows([("m".into(), 6000)]).build().unwrap().session();
    session.run("a").await.unwrap();
    session.run("b").await.unwrap();
    let sent = lines(&model.requests()[2].messages);
    assert!(sent[0].starts_with("The conversation so far") && sent[2] == format!("result {text}"));
}

#[tokio::test(start_paused = true)]
async fn a_summary_is_tried_again_and_the_user_is_told_if_a_digest_stands_in() {
    let busy = || Err(ProviderError::passing("busy"));
    let model = Scripted::new()
        .says("1")
        .then(busy())
        .says("Goal")
        .says("2")
        .then(busy())
        .then(busy())
        .then(busy());
    let session = Agent::builder(model, "m").build().unwrap().session();
    for is_told in [false, true] {
        session.run("a").await.unwrap();
        assert_eq!(
            kinds(&events(session.compact().unwrap()).await).contains(&"notice".into()),
            is_told
        );
        assert!(lines(&session.messages())[0].contains("Goal"));
    }
}

#[tokio::test]
async fn what_a_provider_would_refuse_for_ever_is_not_sent_again() {
    let odd = || {
        Ok(vec![Block::ToolUse(ToolCall {
            id: "functions.ls:0".into(),
            name: "functions.ls".into(),
            input: json!({}),
        })])
    };
    let blind = Err(ProviderError { message: "no images".into(), trouble: Trouble::Image });
    let thinks = Ok(vec![Block::Thinking { thinking: "Hm".into(), signature: String::new() }]);
    let model = Scripted::new().then(blind).then(odd()).then(odd()).then(thinks).says("ok");
    let session = Agent::builder(model.clone(), "m").build().unwrap().session();
    session.run(Message::user([Block::image(b"GIF89a").unwrap()])).await.unwrap();
    session.choose(Choice { model: "other".into(), ..session.choice() }).unwrap();
    session.run("b").await.unwrap();
    let sent = model.requests().pop().unwrap().messages;
    let calls = Vec::from_iter(sent.iter().flat_map(|it| it.tool_calls()));
    assert!(
        calls[0].id != calls[1].id
            && calls.iter().all(|it| !format!("{}{}", it.id, it.name).contains(['.', ':']))
    );
    assert!(
        matches!(&sent[2].content[0], Block::ToolResult { tool_use_id, .. } if *tool_use_id == calls[0].id)
    );
    assert!(
        sent.len() == 6
            && lines(&model.requests()[1].messages)[0].starts_with("[An image is left out")
    );
}
