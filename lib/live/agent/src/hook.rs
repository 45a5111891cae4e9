//! Ways into an agent for code that it doesn't know.

use async_trait::async_trait;

use crate::{Builder, Context, Event, Message, Output, Receipted, Reply, Request, ToolCall};

/// Hooks run in the order they were added. An error stops the run, or refuses the one tool call.
#[async_trait]
pub trait Hook: Send + Sync {
    async fn before_prompt(&self, _prompt: &mut Message, _: &Context) -> Result<(), String> {
        Ok(())
    }

    /// What it adds still passes the field policy and secret redaction.
    async fn before_call(&self, _request: &mut Request, _: &Context) -> Result<(), String> {
        Ok(())
    }

    async fn after_call(&self, _reply: &mut Reply, _: &Context) -> Result<(), String> {
        Ok(())
    }

    /// What it changes is still checked against the schema and the permissions.
    async fn before_tool(&self, _call: &mut ToolCall, _: &Context) -> Result<(), String> {
        Ok(())
    }

    async fn after_tool(&self, _call: &ToolCall, _output: &mut Output, _: &Context) {}

    /// It is called once for each, a sub-agent's too.
    fn on_receipt(&self, _receipt: &Receipted, _: &Context) {}

    /// It must not block. A sub-agent's events come with its own context.
    fn on_event(&self, _event: &Event, _: &Context) {}
}

/// Tools, providers, hooks and the like that belong together.
pub trait Extension {
    fn extend(self, builder: Builder) -> Builder;
}

impl<F: FnOnce(Builder) -> Builder> Extension for F {
    fn extend(self, builder: Builder) -> Builder {
        self(builder)
    }
}
