//! An archive for people to read.

use std::collections::{BTreeMap, HashMap};

use crate::show::dated;
use crate::{Archive, Kind};

impl Archive {
    /// Stored text is in code blocks, so it can make no heading, link or image.
    pub fn markdown(&self) -> String {
        let (now, mut projects) = (self.exported_at, BTreeMap::<&str, String>::new());
        for it in self.handoffs.iter().rev() {
            let (page, state) = (projects.entry(&it.scope.project).or_default(), &it.state);
            *page +=
                &format!("### Handoff, version {} ({})\n\n", it.version, dated(it.saved_at, now));
            part(page, "Role", [&it.scope.role]);
            part(page, "Summary", [&state.last_summary]);
            part(page, "Key context", [&state.key_context]);
            part(page, "Branch", [&state.active_branch]);
            part(page, "Open todos", &state.open_todos);
        }
        let (mut successors, mut links) = (HashMap::new(), HashMap::<_, String>::new());
        for it in &self.links {
            *links.entry(&it.source).or_default() +=
                &format!("- {} {}\n", it.kind.name(), it.target);
            successors.extend((it.kind == Kind::Supersedes).then_some((&it.target, &it.source)));
        }
        for it in self.entries.iter().rev() {
            let page = projects.entry(&it.scope.project).or_default();
            *page += &format!("### {} ({})\n\n", it.id, dated(it.saved_at, now));
            let chain = std::iter::successors(successors.get(&it.id), |id| successors.get(*id));
            if let Some(latest) = chain.take(successors.len()).last() {
                *page += &format!("**Superseded.** The latest is {latest}.\n\n");
            } else if it.outdated {
                *page += "**Superseded** by an entry that was since forgotten.\n\n";
            }
            *page += if it.hidden { "**Hidden.**\n\n" } else { "" };
            part(page, "Role", [&it.scope.role]);
            part(page, "Summary", [&it.note.summary]);
            part(page, "Decisions", &it.note.decisions);
            part(page, "Todos", &it.note.todos);
            part(page, "Files changed", &it.note.files_changed);
            page.extend(links.get(&it.id).map(|lines| format!("Links:\n\n{lines}\n")));
        }
        let mut all = format!("# Memory on {}\n\n", now.date());
        for (project, page) in projects {
            let escape = |c: char| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]);
            all += &format!("## {}\n\n{page}", String::from_iter(project.chars().flat_map(escape)));
        }
        all
    }
}

fn part<'a>(page: &mut String, label: &str, texts: impl IntoIterator<Item = &'a String>) {
    let lines = texts.into_iter().flat_map(|it| it.lines()).flat_map(|it| it.split('\r'));
    let shown = |line: &str| line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}");
    let block = String::from_iter(lines.map(|line| format!("    {}\n", shown(line))));
    if !block.is_empty() {
        *page += &format!("{label}:\n\n{block}\n");
    }
}
