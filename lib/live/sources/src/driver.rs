//! What the three protocols have in common.

use prism_agent::{Image, async_trait};
use serde_json::Value;

use crate::process::Process;
use crate::turn::Turn;
use crate::{Kind, Result, Setup, claude, codex, opencode};

/// What a program is started for. With any change, it is started again.
#[derive(Clone, Default, PartialEq)]
pub struct Wanted {
    /// The program's id for it. Absent for a new one.
    pub conversation: Option<String>,
    /// Absent for the program's default.
    pub model: Option<String>,
    pub reasoning: Option<String>,
    /// The project's, which the program would not read itself.
    pub instructions: Option<String>,
    /// It is for one answer, with no tools.
    pub is_aside: bool,
}

pub struct Prompt {
    pub text: String,
    pub images: Vec<Image>,
}

impl Prompt {
    pub fn image_urls(&self) -> impl Iterator<Item = (&str, String)> {
        let url = |it: &Image| format!("data:{};base64,{}", it.media_type, it.data);
        self.images.iter().map(move |it| (&*it.media_type, url(it)))
    }
}

/// A running program, with one conversation open.
#[async_trait]
pub trait Driver: Send {
    fn conversation(&self) -> &str;

    /// Whether a subscription pays, if the program says.
    fn is_covered(&self) -> Option<bool>;

    fn process(&mut self) -> &mut Process;

    async fn send(&mut self, prompt: &Prompt, turn: &mut Turn) -> Result<()>;

    /// Dropping the future loses nothing.
    async fn next(&mut self) -> Result<Value> {
        self.process().next().await
    }

    /// It sets `turn.end` when the turn is over.
    async fn handle(&mut self, message: Value, turn: &mut Turn) -> Result<()>;

    async fn interrupt(&mut self) -> Result<()>;

    /// Passes on the calls that have reached its logs. False while it knows of more.
    fn collect(&mut self, turn: &mut Turn) -> bool;

    /// The turn is over, in whatever way. Passes on the calls that nothing more will be heard of.
    fn settle(&mut self, turn: &mut Turn);
}

pub async fn start(kind: Kind, setup: &Setup, wanted: &Wanted) -> Result<Box<dyn Driver>> {
    Ok(match kind {
        Kind::Codex => Box::new(codex::Codex::start(setup, wanted).await?),
        Kind::Claude => Box::new(claude::Claude::start(setup, wanted).await?),
        Kind::Opencode => Box::new(opencode::Opencode::start(setup, wanted).await?),
    })
}
