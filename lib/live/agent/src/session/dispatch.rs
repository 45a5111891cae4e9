//! The one path of a tool call: hooks, the schema, the permission decision, and the tool.

use std::panic::AssertUnwindSafe;

use futures_util::{FutureExt, StreamExt, stream};

use super::turn::{End, Turns};
use crate::registry::Registered;
use crate::{Block, Body, Class, Context, Event, Message, Output, Secrets, ToolCall, abridged};

/// Calls that only read run side by side, this many at a time.
const AT_ONCE_MAX: usize = 8;
/// About 32,000 tokens, so that no one result fills a window.
const RESULT_BYTES_MAX: usize = 128 << 10;

impl Turns {
    /// Each call gets a result, whatever happens. True if a tool ends the run.
    pub async fn dispatch_all(
        &mut self,
        calls: Vec<ToolCall>,
        is_refusal: bool,
    ) -> Result<bool, End> {
        let most = self.session.agent().0.plan.limits.tool_calls.unwrap_or(u32::MAX);
        let (mut stops, mut blocked, first) = (false, 0, self.tool_calls + 1);
        self.tool_calls += calls.len() as u32;
        let mut reported = None;
        let (this, calls) = (&*self, Vec::from_iter((first..).zip(calls)));
        let reads =
            |call: &ToolCall| this.tool(call).is_ok_and(|it| it.spec.class == Class::ReadOnly);
        let groups =
            Vec::from_iter(calls.chunk_by(|a, b| reads(&a.1) && reads(&b.1)).map(<[_]>::to_vec));
        for group in groups {
            let results = stream::iter(group).map(|(number, call)| {
                let refusal =
                    (number > most).then_some("Not run: the limit on tool calls is reached.");
                let refusal =
                    refusal.or(stops.then_some("Not run: an earlier call ended the run."));
                let refusal =
                    refusal.or(is_refusal.then_some("Not run: the answer ended in a refusal."));
                this.dispatch(call, refusal)
            });
            let (mut results, mut stopped) = (results.buffered(AT_ONCE_MAX), false);
            while let Some((tool_use_id, output)) = results.next().await {
                blocked += u32::from(output.is_err());
                let Output { content, is_error, stop, report, .. } =
                    output.unwrap_or_else(Output::error);
                stopped |= stop;
                reported = report.or(reported);
                let result = Block::ToolResult { tool_use_id, content, is_error };
                this.session.append(Body::Message(Message::user([result]).into()))?;
            }
            drop(results);
            stops |= stopped;
        }
        self.outcome.blocked += blocked;
        reported.into_iter().for_each(|text| self.outcome.text = text);
        if !calls.is_empty() {
            self.context.not_aborted()?;
        }
        Ok(stops)
    }

    fn tool(&self, call: &ToolCall) -> Result<&Registered, String> {
        let found = self.tools.iter().find(|it| it.spec.name == call.name);
        found.map(|it| &**it).ok_or_else(|| {
            let names = Vec::from_iter(self.tools.iter().map(|it| &*it.spec.name)).join(", ");
            format!("There is no tool {:?}. The tools are: {names}.", abridged(&call.name, 100))
        })
    }

    /// The call's id, and its output or why it never started.
    async fn dispatch(
        &self,
        mut call: ToolCall,
        refusal: Option<&str>,
    ) -> (String, Result<Output, String>) {
        let (id, mut context) = (call.id.clone(), self.context.clone());
        context.call = Some(id.as_str().into());
        let admitted = match refusal {
            Some(refusal) => Some(Err(refusal.into())),
            None => context.cancel().run_until_cancelled(self.admit(&mut call, &context)).await,
        };
        call.id.clone_from(&id);
        let tool = match admitted.unwrap_or_else(|| Err("Not run: the run was stopped.".into())) {
            Ok(tool) => tool,
            Err(reason) => {
                context.emit(Event::ToolExecutionBlocked { call, reason: reason.clone() });
                return (id, Err(reason));
            }
        };
        context.emit(Event::ToolExecutionStarted { call: call.clone() });
        let running = AssertUnwindSafe(tool.tool.call(call.input.clone(), &context)).catch_unwind();
        // A sub-agent is stopped by the same token, and needs a moment for its receipt.
        let ended = match tool.spec.name == crate::task::NAME {
            true => Some(running.await),
            false => context.cancel().run_until_cancelled(running).await,
        };
        let mut output = match ended {
            Some(Ok(output)) => output.unwrap_or_else(|why| Output::error(why.to_string())),
            Some(Err(_)) => Output::error("The tool panicked."),
            None => Output::error(
                "The run was stopped during this call. It may have partly taken effect.",
            ),
        };
        let parts = &self.session.agent().0;
        for hook in &parts.plan.hooks {
            hook.after_tool(&call, &mut output, &context).await;
        }
        for block in &mut output.content {
            if let Block::Text { text } = block
                && text.len() > RESULT_BYTES_MAX
            {
                parts.guard.secrets.redact(text);
                *text = abridged(text, RESULT_BYTES_MAX).into_owned();
            }
        }
        let (content, is_error, changes) =
            (output.content.clone(), output.is_error, std::mem::take(&mut output.changes).into());
        context.emit(Event::ToolExecutionFinished {
            id: id.clone(),
            name: call.name,
            content,
            is_error,
            changes,
        });
        (id, Ok(output))
    }

    async fn admit(&self, call: &mut ToolCall, context: &Context) -> Result<&Registered, String> {
        for hook in &self.session.agent().0.plan.hooks {
            hook.before_tool(call, context).await?;
        }
        let registered @ Registered { tool, spec, .. } = self.tool(call)?;
        registered.check(&call.input)?;
        if spec.class != Class::ReadOnly {
            Secrets::refuse_marks(&call.input)?;
        }
        if !registered.is_internal {
            let action = tool.action(&call.input).map_err(|why| why.to_string())?;
            let preview = || tool.preview(&call.input).map_err(|why| why.to_string());
            context.gate().permit(&call.id, &action, &call.input, preview).await?;
        }
        Ok(registered)
    }
}
