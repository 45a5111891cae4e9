//! A program as a provider: when it is started, kept and stopped.

use std::ffi::OsString;
use std::process::Command;

use prism_agent::{Context, Facts, Provider, ProviderError, Reply, Request, async_trait};
use prism_gateway::SharedCard;
use prism_ledger::Home;
use prism_tools::Workspace;
use prism_tools::instructions::{FILE_BYTES_MAX, may_read};
use tokio::sync::{Mutex, OnceCell};

use crate::book::Book;
use crate::driver::{self, Driver, Prompt, Wanted};
use crate::status::Model;
use crate::turn::Turn;
use crate::{Kind, Result, SignIn, Status, Window, claude, codex, history, opencode, process};

/// The tool through which the agent takes an answer that fits a schema.
const ANSWER_TOOL: &str = "final_answer";

#[derive(Clone)]
pub struct Setup {
    pub workspace: Workspace,
    /// All that the program gets. It is looked for on the `PATH` in here.
    pub environment: Vec<(OsString, OsString)>,
    pub home: Home,
    /// Whose chain gets the receipts.
    pub org: String,
    pub card: SharedCard,
}

/// Dropping it kills the program.
pub struct Source {
    kind: Kind,
    setup: Setup,
    /// The program between two turns. A turn takes it out, so turns at once each have their own.
    kept: Mutex<Option<Running>>,
    models: OnceCell<Vec<Model>>,
}

struct Running {
    wanted: Wanted,
    driver: Box<dyn Driver>,
}

