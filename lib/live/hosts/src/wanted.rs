//! What Prism puts in a host's file, and how it knows an entry for its own.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::change::{Change, Step, at, below, dotted, keys};
use crate::format::BLOCK;
use crate::record::Changed;
use crate::table::Member;
use crate::{Error, Host, Part, Record, Result, Target};

const INSTRUCTIONS: &str = include_str!("instructions.md");
/// Each hook's event, matcher and arguments.
const HOOKS: [(&str, &str, &str); 2] = [
    ("UserPromptSubmit", "*", " skills route --hook"),
    ("SessionStart", "compact", " floor-digest --hook"),
];
/// A hook that hangs holds up the user's prompt.
const HOOK_SECONDS_MAX: u32 = 15;

/// The Prism that a host should start.
pub struct Prism {
    /// An absolute path, since a desktop application has no shell's `PATH`.
    pub program: String,
    /// `PRISM_HOME`, if a host's child would not find it alone.
    pub home: Option<String>,
    /// For the ACP agent.
    pub model: Option<String>,
}

/// What a host runs. Its variables may be secrets.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub command: String,
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
}

impl Prism {
    pub fn launch(&self, part: Part) -> Launch {
        let (word, model) = if part == Part::Agent { ("acp", &self.model) } else { ("mcp", &None) };
        let env = [("PRISM_HOME", &self.home), ("PRISM_ACP_MODEL", model)];
        let env = env.into_iter().filter_map(|(name, value)| Some((name.into(), value.clone()?)));
        Launch { command: self.program.clone(), args: vec![word.into()], env: env.collect() }
    }
}

impl Target {
    /// What the host starts from this file, and whether it is there already.
    pub fn launches(&self, prism: &Prism, record: &Record) -> Result<Vec<(Part, Launch, bool)>> {
        let document = &self.format.read(&self.read()?.text.unwrap_or_default())?;
        let wanted = Wanted { document, host: self.host, prism, earlier: record.of(&self.path) };
        let mut launches = Vec::new();
        for &(part, adds) in &self.parts {
            let (Some(path), fresh) = (wanted.entry_path(part), prism.launch(part)) else {
                continue;
            };
            let entry = at(document, &path).filter(|it| wanted.is_prisms(it, part));
            let found = entry.map(Launch::deserialize).transpose().map_err(|_| {
                Error(format!("{} has an argument or a variable that is not text", dotted(&path)))
            })?;
            // Anyone can write a project's file, so nothing else in it is run.
            match found.filter(|it| self.project.is_none() || *it == fresh) {
                Some(found) => launches.push((part, found, true)),
                None => launches.extend(adds.then_some((part, fresh, false))),
            }
        }
        Ok(launches)
    }
}

pub(crate) struct Wanted<'a> {
    pub document: &'a Value,
    pub host: &'a Host,
    pub prism: &'a Prism,
    pub earlier: Option<&'a Changed>,
}

type Values = Vec<(Vec<Step>, Value)>;

