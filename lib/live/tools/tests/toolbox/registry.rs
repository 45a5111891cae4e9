use std::sync::Arc;

use prism_agent::{Class, Context, Gate, Operator, Permissions, async_trait};
use prism_tools::{Status, Todo};
use serde_json::json;

use crate::bench::Bench;

#[test]
fn there_are_nineteen_tools_with_closed_schemas_and_short_summaries() {
    let tools = Bench::new().toolbox.tools();
    let rows = tools.iter().map(|tool| {
        let (spec, schema) = (tool.spec(), &tool.spec().schema);
        assert_eq!(schema["additionalProperties"], false, "{}", spec.name);
        assert!(spec.description.lines().next().unwrap().len() <= 64, "{}", spec.name);
        let required = |name| schema["required"].as_array().is_some_and(|it| it.contains(&name));
        let names = schema["properties"].as_object().unwrap().keys();
        let mut names = Vec::from_iter(
            names.map(|name| format!(" {name}{}", if required(json!(name)) { "*" } else { "" })),
        );
        names.sort();
        let class = match spec.class {
            Class::ReadOnly => 'r',
            Class::Mutating => 'm',
            Class::Execute => 'x',
        };
        format!("{class} {}{}", spec.name, names.concat())
    });
    let expected = [
        "r view_image path*",
        "r read limit offset path*",
        "m write content* path*",
        "m edit new_string* old_string* path* replace_all",
        "x bash command* cwd timeout_ms",
        "r glob no_ignore path pattern*",
        "r grep glob ignore_case max_matches no_ignore path pattern*",
        "r ls all path",
        "r peers",
        "m msg text* to*",
        "r await_msg timeout_s",
        "r web_search limit query*",
        "r web_fetch url*",
        "r todo todos*",
        "r exit_plan plan*",
        "x bg_start command* cwd max_seconds",
        "r bg_output id",
        "x bg_stop id*",
        "r ask_user option_1* option_2* option_3 option_4 question*",
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}

#[tokio::test]
async fn a_list_of_tasks_replaces_the_last() {
    let bench = Bench::new();
    let todos =
        json!([{"content": "a", "status": "completed"}, {"content": "b", "status": "pending"}]);
    assert_eq!(bench.ok("todo", json!({"todos": todos})).await, "1 of 2 done");
    bench.ok("todo", json!({"todos": [{"content": "c", "status": "in_progress"}]})).await;
    assert_eq!(bench.toolbox.todos(), [Todo { content: "c".into(), status: Status::InProgress }]);
}

#[tokio::test]
async fn a_plan_stops_the_run_and_is_taken_once() {
    let bench = Bench::new();
    bench.fails("exit_plan", json!({"plan": " "}), "empty").await;
    assert!(bench.call("exit_plan", json!({"plan": "Do it"})).await.stop);
    assert_eq!([bench.toolbox.plan(), bench.toolbox.plan()], [Some("Do it".into()), None]);
}

#[tokio::test]
async fn a_question_goes_to_the_operator_if_there_is_one() {
    struct Last;
    #[async_trait]
    impl Operator for Last {
        async fn choose(&self, _: &str, options: &[String]) -> Option<String> {
            options.last().cloned()
        }
    }
    let mut bench = Bench::new();
    let question = json!({"question": "Which?", "option_1": "a", "option_2": "b", "option_3": "c"});
    assert!(bench.ok("ask_user", question.clone()).await.starts_with("No one is there"));
    bench.context = Context::detached(Gate::new(Permissions::default(), Some(Arc::new(Last))));
    assert_eq!(bench.ok("ask_user", question).await, "The user answered: c");
}
