//! A glob, as a model writes one.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::Result;
use crate::call::Job;

pub struct Pattern {
    glob: GlobMatcher,
    negated: bool,
    /// The folder that is searched.
    start: PathBuf,
}

impl Pattern {
    pub fn new(text: &str, job: &Job) -> Result<Self> {
        let (negated, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest));
        let path = Path::new(text);
        let path = path.strip_prefix(job.kit.workspace.root()).or(path.strip_prefix("."));
        let glob = match path {
            Ok(rest) => rest.to_string_lossy(),
            Err(_) if text.starts_with('/') || text.starts_with("../") => {
                return Err(format!("the pattern {text:?} leads out of the folder searched").into());
            }
            Err(_) if text.contains('/') => text.into(),
            Err(_) => format!("**/{text}").into(),
        };
        let glob = GlobBuilder::new(&glob).literal_separator(true).build()?.compile_matcher();
        Ok(Pattern { glob, negated, start: job.place.real.clone().into() })
    }

    /// From the root, or from the folder that is searched.
    pub fn matches(&self, path: &Path) -> bool {
        let below = || path.strip_prefix(&self.start).is_ok_and(|it| self.glob.is_match(it));
        (self.glob.is_match(path) || below()) != self.negated
    }
}
