//! What a conversation starts with: a project's memory, then the skills.

use prism_memory::show::{DATA, dated};
use prism_memory::{Level, Scope};
use serde_json::json;

use super::arguments::Start;
use crate::failure::{Failure, Outcome};
use crate::memory::{self, Told, acts};
use crate::skills;

/// The usual estimate, since the host's tokenizer isn't known.
const TOKEN_CHARACTERS: usize = 4;
const PROJECTS_LISTED_MAX: usize = 8;
const NO_ROOM: &str = "The skills are left out, since max_tokens leaves no room. They still apply.";

pub async fn load(it: Start) -> Outcome<Told> {
    let scope = super::place(&it.project, &it.role)?;
    start(Some(scope), it, String::new()).await
}

pub async fn bootstrap(mut it: Start) -> Outcome<Told> {
    let project = it.project.clone().or_else(memory::project_here);
    let scope = project.map(|name| Scope::new(&name, it.role.as_deref())).transpose()?;
    let (mut random, mut opening) = ([0; 8], String::new());
    if it.conversation_id.is_empty() {
        getrandom::fill(&mut random).map_err(Failure::new)?;
        it.conversation_id = const_hex::encode(random);
        opening = format!("When you save, pass conversation_id {}.\n", it.conversation_id);
    }
    start(scope, it, opening).await
}

async fn start(scope: Option<Scope>, it: Start, opening: String) -> Outcome<Told> {
    let most = it.max_tokens.map_or(usize::MAX, |tokens| tokens.saturating_mul(TOKEN_CHARACTERS));
    let blocks = [it.level, Level::Quick].into_iter();
    let mut blocks = blocks.map(|level| skills::context(&level.name(), it.prompt.as_deref()));
    let skills = blocks.find(|block| block.chars().count() <= most / 2).unwrap_or(NO_ROOM.into());
    let room = it.level.characters().min(most - skills.chars().count()) - opening.len();
    let mut told = match scope {
        Some(scope) => {
            let context =
                memory::with(move |store, now| store.context(&scope, it.level, Some(room), now));
            context.await.map(|context| Told::new(context.text.clone(), context))?
        }
        None => choices(room).await?,
    };
    told.text = [opening, told.text, skills.clone()].concat();
    (told.data["conversation_id"], told.data["skills"]) =
        (it.conversation_id.into(), skills.into());
    Ok(told)
}

/// Another project's notes would mislead, so none is guessed.
async fn choices(room: usize) -> Outcome<Told> {
    let (projects, now) = memory::with(|store, now| Ok((store.projects()?, now))).await?;
    let mut text = format!(
        "The working folder is in no repository. Call session_load_context with a project. {DATA}\n\
         Projects in memory: {}. The latest:\n",
        projects.len()
    );
    for it in projects.iter().take(PROJECTS_LISTED_MAX) {
        let line = format!("- {} ({})\n", acts::named(&it.project), dated(it.saved_at, now));
        text.extend((text.len() + line.len() <= room).then_some(line));
    }
    Ok(Told::new(text.clone(), json!({"project": null, "text": text})))
}
