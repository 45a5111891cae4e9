//! Which models may judge this caller.

use std::collections::BTreeSet;

use prism_gateway::{Caller, Gateway, Server};

use crate::{ArtifactType, Judge, Problem, Reason};

/// Capable models at a middling price, as their makers and the larger hosts name them.
const USUAL: [&str; 14] = [
    "claude-sonnet-4-6",
    "gpt-5.4",
    "gemini-2.5-pro",
    "grok-4.3",
    "deepseek-chat",
    "mistral-large-2512",
    "anthropic/claude-sonnet-4.6",
    "openai/gpt-5.4",
    "google/gemini-2.5-pro",
    "deepseek/deepseek-chat",
    "global.anthropic.claude-sonnet-4-6",
    "us.amazon.nova-pro-v1:0",
    "llama-3.3-70b-versatile",
    "openai/gpt-oss-120b",
];
/// One for each lens.
const SEATS_MAX: usize = 4;

pub(crate) struct Seat {
    pub name: String,
    /// OpenAI's reasoning models refuse `max_tokens`, and many other servers know nothing else.
    pub limit_member: &'static str,
}

impl Judge {
    pub(crate) async fn seats(
        &self,
        gateway: &Gateway,
        caller: &Caller,
        own: &str,
        kind: ArtifactType,
    ) -> Result<Vec<Seat>, Problem> {
        let reader = self.settings.groundedness_model.as_ref();
        let reader = reader.filter(|_| kind == ArtifactType::Citations);
        let mut named = reader.map_or(Vec::from_iter(&self.settings.models), |it| vec![it]);
        let (mut seats, mut seated, mut reasons) = (Vec::new(), BTreeSet::new(), Vec::new());
        if named.is_empty() {
            for name in USUAL {
                let servers = gateway.servers(caller, name).await.unwrap_or_default();
                let is_served = !servers.is_empty() && servers.iter().all(|it| it.is_listed);
                let families = self.families(gateway, &servers, own).ok().filter(|_| is_served);
                if families.is_some_and(|it| seated.insert(it)) {
                    seats.push(Seat::new(name, &servers));
                }
            }
            if seats.is_empty() {
                named.extend(
                    self.settings.families.keys().chain(gateway.setup.config.models.keys()),
                );
            }
        }
        for name in named {
            let servers = gateway.servers(caller, name).await.map_err(|it| it.message);
            match servers.and_then(|it| self.families(gateway, &it, own).map(|_| it)) {
                Ok(_) if seats.iter().any(|it: &Seat| it.name == *name) => {}
                Ok(servers) => seats.push(Seat::new(name, &servers)),
                Err(why) => reasons.push(why),
            }
        }
        seats.truncate(SEATS_MAX);
        if seats.is_empty() {
            reasons.push("name one in [judge] models, or add another maker's upstream".into());
            let why = format!("no model is known to be of a family other than {own}");
            return Err(
                Reason::VerifierUnavailable.because(format!("{why}: {}", reasons.join("; ")))
            );
        }
        Ok(seats)
    }

    /// Any rung may be the one that serves, so each must qualify.
    fn families(
        &self,
        gateway: &Gateway,
        servers: &[Server],
        own: &str,
    ) -> Result<BTreeSet<String>, String> {
        let family = |Server { provider, model, .. }: &Server| match self.lineages.of(
            &gateway.setup.card,
            provider,
            model,
        ) {
            Some(family) if family == own => Err(format!("{model} is of {own} too")),
            Some(family) => Ok(family),
            None => {
                Err(format!("the lineage of {model} is unknown until [judge.families] states it"))
            }
        };
        servers.iter().map(family).collect()
    }
}

impl Seat {
    fn new(name: &str, servers: &[Server]) -> Self {
        let is_openai = servers.iter().any(|it| matches!(&*it.provider, "openai" | "azure"));
        let limit_member = if is_openai { "max_completion_tokens" } else { "max_tokens" };
        Seat { name: name.into(), limit_member }
    }
}
