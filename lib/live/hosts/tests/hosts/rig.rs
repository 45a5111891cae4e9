use std::fs;
use std::path::PathBuf;

use prism_hosts::Part::{Agent, Hooks, Rules, Server, Subagents};
use prism_hosts::{Error, Host, Machine, Part, Plan, Prism, Record, Request, Target};
use serde_json::Value;

pub const ALL: [Part; 5] = [Server, Agent, Rules, Hooks, Subagents];
pub const CURSOR: &str = ".cursor/mcp.json";
pub const CODEX: &str = ".codex/config.toml";
pub const SETTINGS: &str = ".claude/settings.json";

pub struct Rig {
    home: tempfile::TempDir,
    pub prism: Prism,
}

pub fn adding(parts: &[Part]) -> Request {
    Request { parts: parts.into(), ..Request::default() }
}

impl Rig {
    pub fn with(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let prism = Prism { program: "/opt/prism".into(), home: None, model: None };
        let rig = Rig { home: tempfile::tempdir().unwrap(), prism };
        rig.write(name, bytes);
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        self.read(name).parse().unwrap()
    }

    pub fn edit(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = self.json(name);
        edit(&mut value);
        self.write(name, format!("{value:#}"));
    }

    pub fn record(&self) -> Record {
        Record::load(self.path("record.json")).unwrap()
    }

    pub fn targets(&self, host: &str, request: &Request) -> Vec<Target> {
        let (user, project) = (self.path(""), self.path("project"));
        let machine = Machine { user, project, is_macos: false, variable: &|_| None };
        Host::named(host).unwrap().targets(&machine, request)
    }

    /// Gives the diffs.
    pub fn request(&self, host: &str, request: &Request) -> Result<String, Error> {
        let (mut record, mut diffs) = (self.record(), Vec::new());
        for target in self.targets(host, request) {
            let plan = Plan::connect(&target, &self.prism, &record)?;
            diffs.extend(plan.diff()?);
            plan.write(&mut record)?;
        }
        Ok(diffs.join("\n"))
    }

    pub fn connect(&self, host: &str, parts: &[Part]) -> String {
        self.request(host, &adding(parts)).unwrap()
    }

    pub fn refusal(&self, host: &str, parts: &[Part]) -> String {
        self.request(host, &adding(parts)).unwrap_err().to_string()
    }

    /// Gives the diffs and the notes.
    pub fn undo(&self, host: &str, parts: &[Part]) -> String {
        let (mut record, mut said) = (self.record(), Vec::new());
        for path in record.paths(Host::named(host).unwrap(), parts) {
            let plan = Plan::undo(&path, parts, &record).unwrap();
            said.extend([plan.diff().unwrap(), plan.notes.clone()].concat());
            plan.write(&mut record).unwrap();
        }
        said.join("\n")
    }
}
