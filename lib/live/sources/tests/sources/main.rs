//! Shell scripts stand in for the programs, for what the real ones can't be made to do offline.

mod accounts;
mod faults;

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use prism_agent::{Agent, Outcome};
use prism_sources::{Kind, Setup, Source};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Rig {
    folder: TempDir,
    source: Arc<Source>,
}

impl Rig {
    fn new(kind: Kind, script: &str) -> Self {
        let folder = tempfile::tempdir().expect("a scratch folder");
        let (root, program) = (folder.path(), folder.path().join(kind.name()));
        std::fs::write(&program, format!("#!/bin/sh\n{script}\n")).expect("a script");
        std::fs::set_permissions(program, PermissionsExt::from_mode(0o700)).expect("its mode");
        let setup = Setup {
            workspace: prism_tools::Workspace::open(root).expect("a workspace"),
            environment: vec![("PATH".into(), format!("{}:/usr/bin:/bin", root.display()).into())],
            home: prism_ledger::Home::at(root.join("prism")),
            org: "local".into(),
            card: Arc::new(prism_card::Card::built_in()),
        };
        Rig { folder, source: Arc::new(Source::new(kind, setup)) }
    }

    fn agent(&self) -> Agent {
        Agent::builder(self.source.clone(), "").build().expect("an agent")
    }

    async fn run(&self) -> Outcome {
        self.agent().session().run("Hello").await.expect("a run")
    }
}

/// Shell that waits for a line, and then prints these.
fn answers(lines: &[Value]) -> String {
    format!("read -r line\n{}", String::from_iter(lines.iter().map(|it| format!("echo '{it}'\n"))))
}

fn claude_answers(request: &str, response: Value) -> String {
    answers(&[json!({"response": {"request_id": request, "response": response}})])
}
