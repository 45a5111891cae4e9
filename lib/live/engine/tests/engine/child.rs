//! Drives the `engine` example, which `cargo test` builds unless it is given `--test`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use prism_engine::wire::{Device, Format, Load, Loaded, Said};
use serde::Serialize;

pub struct Engine {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

pub fn load(path: PathBuf) -> Load {
    let (format, device) = (Format::Gguf, Device::Cpu);
    Load { path, format, device, context_tokens: 1024, slots: 4, threads: Some(1) }
}

impl Engine {
    pub fn start(load: &Load) -> Result<(Self, Loaded), String> {
        let tests = std::env::current_exe().unwrap();
        let mut command = Command::new(tests.ancestors().nth(2).unwrap().join("examples/engine"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut engine = Self { child, lines };
        engine.send(load);
        match engine.hear() {
            Said::Loaded(loaded) => Ok((engine, loaded)),
            Said::Unloadable(why) => Err(why),
            other => panic!("{other:?}"),
        }
    }

    pub fn send(&mut self, line: &impl Serialize) {
        let line = serde_json::to_string(line).unwrap();
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub fn hear(&mut self) -> Said {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }
}

impl Drop for Engine {
    /// Waiting closes its stdin, and it must then exit, busy or not.
    fn drop(&mut self) {
        assert!(self.child.wait().unwrap().success() || std::thread::panicking());
    }
}
