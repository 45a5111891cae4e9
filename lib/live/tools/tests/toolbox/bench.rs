use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use prism_agent::{Context, Gate, Mode, Output, Permissions, Tool, text_of};
use prism_tools::{Settings, Toolbox, Workspace};
use serde_json::Value;

/// A workspace, beside a folder named `outside` that holds `secret.txt`.
pub struct Bench {
    pub toolbox: Toolbox,
    pub context: Context,
    pub root: PathBuf,
    pub outside: PathBuf,
    _folder: tempfile::TempDir,
}

pub fn settings() -> Settings {
    Settings {
        environment: vec![("PATH".into(), "/usr/bin:/bin".into())],
        resolver: Some(Arc::new(|_| Ok(vec![[127, 0, 0, 1].into()]))),
        ..Settings::default()
    }
}

fn denying(rules: &[&str]) -> Context {
    let deny = rules.iter().map(|rule| rule.parse().unwrap()).collect();
    Context::detached(Gate::new(Permissions { mode: Mode::FullAuto, deny, ..<_>::default() }, None))
}

impl Bench {
    pub fn new() -> Self {
        Bench::with(settings())
    }

    pub fn with(settings: Settings) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [root, outside] = ["root", "outside"].map(|name| {
            fs::create_dir(folder.path().join(name)).unwrap();
            folder.path().join(name).canonicalize().unwrap()
        });
        fs::write(outside.join("secret.txt"), "classified\n").unwrap();
        let toolbox = Toolbox::new(Workspace::open(&root).unwrap(), settings);
        Bench { toolbox, context: denying(&[]), root, outside, _folder: folder }
    }

    pub fn deny(&mut self, rules: &[&str]) {
        self.context = denying(rules);
    }

    pub fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn get(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.root.join(path)).unwrap();
    }

    pub fn tool(&self, name: &str) -> Arc<dyn Tool> {
        self.toolbox.tools().into_iter().find(|tool| tool.spec().name == name).unwrap()
    }

    pub async fn call(&self, name: &str, arguments: Value) -> Output {
        let output = self.tool(name).call(arguments, &self.context).await;
        output.unwrap_or_else(|error| Output::error(error.to_string()))
    }

    pub async fn ok(&self, name: &str, arguments: Value) -> String {
        let output = self.call(name, arguments).await;
        assert!(!output.is_error, "{name} failed: {}", text_of(&output.content));
        text_of(&output.content)
    }

    pub async fn fails(&self, name: &str, arguments: Value, why: &str) -> String {
        let output = self.call(name, arguments.clone()).await;
        let text = text_of(&output.content);
        assert!(output.is_error && text.contains(why), "{name} {arguments} gave: {text}");
        text
    }
}

pub async fn until(mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..2000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never came to hold");
}

/// Waits for a command to write a process's id to this file.
pub async fn pid(file: PathBuf) -> String {
    until(async || fs::read_to_string(&file).is_ok_and(|it| it.ends_with('\n'))).await;
    fs::read_to_string(file).unwrap().trim().into()
}

pub fn runs(pid: &str) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap();
    !matches!(state.stdout.trim_ascii().first(), None | Some(b'Z'))
}

pub async fn ends(pid: &str) {
    until(async || !runs(pid)).await;
}
