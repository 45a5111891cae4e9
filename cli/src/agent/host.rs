//! Puts the agent together from the settings: its route, tools, rules and store.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use prism_agent::{
    Agent, Builder, Choice, FieldPolicy, Jsonl, Label, Limits, Listed, Operator, Secrets, Session,
    Store,
};
use prism_mcp::Servers;
use prism_tools::{Mailbox, Toolbox};

use super::Options;
use super::held::Held;
use super::instructions::{Project, ROLE};
use super::kit::{permissions, toolbox, warnings, with_tools};
use super::route::Route;
use super::settings::Settings;
use super::sources::Sources;
use super::variables::Variables;
use crate::configuration::variable;
use crate::failure::{Failure, Outcome};
use crate::state;

pub struct Host {
    pub agent: Agent,
    pub settings: Settings,
    pub route: Route,
    pub sources: Sources,
    pub toolbox: Toolbox,
    pub servers: Servers,
    pub mailbox: Arc<Mailbox>,
}

pub fn store() -> Outcome<Jsonl> {
    Ok(Jsonl::new(state::home()?.file("sessions")))
}

/// Newest first, without sub-agents'.
pub fn sessions() -> Outcome<Vec<Listed>> {
    let mut listed = store()?.list()?;
    listed.retain(|it| it.within.is_none());
    listed.sort_by(|a, b| (b.updated, &b.id).cmp(&(a.updated, &a.id)));
    Ok(listed)
}

/// An agent with its route, rules, limits and store, and as yet no tools or instructions.
pub fn builder(
    options: &Options,
    settings: &Settings,
    route: &Route,
    root: &Path,
) -> Outcome<Builder> {
    let limits = Limits {
        turns: settings.max_turns.map_or(Limits::default().turns, Into::into),
        time: settings.max_seconds.map(|it| Duration::from_secs(it.get())),
        spend: settings.max_spend,
        ..Limits::default()
    };
    // A resumed session may bring its own model, so a missing one is refused only later.
    let model = route.model(settings.model.as_deref()).unwrap_or_default();
    let mut builder = Agent::builder(route.provider.clone(), model)
        .reasoning(settings.reasoning.map(|it| it.to_string()))
        .permissions(permissions(settings, root)?)
        .store(Arc::new(store()?))
        .place(root.to_string_lossy())
        .limits(limits)
        .field_policy(
            FieldPolicy::default().label("source", Label::Public).label("edit", Label::Public),
        )
        .hook(Held);

    if let Some(path) = &options.otel {
        let file = std::fs::File::options().append(true).create(true).open(path);
        builder = builder
            .telemetry(file.map_err(|why| Failure::new(format!("{}: {why}", path.display())))?);
    }
    Ok(builder)
}

impl Host {
    pub async fn start(
        options: &Options,
        operator: Option<Arc<dyn Operator>>,
        more: impl FnOnce(Builder) -> Builder,
    ) -> Outcome<Self> {
        let (settings, root, setup) =
            (options.settings()?, options.rules.workspace()?, options.config.setup()?);
        let Variables { for_commands, secrets } =
            Variables::read(&setup.config, &settings.pass_variables);
        let sources = Sources::new(&settings, &root, setup.card.clone())?;
        let route = Route::open(&settings, setup, &sources)?;
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        let mailbox = Mailbox::open(state::home()?.file("mail"), &name, &root.to_string_lossy());
        let mailbox = Arc::new(mailbox.map_err(Failure::new)?);
        let own = prism_tools::Settings {
            environment: for_commands,
            mailbox: Some(mailbox.clone()),
            ..<_>::default()
        };
        let toolbox = toolbox(&settings, &root, own)?;
        let servers = Servers::connect(&settings.mcp, &variable, &root).await;
        let secrets = Secrets::new(secrets.iter().chain(servers.secrets()));
        let mut builder = builder(options, &settings, &route, &root)?.secrets(secrets);
        builder = builder.instructions(ROLE).context(Project(root));
        builder = with_tools(builder, &settings, &toolbox, &servers);
        builder = operator.into_iter().fold(builder, Builder::operator);
        Ok(Host {
            agent: more(builder).build()?,
            settings,
            route,
            sources,
            toolbox,
            servers,
            mailbox,
        })
    }

    /// What the user should know before the first prompt.
    pub fn warnings(&self) -> Vec<String> {
        warnings(&self.settings, &self.servers)
    }

    /// The one that the flags ask for.
    pub fn session(&self, options: &Options) -> Outcome<Session> {
        let session = match &options.resume {
            Some(id) => self.resume(id)?,
            None => self.agent.session(),
        };
        let own = session.choice();
        let named = options.model.as_deref().or(Some(&*own.model).filter(|it| !it.is_empty()));
        let reasoning = options.reasoning.map(|it| it.to_string()).or(own.reasoning.clone());
        self.choose(
            &session,
            Choice { model: self.route.model(named)?, reasoning, ..own.clone() },
        )?;
        Ok(session)
    }

    pub fn choose(&self, session: &Session, choice: Choice) -> Outcome<()> {
        session.set_window(self.settings.windows.get(&choice.model).map(|it| it.get()));
        Ok(session.choose(choice)?)
    }

    /// By its id or the start of it, or with none, the workspace's latest.
    pub fn resume(&self, id: &str) -> Outcome<Session> {
        let id = match self.agent.resume(id) {
            Err(prism_agent::Error::NoSession(_)) => id.trim(),
            found => return Ok(found?),
        };
        let root = self.toolbox.workspace().root().to_str();
        let mut found = sessions()?.into_iter().filter(|it| {
            if id.is_empty() { it.place.as_deref() == root } else { it.id.starts_with(id) }
        });
        match (found.next(), found.next()) {
            (Some(one), Some(other)) if !id.is_empty() => {
                Err(Failure::new(format!("{id} could be {} or {}", one.id, other.id)))
            }
            (Some(one), _) => Ok(self.agent.resume(&one.id)?),
            (None, _) if id.is_empty() => {
                Err(Failure::new("this workspace has no session to resume"))
            }
            (None, _) => Err(Failure::new(format!("there is no session {id}"))
                .hint("`prism sessions` lists those with receipts")),
        }
    }

    pub async fn close(self) {
        self.toolbox.stop();
        self.servers.close().await;
        self.sources.close().await;
        self.route.close().await;
    }
}
