//! `glob` and `ls`.

use std::path::Path;

use prism_agent::{Class, Output};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{pattern::Pattern, walk::Walk};
use crate::Result;
use crate::call::{Call, Job};
use crate::text::{count, fitting, one_line};
use crate::workspace::{Kind, at, entries};

/// Past this, a narrower pattern serves a model better.
const PATHS_MAX: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Glob {
    /// Such as `*.rs` or `src/**/*.{ts,tsx}`. One without a `/` matches a name at any depth.
    pattern: String,
    /// The folder to search. The default is the workspace.
    path: Option<String>,
    /// Also find what .gitignore and .ignore leave out.
    #[serde(default)]
    no_ignore: bool,
}

impl Call for Glob {
    const NAME: &str = "glob";
    const CLASS: Class = Class::ReadOnly;
    const DESCRIPTION: &str = "Find files by a pattern of their path\n\
        Gives files, not folders, in order of path. Ignored files are skipped, and links are not \
        followed. Use this rather than find in bash.";

    fn path(&self) -> Option<&str> {
        self.path.as_deref().or(Some("."))
    }

    async fn run(self, job: Job) -> Result<Output> {
        job.blocking(move |job| {
            let pattern = Pattern::new(&self.pattern, job)?;
            Walk::new(job, self.no_ignore, PATHS_MAX).run(["file", "files"], &|entry, found| {
                if pattern.matches(&entry.path) {
                    found.push(one_line(&entry.path.to_string_lossy()));
                }
                Ok(())
            })
        })
        .await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ls {
    /// The folder. The default is the workspace.
    path: Option<String>,
    /// Also list names that start with a dot.
    #[serde(default)]
    all: bool,
}

impl Call for Ls {
    const NAME: &str = "ls";
    const CLASS: Class = Class::ReadOnly;
    const DESCRIPTION: &str = "List one folder\n\
        A folder's name ends in /, a link's in @, and a pipe's, socket's or device's in |. To look \
        deeper, use glob.";

    fn path(&self) -> Option<&str> {
        self.path.as_deref().or(Some("."))
    }

    async fn run(self, job: Job) -> Result<Output> {
        job.blocking(move |Job { kit, context, place, .. }| {
            let permissions = context.gate().permissions();
            let mut entries = entries(&*kit.workspace.folder(place)?).map_err(at(place))?;
            entries.retain(|(name, _)| {
                let hidden = [&place.named, &place.real].iter().any(|folder| {
                    let path = Path::new(folder).join(name);
                    permissions.hides(&path.strip_prefix(".").unwrap_or(&path).to_string_lossy())
                });
                !hidden && (self.all || !name.as_encoded_bytes().starts_with(b"."))
            });
            let (lines, shown) = fitting(entries.iter().take(PATHS_MAX).map(|(name, kind)| {
                one_line(&name.to_string_lossy())
                    + match kind {
                        Kind::File => "",
                        Kind::Folder => "/",
                        Kind::Link => "@",
                        Kind::Special => "|",
                    }
            }));
            let mut summary = count(entries.len(), "entry", "entries");
            if shown < entries.len() {
                summary = format!("the first {shown} of {summary}; use glob for the rest");
            }
            Ok(format!("{place}: {summary}{lines}"))
        })
        .await
    }
}
