//! Sub-agents. Each has a session of its own, and its receipts count in its parent's too.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::session::Job;
use crate::{Body, Choice, Class, Context, Output, Session, Spec, Status, Tool, ToolError, new_id};

pub(crate) const NAME: &str = "task";
const BRIEF: &str = "You are a sub-agent. Do the one task that you are given, and end with a report \
that stands alone: it is all that the agent who sent you will see.";

#[derive(Clone, Debug, Default)]
pub struct Subagent {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    /// When to use it, for the model.
    pub description: String,
    pub instructions: String,
    /// By default all of the agent's but `task`.
    pub tools: Option<Vec<String>>,
    /// By default its parent's.
    pub model: Option<String>,
}

/// A sub-agent that is running.
#[derive(Clone)]
pub struct Child {
    pub name: String,
    pub session: Session,
}

pub(crate) struct Role {
    pub name: String,
    pub within: String,
    pub instructions: String,
    pub choice: Choice,
    tools: Option<Vec<String>>,
}

impl Role {
    pub fn has(&self, tool: &Spec) -> bool {
        tool.name != NAME && self.tools.as_ref().is_none_or(|names| names.contains(&tool.name))
    }
}

impl Session {
    pub fn children(&self) -> Vec<Child> {
        self.tree().children.clone()
    }
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// The whole task. The sub-agent sees nothing of this conversation.
    prompt: String,
    /// A few words on it, for the user.
    description: Option<String>,
    /// Which sub-agent; the first by default.
    agent: Option<String>,
}

pub(crate) struct Task(Spec);

impl Task {
    pub fn new(subagents: &[Subagent]) -> Self {
        let list = String::from_iter(
            subagents.iter().map(|it| format!("\n- {}: {}", it.name, it.description)),
        );
        let description = format!(
            "hand a task to a sub-agent, and get its report\nSeveral calls in one turn run side by side. The sub-agents:{list}"
        );
        // What a sub-agent calls is decided call by call, under the same rules.
        let mut spec = Spec::of::<Arguments>(NAME, Class::ReadOnly, &description);
        let agent = &mut spec.schema["properties"]["agent"];
        (agent["type"], agent["enum"]) =
            (json!("string"), subagents.iter().map(|it| it.name.clone()).collect());
        Task(spec)
    }
}

#[async_trait]
impl Tool for Task {
    fn spec(&self) -> &Spec {
        &self.0
    }

    async fn call(&self, arguments: Value, context: &Context) -> Result<Output, ToolError> {
        let Arguments { prompt, description, agent: wanted } = serde_json::from_value(arguments)?;
        let parent = context.session().ok_or("a sub-agent needs a session")?;
        let mut kinds = parent.agent().subagents().iter();
        let kind = kinds
            .find(|it| wanted.as_ref().is_none_or(|name| *name == it.name))
            .ok_or("there is no such sub-agent")?;
        let earlier =
            parent.tree().entries.iter().filter(|it| matches!(it.body, Body::Child { .. })).count();
        let (name, id, choice) =
            (format!("{}-{}", kind.name, earlier + 1), new_id("ses"), parent.choice());
        let task = description.unwrap_or_else(|| prompt.lines().next().unwrap_or_default().into());
        parent.append(Body::Child { name: name.clone(), session: id.clone(), task })?;
        let role = Role {
            name: name.clone(),
            within: parent.id().into(),
            instructions: format!("{BRIEF}\n\n{}", kind.instructions),
            choice: Choice { model: kind.model.clone().unwrap_or(choice.model), ..choice },
            tools: kind.tools.clone(),
        };
        let session = Session::new(parent.agent().clone(), id, Some(role));
        let run = session.launch(Job::Prompt(prompt.into()), Some(context.clone()))?;
        parent.tree().children.push(Child { name: name.clone(), session });
        let outcome = run.await;
        parent.tree().children.retain(|it| it.name != name);
        Ok(match outcome.status {
            Status::Completed => Output::text(outcome.text),
            _ => {
                let why = outcome.error.unwrap_or("it was stopped".into());
                Output::error(format!("{name} did not finish: {why}.\n\n{}", outcome.text))
            }
        })
    }
}