impl Source {
    /// It starts nothing.
    pub fn new(kind: Kind, setup: Setup) -> Self {
        Source { kind, setup, kept: Mutex::default(), models: OnceCell::new() }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub async fn status(&self) -> Status {
        let (kind, setup) = (self.kind, &self.setup);
        let sign_in = async {
            match kind {
                Kind::Codex => codex::sign_in(setup).await,
                Kind::Claude => claude::sign_in(setup).await,
                Kind::Opencode => opencode::sign_in(setup).await,
            }
        };
        let (said, sign_in) = tokio::join!(process::output(kind, setup, &["--version"]), sign_in);
        let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
        Status {
            path: process::find(kind, setup).ok(),
            version: said.ok().and_then(|it| Some(it.split_whitespace().find(is_version)?.into())),
            sign_in: sign_in.unwrap_or_else(SignIn::Unknown),
        }
    }

    /// Never empty: the error says why there are none.
    pub async fn limits(&self) -> Result<Vec<Window>, ProviderError> {
        let windows = match self.kind {
            Kind::Codex => codex::limits(&self.setup).await,
            Kind::Claude => claude::limits(&self.setup).await,
            Kind::Opencode => Ok(Vec::new()),
        };
        let none = || ProviderError::lasting(format!("{} reports no limits", self.kind.title()));
        Some(windows.map_err(ProviderError::lasting)?).filter(|it| !it.is_empty()).ok_or_else(none)
    }

    /// As the program names them. Empty for a model that has none, or that it doesn't list.
    pub async fn reasoning_levels(&self, model: &str) -> Result<Vec<String>, ProviderError> {
        let is_it = |it: &&Model| if model.is_empty() { it.is_default } else { it.name == model };
        Ok(self.listed().await?.iter().find(is_it).map(|it| it.levels.clone()).unwrap_or_default())
    }

    /// The program's own sign-in, to run on the terminal. [`Source::close`] makes it take effect.
    pub fn login_command(&self) -> Command {
        let program = process::find(self.kind, &self.setup).unwrap_or(self.kind.name().into());
        let mut command = Command::new(program);
        command.args((self.kind != Kind::Codex).then_some("auth")).arg("login");
        command.env_clear().envs(self.setup.environment.clone()).current_dir("/");
        command
    }

    /// Ends the program. A later call starts it again.
    pub async fn close(&self) {
        self.keep(None).await;
    }

    async fn keep(&self, running: Option<Running>) {
        let old = std::mem::replace(&mut *self.kept.lock().await, running);
        if let Some(mut old) = old {
            old.driver.process().close().await;
        }
    }

    async fn listed(&self) -> Result<&Vec<Model>, ProviderError> {
        let ask = || async {
            match self.kind {
                Kind::Codex => codex::models(&self.setup).await,
                Kind::Claude => claude::models(&self.setup).await,
                Kind::Opencode => opencode::models(&self.setup).await,
            }
        };
        self.models.get_or_try_init(ask).await.map_err(ProviderError::lasting)
    }

    /// Claude Code and opencode read a project's only along with its hooks and plugins.
    fn instructions(&self, context: &Context) -> Result<Option<String>> {
        let names: &[&str] = match self.kind {
            Kind::Codex => &["PRISM.md"],
            Kind::Claude => &["PRISM.md", "CLAUDE.md", "AGENTS.md"],
            Kind::Opencode => &["PRISM.md", "AGENTS.md", "CLAUDE.md"],
        };
        let root = self.setup.workspace.root();
        let Some(path) = names.iter().map(|name| root.join(name)).find(|it| it.exists()) else {
            return Ok(None);
        };
        let may = may_read(&path, root, root, &context.gate().permissions())?;
        let text = may.then(|| prism_ledger::read_text(&path, FILE_BYTES_MAX as u64));
        text.transpose().map_err(|why| why.to_string())
    }

    /// The program, and what it has yet to hear.
    async fn prepare(&self, request: &Request, context: &Context) -> Result<(Running, Prompt)> {
        let mut known = history::known(self.kind, request, context);
        let mut wanted = Wanted {
            conversation: known.as_ref().map(|it| it.conversation.clone()),
            model: Some(request.model.clone()).filter(|it| !it.is_empty()),
            reasoning: request.reasoning.clone(),
            instructions: self.instructions(context)?,
            is_aside: context.is_aside(),
        };
        let fits = |it: &mut Running| it.wanted == wanted && it.driver.process().is_alive();
        let kept = self.kept.lock().await.take_if(fits);
        let driver = match kept {
            Some(kept) => kept.driver,
            None => {
                // It may hold the very conversation, which only one process can.
                if !wanted.is_aside {
                    self.close().await;
                }
                match driver::start(self.kind, &self.setup, &wanted).await {
                    // The program may have cleared its logs. Prism still has the conversation.
                    Err(_) if known.take().is_some() => {
                        wanted.conversation = None;
                        driver::start(self.kind, &self.setup, &wanted).await?
                    }
                    started => started?,
                }
            }
        };
        wanted.conversation = Some(driver.conversation().into());
        Ok((Running { wanted, driver }, history::prompt(known, request, context).await))
    }

    async fn answer(&self, request: &Request, context: &Context) -> Result<Reply> {
        if request.tools.iter().any(|tool| tool.name == ANSWER_TOOL) {
            return Err(format!("{} can't be held to a schema through Prism", self.kind.title()));
        }
        let prepared = context.cancel().run_until_cancelled(self.prepare(request, context)).await;
        let (mut running, prompt) = prepared.ok_or(crate::turn::STOPPED)??;
        let book = Book::open(self.kind, &self.setup, running.driver.is_covered())?;
        history::note(self.kind, running.driver.conversation(), request, context)?;
        let turn = Turn::new(self.kind, &self.setup.workspace, book, request, context);
        let reply = turn.run(&mut *running.driver, &prompt).await;
        if reply.is_ok() && !context.is_aside() {
            self.keep(Some(running)).await;
        }
        reply
    }
}

#[async_trait]
impl Provider for Source {
    fn name(&self) -> &str {
        self.kind.name()
    }

    fn facts(&self, _model: &str) -> Facts {
        Facts { window: None, may_be_priced: true }
    }

    async fn models(&self) -> Result<Vec<String>, ProviderError> {
        Ok(self.listed().await?.iter().map(|it| it.name.clone()).collect())
    }

    /// The program retries what can be retried, and a turn tried again would repeat its commands.
    async fn call(&self, request: &Request, context: &Context) -> Result<Reply, ProviderError> {
        self.answer(request, context).await.map_err(ProviderError::lasting)
    }
}
