//! Runs a page's commands, in order, in one shell with a home of its own.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::document::Document;

/// For all of one page's commands, on a busy machine.
const PAGE_SECONDS_MAX: u32 = 120;

pub struct Shell<'a> {
    pub prism: PathBuf,
    pub root: &'a Path,
    pub today: &'a str,
}

impl Shell<'_> {
    /// Fills in each step's output and exit status.
    pub fn run(&self, document: &mut Document) -> Result<()> {
        if document.blocks.iter().all(|block| block.steps.is_empty()) {
            return Ok(());
        }
        // Not under TMPDIR: the length of the home's path decides where a report wraps.
        let scratch = tempfile::tempdir_in("/tmp")?;
        let (home, bin) = (scratch.path().join("home"), scratch.path().join("bin"));
        [&home, &bin].into_iter().try_for_each(fs::create_dir)?;
        symlink(&self.prism, bin.join("prism"))?;

        Command::new("/bin/bash")
            .args(["-o", "pipefail", "-c", &script(document)?, "bash"])
            .args([scratch.path(), &self.root.join("fixtures")])
            .current_dir(&home)
            .env_clear()
            .env("HOME", &home)
            .env("PRISM_HOME", home.join(".local/share/prism"))
            .env("PATH", format!("{}:/usr/bin:/bin", bin.display()))
            .env("OLLAMA_HOST", "none.invalid")
            .env("PRISM_TODAY", self.today)
            .env("CLICOLOR_FORCE", "1")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            // The script ends its whole group, so the group must be its own.
            .process_group(0)
            .status()
            .context("/bin/bash")?;

        let steps = document.blocks.iter_mut().flat_map(|block| &mut block.steps);
        for (number, step) in steps.enumerate() {
            let read = |kind| fs::read_to_string(scratch.path().join(format!("{number}.{kind}")));
            let exit = read("exit").ok().and_then(|it| it.trim().parse().ok());
            step.exit = exit.with_context(|| {
                let (path, command) = (&document.path, &step.command);
                format!(
                    "{path}: `{command}` ended the shell, or the page ran past {PAGE_SECONDS_MAX} s"
                )
            })?;
            step.output = read("out")?.replace(&*home.to_string_lossy(), "~");
        }
        Ok(())
    }
}

/// `$1` is the scratch folder and `$2` the fixtures.
fn script(document: &Document) -> Result<String> {
    // Whatever a page leaves running, a server for example, ends with the page.
    let mut script = format!(
        "trap 'kill 0' EXIT\n(sleep {PAGE_SECONDS_MAX} && kill -KILL 0) & disown\n\
         cp -R \"$2/\" fixtures && cp fixtures/sample/* .\n"
    );
    let mut number = 0;
    for block in &document.blocks {
        if let Some(file) = &block.file {
            let (text, file) = (shlex::try_quote(&block.text)?, shlex::try_quote(file)?);
            script += &format!("printf %s {text} > {file}\n");
        }
        for step in &block.steps {
            let (command, to) = (shlex::try_quote(&step.command)?, format!("\"$1\"/{number}"));
            script += &format!("eval {command} > {to}.out 2>&1\necho $? > {to}.exit\n");
            number += 1;
        }
    }
    Ok(script)
}
