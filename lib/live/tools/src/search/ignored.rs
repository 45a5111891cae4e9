//! The workspace's own ignore files. Nothing above its root is read.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::workspace::{file_in, folder_in};

/// Far more than any written by hand.
const IGNORE_BYTES_MAX: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct Ignored(Option<Arc<Level>>);

struct Level {
    depth: usize,
    rules: Gitignore,
    above: Ignored,
}

impl Ignored {
    /// With the rules in this folder. `has` says whether a name may be in it.
    pub fn entering(&self, folder: &Dir, path: &Path, has: impl Fn(&str) -> bool) -> Self {
        let exclude = has(".git").then(|| {
            let info = folder_in(&folder_in(folder, ".git".as_ref())?, "info".as_ref())?;
            file_in(&info, "exclude".as_ref())
        });
        let own = [".gitignore", ".ignore"].map(|it| has(it).then(|| file_in(folder, it.as_ref())));
        let mut builder = None;
        // The last rule that matches decides. As in git, a file or a line that is unusable is none.
        for file in [exclude].into_iter().chain(own).flatten().flatten() {
            let builder = builder.get_or_insert_with(|| GitignoreBuilder::new("."));
            let mut bytes = Vec::new();
            _ = file.take(IGNORE_BYTES_MAX).read_to_end(&mut bytes);
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
                _ = builder.add_line(None, line);
            }
        }
        let Some(Ok(rules)) = builder.map(|it| it.build()) else { return self.clone() };
        let depth = path.components().count();
        Ignored(Some(Level { depth, rules, above: self.clone() }.into()))
    }

    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        let mut levels = std::iter::successors(self.0.as_deref(), |it| it.above.0.as_deref());
        let nearest = levels.find_map(|level| {
            let mut below = path.components();
            below.by_ref().take(level.depth).for_each(drop);
            Some(level.rules.matched(below.as_path(), is_folder)).filter(|it| !it.is_none())
        });
        nearest.is_some_and(|rule| rule.is_ignore())
    }
}