impl Wanted<'_> {
    pub fn changes(&self, part: Part, adds: bool) -> Result<Vec<Change>> {
        let values = match part {
            Part::Server | Part::Agent => self.entries(part, adds)?,
            Part::Rules if adds || self.document.get(BLOCK).is_some() => {
                vec![(keys([BLOCK]), INSTRUCTIONS.trim_end().into())]
            }
            Part::Hooks => HOOKS.iter().filter_map(|hook| self.hook(*hook, adds)).collect(),
            Part::Subagents if adds => {
                let settings = members(self.host.subagents.map_or(&[], |it| it.1));
                settings.map(|(name, value)| (keys(name.split('.')), value)).collect()
            }
            Part::Rules | Part::Subagents => Vec::new(),
        };
        let change = |(path, value)| Change::to(self.document, part, path, value);
        Ok(values.into_iter().filter_map(change).collect())
    }

    fn entry_path(&self, part: Part) -> Option<Vec<Step>> {
        match part {
            Part::Server => Some(keys([self.host.servers, "prism"])),
            Part::Agent => Some(keys([self.host.agents?, "Prism"])),
            _ => None,
        }
    }

    /// An entry that is there keeps its other arguments, variables and members.
    fn entries(&self, part: Part, adds: bool) -> Result<Values> {
        let (path, launch) = (self.entry_path(part).unwrap_or_default(), self.prism.launch(part));
        let mut values = Values::new();
        match at(self.document, &path) {
            Some(entry) if adds && !self.is_prisms(entry, part) => {
                let name = dotted(&path);
                return Err(Error(format!("{name} is there, and is not Prism's; rename it first")));
            }
            None if adds => {
                let more =
                    if part == Part::Agent { &[("type", r#""custom""#)] } else { self.host.entry };
                values.push((path.clone(), with(json!(launch), more)));
            }
            _ => {}
        }
        let mut paths = vec![path.clone()];
        if let Some(name) = self.host.folders {
            let folders = self.document[name].as_object().into_iter().flat_map(|it| it.keys());
            paths.extend(
                folders.map(|folder| [keys([name, folder.as_str()]), path.clone()].concat()),
            );
        }
        for (index, path) in paths.iter().enumerate() {
            if at(self.document, path).is_some_and(|it| self.is_prisms(it, part)) {
                values.push((below(path, &["command"]), json!(launch.command)));
                // A folder's entry may be there to give that folder a home of its own.
                let env = launch.env.iter().filter(|_| index == 0);
                values.extend(env.map(|(name, value)| (below(path, &["env", name]), json!(value))));
            }
        }
        Ok(values)
    }

    fn is_prisms(&self, entry: &Value, part: Part) -> bool {
        entry["command"].as_str().is_some_and(|it| self.is_prism(it))
            && entry["args"][0] == self.prism.launch(part).args[0]
    }

    fn is_prism(&self, program: &str) -> bool {
        let mut written = self.earlier.iter().flat_map(|it| &it.changes).flat_map(|it| &it.after);
        Path::new(program).file_name().is_some_and(|name| name == "prism")
            || program == self.prism.program
            || written.any(|it| *it == program || it["command"] == program)
    }

    fn hook(&self, hook: (&str, &str, &str), adds: bool) -> Option<(Vec<Step>, Value)> {
        let (event, matcher, ending) = hook;
        let step = vec![Step::Hook { ending: ending.into() }];
        let group = [keys(["hooks", event]), step.clone()].concat();
        let line = [below(&group, &["hooks"]), step, keys(["command"])].concat();
        let command = |home: Option<&str>| {
            let home = self.prism.home.as_deref().or(home).map(|it| format!("PRISM_HOME={it}"));
            let words = home.iter().flat_map(|home| ["env", home]).chain([&*self.prism.program]);
            Some(shlex::try_join(words).ok()? + ending)
        };
        let Some(found) = at(self.document, &line) else {
            let hook =
                json!({"type": "command", "command": command(None)?, "timeout": HOOK_SECONDS_MAX});
            let hook = with(hook, self.host.hooks?.1);
            return adds.then(|| (group, json!({"matcher": matcher, "hooks": [hook]})));
        };
        // A line of any other shape is the user's own work.
        let words = shlex::split(found.as_str()?.strip_suffix(ending)?)?;
        let home = match &words[..] {
            [_] => None,
            [env, home, _] if env == "env" => Some(home.strip_prefix("PRISM_HOME=")?),
            _ => return None,
        };
        Some((line, command(home)?.into()))
    }
}

fn members(members: &'static [Member]) -> impl Iterator<Item = (&'static str, Value)> {
    members.iter().map(|(name, value)| (*name, value.parse().expect("the table's values are JSON")))
}

fn with(mut object: Value, more: &'static [Member]) -> Value {
    members(more).for_each(|(name, value)| object[name] = value);
    object
}
