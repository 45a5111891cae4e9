use std::path::{Path, PathBuf};

use prism_report::terminal::{Mark, Page};
use serde_json::json;

use crate::failure::{Exit, Failure, Outcome};
use crate::output::Output;

/// Where this build's source is: a checkout, or for a release its publisher's repository.
const SOURCE: &str = env!("PRISM_SOURCE");

struct Template {
    name: &'static str,
    about: &'static str,
    files: &'static [(&'static str, &'static str)],
}

macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../templates/", $folder, "/", $name, ".in")))),+]
    };
}

const SHARED: &[(&str, &str)] = files!("shared": "Cargo.toml", "README.md", ".gitignore", "src/provider.rs");
const TEMPLATES: [Template; 2] = [
    Template {
        name: "default",
        about: "An agent with one tool of its own, which streams its answer and shows each receipt.",
        files: files!("default": "src/lib.rs", "src/main.rs", "tests/offline.rs"),
    },
    Template {
        name: "deep-research",
        about: "Asks what is unclear, plans, searches a folder of sources, refines, and checks each quotation.",
        files: files!("deep-research": "src/lib.rs", "src/main.rs", "src/sources.rs", "sources/receipts.md", "tests/offline.rs"),
    },
];

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder
    #[arg(required_unless_present = "list_templates")]
    folder: Option<PathBuf>,
    /// What to start from
    #[arg(long, default_value = TEMPLATES[0].name, value_parser = TEMPLATES.map(|it| it.name))]
    template: String,
    /// Whose model the project calls; the mock needs no key
    #[arg(long, default_value = "mock", value_name = "NAME")]
    provider: String,
    /// The model [default: the provider's usual one]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// A checkout of Prism, or its git address [default: the one this build came from]
    #[arg(long, value_name = "FOLDER|URL")]
    source: Option<String>,
    /// Name the templates, and write nothing
    #[arg(long, conflicts_with = "folder")]
    list_templates: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut page = Page::default();
        let Some(folder) = &self.folder else {
            TEMPLATES.iter().for_each(|it| {
                page.heading(it.name);
                page.text(2, it.about);
            });
            let templates = TEMPLATES.map(|it| json!({"name": it.name, "about": it.about}));
            return self.output.print(&json!({ "templates": templates }), || page.into()).map(|()| Exit::Holds);
        };
        if folder.exists() && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(Failure::new(format!("{} exists, and is not an empty folder", folder.display())).hint("give another name"));
        }
        let files = self.files(folder)?;
        for (name, text) in &files {
            prism_ledger::replace(&folder.join(name), |file| std::io::Write::write_all(file, text.as_bytes()))?;
        }
        page.headline(Mark::Good, &format!("Wrote {} from the template {}", folder.display(), self.template));
        page.heading("Next");
        page.text(2, &format!("cd {}", prism_report::shell_word(&folder.to_string_lossy())));
        page.text(2, "cargo test");
        page.text(2, "cargo run -- \"What does a receipt prove?\"");
        let report = json!({"folder": folder, "files": Vec::from_iter(files.iter().map(|it| it.0))});
        self.output.print(&report, || page.into()).map(|()| Exit::Holds)
    }

    fn files(&self, folder: &Path) -> Outcome<Vec<(&'static str, String)>> {
        let template = TEMPLATES.iter().find(|it| it.name == self.template).unwrap_or(&TEMPLATES[0]);
        let (dependency, lock) = dependency(self.source.as_deref().unwrap_or(SOURCE))?;
        let is_mock = self.provider == "mock";
        let preset = prism_provider::Preset::named(&self.provider).filter(|it| !it.key_variables.is_empty());
        let variable = preset.map(|it| &*it.key_variables[0]).or(is_mock.then_some(""));
        let variable = variable.ok_or_else(|| Failure::new(format!("{} is no provider with a usual key", self.provider)).hint("try anthropic, openai or mock"))?;
        let model = self.model.as_deref().or_else(|| crate::agent::usual_model(preset.map(|it| &*it.id)));
        let model = model.ok_or_else(|| Failure::new(format!("{} has no usual model", self.provider)).hint("pass --model"))?;
        let key = if is_mock { "None".into() } else { format!("Some({variable:?})") };
        let needs = if is_mock { "It calls a mock until you name a key in `src/provider.rs`.".into() } else { format!("It needs `{variable}`.") };
        let values = [("name", package(folder)), ("dependency", dependency), ("model", format!("{model:?}")), ("key", key), ("about", template.about.into()), ("needs", needs)];
        let filled = |text: &str| values.iter().fold(text.to_owned(), |text, (name, value)| text.replace(&format!("@{name}@"), value));
        let files = SHARED.iter().chain(template.files).map(|(name, text)| (*name, filled(text)));
        Ok(files.chain(lock.map(|lock| ("Cargo.lock", lock))).collect())
    }
}

/// The folder's name, as Cargo allows it.
fn package(folder: &Path) -> String {
    let whole = std::path::absolute(folder).unwrap_or(folder.into());
    let name = whole.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = Vec::from_iter(name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()));
    let name = words.join("-");
    let is_usable = name.starts_with(|c: char| c.is_ascii_alphabetic()) && !name.starts_with("prism") && !["test", "build", "deps", "examples"].contains(&&*name);
    if is_usable { name } else { format!("my-{name}").trim_end_matches('-').into() }
}

/// The line for Cargo.toml, and the versions that a checkout was tested with.
fn dependency(source: &str) -> Outcome<(String, Option<String>)> {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    if source.contains("://") {
        return Ok((format!("{{ git = {} }}", quoted(source)), None));
    }
    let library = Path::new(source).join("lib/live/agent").canonicalize().ok().filter(|_| !source.is_empty());
    let library = library.ok_or_else(|| {
        Failure::new("Prism's source was not found, and the project needs its agent library").hint("pass --source with a checkout of Prism, or with its git address")
    })?;
    let lock = std::fs::read_to_string(Path::new(source).join("Cargo.lock")).ok();
    Ok((format!("{{ path = {} }}", quoted(&library.to_string_lossy())), lock))
}
