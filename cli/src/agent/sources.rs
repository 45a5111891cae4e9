//! The other agents that are installed here, as places for a prompt to go.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::join_all;
use prism_gateway::SharedCard;
use prism_router::LOCAL_ORG;
use prism_sources::{Kind, Setup, Source};
use prism_tools::Workspace;

use super::settings::Settings;
use crate::failure::{Failure, Outcome};
use crate::state;

/// The other variables are passed on, since each program finds its own key among them.
const WITHHELD: [&str; 2] = ["PRISM_API_KEY", "PRISM_UPSTREAM_KEY"];

pub struct Sources([Arc<Source>; 3]);

impl Sources {
    /// Nothing is looked for or started yet.
    pub fn new(settings: &Settings, root: &Path, card: SharedCard) -> Outcome<Self> {
        let passed = std::env::vars_os().filter(|(name, _)| !WITHHELD.iter().any(|it| name == it));
        let setup = Setup {
            workspace: Workspace::open(root).map_err(Failure::new)?,
            environment: passed.collect(),
            home: state::home()?,
            org: settings.org.as_deref().unwrap_or(LOCAL_ORG).into(),
            card,
        };
        Ok(Sources(Kind::ALL.map(|kind| Arc::new(Source::new(kind, setup.clone())))))
    }

    pub fn get(&self, kind: Kind) -> Arc<Source> {
        self.0[kind as usize].clone()
    }

    pub async fn close(&self) {
        join_all(self.0.iter().map(|source| source.close())).await;
    }
}
