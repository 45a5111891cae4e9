//! The loop: ask the model, run the tools that it calls, and ask again.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::Session;
use super::run::Job;
use crate::answer::{self, FinalAnswer};
use crate::registry::Registered;
use crate::{
    Block, Body, Boundary, Context, Error, Event, Message, Outcome, PromptParts, ProviderError,
    Reply, Request, Trouble, limits, lock, new_id, text_of,
};

/// A provider that has been told to stop has this long to hand over its receipt.
const STOP_WITHIN: Duration = Duration::from_secs(3);
/// The last part of the conversation that a compaction leaves as it is.
const KEEP_TOKENS_MAX: u64 = 20_000;
/// The share of the window that is left for the answer, and for the error of an estimate.
const RESERVE_PERCENT: u64 = 20;

pub(super) enum End {
    Aborted,
    Limited(String),
    Failed(String),
}

impl From<Error> for End {
    fn from(error: Error) -> Self {
        End::Failed(error.to_string())
    }
}

pub(super) struct Turns {
    pub session: Session,
    pub context: Context,
    pub tools: Vec<Arc<Registered>>,
    pub outcome: Outcome,
    pub tool_calls: u32,
    answer: Option<Arc<FinalAnswer>>,
    misses: u32,
    system: String,
}

impl Turns {
    pub fn new(
        session: Session,
        context: Context,
        answer: Option<(Arc<FinalAnswer>, Registered)>,
    ) -> Self {
        let (answer, registered) = answer.unzip();
        let own = session.agent().0.tools.iter();
        let own = own.filter(|it| session.0.role.as_ref().is_none_or(|role| role.has(&it.spec)));
        let tools = own.cloned().chain(registered.map(Arc::new)).collect();
        let (outcome, tool_calls, misses, system) = Default::default();
        Turns { session, context, tools, outcome, tool_calls, answer, misses, system }
    }

    pub async fn work(&mut self, job: Job) -> Result<(), End> {
        let mut said = match job {
            Job::Prompt(input) => vec![input.message],
            Job::Retry => Vec::new(),
            Job::Compact => {
                self.session.state().busy.iter_mut().for_each(|it| it.is_ending = true);
                self.session.compact_in(&self.context, 0).await?;
                return self.context.not_aborted();
            }
        };
        loop {
            for prompt in said {
                self.hear(prompt).await?;
            }
            if self.outcome.turns == 0 {
                self.system = self.until_aborted(self.system_prompt()).await?;
            }
            let has_finished = self.turn().await?;
            said = self.session.dequeue(has_finished);
            if has_finished && said.is_empty() {
                return Ok(());
            }
        }
    }

    async fn until_aborted<T>(
        &self,
        work: impl Future<Output = Result<T, String>>,
    ) -> Result<T, End> {
        self.context
            .cancel()
            .run_until_cancelled(work)
            .await
            .ok_or(End::Aborted)?
            .map_err(End::Failed)
    }

    async fn hear(&self, prompt: Message) -> Result<(), End> {
        let plan = &self.session.agent().0.plan;
        let mut prompt = plan.prompt.input(prompt);
        for hook in &plan.hooks {
            self.until_aborted(hook.before_prompt(&mut prompt, &self.context)).await?;
        }
        Ok(self.session.append(Body::Message(prompt.into())).map(drop)?)
    }

    async fn system_prompt(&self) -> Result<String, String> {
        let (parts, mut context) = (&self.session.agent().0, Vec::new());
        for source in &parts.plan.sources {
            let mut blocks = source.context(&self.context).await?;
            parts.guard.blocks(&mut blocks, Boundary::Provider);
            context.push(text_of(&blocks));
        }
        let own = self.session.0.role.iter().map(|role| role.instructions.clone());
        let instructions = &Vec::from_iter(parts.plan.instructions.iter().cloned().chain(own));
        let (tools, skills) = (&self.specs(), &parts.plan.skills);
        let mut system = parts.plan.prompt.system(&PromptParts {
            instructions,
            context: &context,
            skills,
            tools,
        });
        parts.guard.secrets.redact(&mut system);
        Ok(system)
    }

    fn specs(&self) -> Vec<Arc<crate::Spec>> {
        self.tools.iter().map(|it| it.spec.clone()).collect()
    }

    /// True if the model has finished.
    async fn turn(&mut self) -> Result<bool, End> {
        self.within_limits()?;
        self.outcome.turns += 1;
        let turn = self.outcome.turns;
        self.context.emit(Event::TurnStarted { turn });
        let Reply { mut content, stop_reason, tokens } = self.ask().await?;
        let mut ids = BTreeSet::new();
        for block in &mut content {
            if let Block::ToolUse(call) = block
                && (call.id.is_empty() || !ids.insert(call.id.clone()))
            {
                call.id = new_id("call");
            }
        }
        let message = Arc::new(Message::assistant(content));
        self.session.append(Body::Message(message.clone()))?;
        tokens.into_iter().for_each(|tokens| self.session.state().view.report(tokens));
        self.outcome.text = message.text();
        self.context.emit(Event::MessageFinished {
            message: message.clone(),
            stop_reason: stop_reason.clone(),
        });
        let (calls, blocked) =
            (Vec::from_iter(message.tool_calls().cloned()), self.outcome.blocked);
        let (has_no_calls, answers) =
            (calls.is_empty(), calls.iter().any(|it| it.name == answer::NAME));
        let has_finished = self.dispatch_all(calls).await? || has_no_calls;
        self.context.emit(Event::TurnFinished { turn });
        match &*stop_reason {
            "max_tokens" | "model_context_window_exceeded" if has_no_calls => {
                return Err(End::Limited(
                    "the answer was cut off at the model's limit on output".into(),
                ));
            }
            "refusal" => return Err(End::Failed("the model refused to answer".into())),
            _ => {}
        }
        let Some(answer) = &self.answer else { return Ok(has_finished) };
        self.outcome.value = lock(&answer.given).clone();
        if self.outcome.value.is_none()
            && (has_finished || (answers && self.outcome.blocked > blocked))
        {
            self.misses += 1;
            if self.misses == answer::MISSES_MAX {
                return Err(End::Failed("the model gave no answer that fits the schema".into()));
            }
            self.session.append(Body::Message(Arc::new(answer::REMINDER.into())))?;
        }
        Ok(self.outcome.value.is_some())
    }

    fn within_limits(&self) -> Result<(), End> {
        self.context.not_aborted()?;
        let limits = self.session.agent().0.plan.limits;
        let tokens =
            self.context.root().run.as_ref().map_or(0, |run| limits::tokens(&lock(&run.totals)));
        let counts = [
            ("turns", u64::from(self.outcome.turns), Some(limits.turns.into())),
            (
                "tool calls",
                self.tool_calls.into(),
                limits.tool_calls.map(|most| u64::from(most) + 1),
            ),
            ("tokens", tokens, limits.tokens),
        ];
        match counts
            .into_iter()
            .find_map(|(what, count, most)| Some((what, most.filter(|most| count >= *most)?)))
        {
            Some(("tool calls", most)) => {
                Err(End::Limited(format!("the limit of {} tool calls is reached", most - 1)))
            }
            Some((what, most)) => {
                Err(End::Limited(format!("the limit of {most} {what} is reached")))
            }
            None => Ok(()),
        }
    }

    /// One answer, after any compaction and retries that it takes.
    async fn ask(&mut self) -> Result<Reply, End> {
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

    fn within_spend(&self, model: &str) -> Result<(), String> {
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
