//! One answer from the provider: the request, its retries, and the limits on its size and cost.

use std::sync::Arc;
use std::time::Duration;

use super::turn::{End, Turns};
use crate::{
    Block, Body, Boundary, Context, Event, Message, ProviderError, Reply, Request, Trouble, answer,
    lock, text_of,
};

/// A provider that has been told to stop has this long to hand over its receipt.
const STOP_WITHIN: Duration = Duration::from_secs(3);
/// The last part of the conversation that a compaction leaves as it is.
const KEEP_TOKENS_MAX: u64 = 20_000;
/// The share of the window that is left for the answer, and for the error of an estimate.
const RESERVE_PERCENT: u64 = 20;

impl Turns {
    /// One answer, after any compaction and retries that it takes.
    pub async fn ask(&mut self) -> Result<Reply, End> {
        let (session, context) = (&self.session, &self.context);
        let mut keep = session.window().map_or(0, |window| KEEP_TOKENS_MAX.min(window / 4));
        if session
            .window()
            .is_some_and(|window| session.tokens().0 > window / 100 * (100 - RESERVE_PERCENT))
        {
            session.compact_in(context, keep).await?;
        }
        let (mut attempt, mut failures) = (0, 0);
        loop {
            attempt += 1;
            let request = self.request().await?;
            context.within_spend(&request.model).map_err(End::Limited)?;
            context.emit(Event::ProviderTurnStarted { model: request.model.clone(), attempt });
            let called = context.call_provider(&request).await;
            let partial = context.run.as_ref().map(|run| std::mem::take(&mut *lock(&run.partial)));
            let error = match called {
                Ok(mut reply) => {
                    for hook in &session.agent().0.plan.hooks {
                        hook.after_call(&mut reply, context).await.map_err(End::Failed)?;
                    }
                    return Ok(reply);
                }
                Err(_) if context.cancel().is_cancelled() => {
                    // The user has read it, and may refer to it.
                    if let Some(text) = partial.filter(|it| !it.trim().is_empty()) {
                        session.append(Body::Message(
                            Message::assistant([Block::text(&text)]).into(),
                        ))?;
                        self.outcome.text = text;
                    }
                    return Err(End::Aborted);
                }
                Err(error) => error,
            };
            failures += 1;
            let wait = match error.trouble {
                Trouble::Passing(asked) => session.agent().0.plan.retry.wait(failures, asked),
                Trouble::TooLong if failures < 3 => {
                    let is_shorter = session.compact_in(context, std::mem::take(&mut keep)).await?
                        || session.compact_in(context, 0).await?;
                    is_shorter.then_some(Duration::ZERO)
                }
                _ => None,
            };
            context.not_aborted()?;
            let Some(wait) = wait else { return Err(End::Failed(error.message)) };
            context.emit(Event::RetryScheduled {
                attempt,
                wait_ms: wait.as_millis() as u64,
                cause: error.message,
            });
            context
                .cancel()
                .run_until_cancelled(tokio::time::sleep(wait))
                .await
                .ok_or(End::Aborted)?;
        }
    }

    async fn request(&self) -> Result<Request, End> {
        let (session, parts) = (&self.session, &self.session.agent().0);
        self.context.not_aborted()?;
        let (choice, messages) = {
            let mut state = session.state();
            let choice = state.choice.clone();
            if state.recorded.as_ref() != Some(&choice) {
                let leaf = session.append_in(&mut state, Body::Choice(choice.clone()))?;
                if state.recorded.replace(choice.clone()).is_some() {
                    session.move_to(&mut state, Some(leaf), false);
                }
            }
            let leaf = state.leaf.unwrap_or(0);
            state.view.settle(leaf);
            (choice, state.view.messages.clone())
        };
        // Providers refuse to force a tool on a model that thinks.
        let required_tool =
            (self.misses > 0 && choice.reasoning.is_none()).then(|| answer::NAME.into());
        let (model, reasoning, system) = (choice.model, choice.reasoning, self.system.clone());
        let mut request =
            Request { model, reasoning, system, messages, tools: self.specs(), required_tool };
        if parts.plan.hooks.is_empty() {
            return Ok(request);
        }
        let passed = request.messages.clone();
        for hook in &parts.plan.hooks {
            self.until_aborted(hook.before_call(&mut request, &self.context)).await?;
        }
        if request.system != self.system {
            parts.guard.secrets.redact(&mut request.system);
        }
        for (at, message) in request.messages.iter_mut().enumerate() {
            if !passed.get(at).is_some_and(|it| Arc::ptr_eq(it, message)) {
                *message = parts.guard.message(message, Boundary::Provider);
            }
        }
        Ok(request)
    }
}

impl Context {
    pub(super) fn not_aborted(&self) -> Result<(), End> {
        if self.cancel().is_cancelled() { Err(End::Aborted) } else { Ok(()) }
    }

    /// The error says why no more may be spent.
    pub fn within_spend(&self, model: &str) -> Result<(), String> {
        let Some((session, payer)) = self.session().zip(self.root().session()) else {
            return Ok(());
        };
        let Some(limit) = session.agent().0.plan.limits.spend else { return Ok(()) };
        if session
            .agent()
            .provider(&session.choice().provider)
            .is_ok_and(|it| !it.facts(model).may_be_priced)
        {
            return Err(format!("{model} has no price, so the spend limit can't be kept"));
        }
        payer.tree().spend().stops_at(limit).map_or(Ok(()), Err)
    }

    async fn call_provider(&self, request: &Request) -> Result<Reply, ProviderError> {
        let session =
            self.session().ok_or_else(|| ProviderError::lasting("there is no session"))?;
        let provider =
            session.agent().provider(&session.choice().provider).map_err(ProviderError::lasting)?;
        tokio::select! {
            biased;
            reply = provider.call(request, self) => reply,
            () = async { (self.cancel().cancelled().await, tokio::time::sleep(STOP_WITHIN).await).1 } => {
                Err(ProviderError::lasting("aborted"))
            }
        }
    }

    /// Asks the session's model one thing, outside the conversation. It gets a receipt like any call.
    pub async fn complete(&self, system: &str, prompt: &str) -> Result<String, ProviderError> {
        let session =
            self.session().ok_or_else(|| ProviderError::lasting("there is no session"))?;
        let (guard, mut system) = (&session.agent().0.guard, system.to_owned());
        guard.secrets.redact(&mut system);
        let messages = vec![guard.message(&Arc::new(prompt.into()), Boundary::Provider)];
        let request =
            Request { model: session.choice().model, system, messages, ..Request::default() };
        self.within_spend(&request.model).map_err(ProviderError::lasting)?;
        let mut aside = self.clone();
        aside.is_aside = true;
        Ok(text_of(&aside.call_provider(&request).await?.content))
    }
}
