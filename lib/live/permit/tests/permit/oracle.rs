//! Real bash says what a command runs. Its PATH holds only stubs that log their arguments, and a few wrappers.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;
use prism_permit::{Mode, Verdict};

use crate::{bash, permissions};

const CASES: u64 = 3000;

#[rustfmt::skip]
const LEAVES: &[&str] = &[
    "ok", "ok a", "ok bad", "vcs show", "vcs show a", "ok 'a; bad'", "ok \"a\" b", "ok $x", "ok # bad", "ok a#b", "ok <<< bad",
    "bad", "b''ad a", "\\bad", "other", "vcs send", "vcs -C a send", "vcs s{e,}nd", "vcs $x", "$x", "x=bad", "x=send",
];
#[rustfmt::skip]
const FRAMES: &[&str] = &[
    "@; @", "@ && @", "@ || @", "@ | @", "@\n@", "@ & @", "(@)", "{ @; }", "! @", "ok $(@)", "ok \"a $(@)\"", "ok `@`", "ok <(@)",
    "x=$(@)", "CI=1 @", "env @", "nice -n 1 @", "command @", "time @", "ok | xargs @", "bash -c '@'", "sh -c \"@\"", "eval @",
    "if @; then @; fi", "for x in a; do @; done", "@ > out", "@ 2>&1", "@ >/dev/null a", "ok <<E\n@\nE\n@", "ok <<'E' | @\n$(@)\nE",
    "ok ${x:-@}", "ok '@'", "ok \"@\"", "ok # @", "[ a = b ] || @",
];
/// No `/`, `~` or `.`, so that a redirection stays in the scratch folder.
const NOISE: &[&str] = &[
    "\\", "\\\n", "\n", " ", "\t", "'", "\"", "`", "#", "$", ";", "{", "}", "(", ")", "[", "]",
    "=", "<", ">", "\\ ", "!", "é", "-",
];

fn generate(rng: &mut Rng, depth: usize) -> String {
    if depth == 0 || rng.u8(..4) == 0 {
        return LEAVES[rng.usize(..LEAVES.len())].into();
    }
    let mut pieces = FRAMES[rng.usize(..FRAMES.len())].split('@');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + &generate(rng, depth - 1) + piece)
}

fn install(bin: &Path) -> std::io::Result<()> {
    fs::create_dir(bin)?;
    for name in ["ok", "bad", "other", "vcs"] {
        fs::write(
            bin.join(name),
            format!("#!/bin/sh\nprintf '%s\\0' \"{name}:$1:$3\" >> \"$LOG\"\n"),
        )?;
        fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755))?;
    }
    for name in ["bash", "sh", "env", "nice", "xargs"] {
        let real = ["/bin", "/usr/bin"]
            .iter()
            .map(|folder| Path::new(folder).join(name))
            .find(|path| path.exists());
        symlink(real.ok_or(std::io::ErrorKind::NotFound)?, bin.join(name))?;
    }
    Ok(())
}

#[test]
fn bash_runs_nothing_that_an_allow_did_not_cover() {
    let scratch = tempfile::tempdir().unwrap();
    let [bin, work, log] = ["bin", "work", "log"].map(|name| scratch.path().join(name));
    install(&bin).unwrap();
    fs::create_dir(&work).unwrap();
    let narrow = permissions(Mode::Ask, &["ok", "vcs show", "command:["], &[]);
    let wide = permissions(Mode::FullAuto, &[], &["bad", "vcs send"]);
    let (mut approved, mut stubs_run) = (0, 0);
    for seed in 0..CASES {
        let mut rng = Rng::with_seed(seed);
        let mut command = generate(&mut rng, 3);
        for _ in 0..rng.u8(..3) {
            // The one path in the frames is kept whole.
            let end = command.find(">/dev").unwrap_or(command.len());
            let at = command.floor_char_boundary(rng.usize(..=end));
            command.insert_str(at, NOISE[rng.usize(..NOISE.len())]);
        }
        let [by_rules, by_mode] =
            [&narrow, &wide].map(|it| it.decide(&bash(&command)).verdict == Verdict::Allow);
        if !by_rules && !by_mode {
            continue;
        }
        fs::write(&log, "").unwrap();
        let mut shell = Command::new(bin.join("bash"));
        shell
            .args(["--norc", "-c", "--", &command])
            .env_clear()
            .env("PATH", &bin)
            .env("LOG", &log)
            .env("HOME", &work);
        // Reading the output to its end waits for background jobs too.
        shell.current_dir(&work).stdin(Stdio::null()).output().unwrap();
        let ran = fs::read_to_string(&log).unwrap();
        let written = fs::read_dir(&work)
            .unwrap()
            .map(|entry| fs::remove_file(entry.unwrap().path()).unwrap())
            .count();
        let any = |starts: &[&str], line: &str| starts.iter().any(|start| line.starts_with(start));
        let denied = ran
            .split_terminator('\0')
            .any(|line| any(&["bad:", "vcs:send:"], line) || line == "vcs:-C:send");
        assert!(!denied, "seed {seed}: {command:?} ran {ran:?}");
        if by_rules {
            let covered = ran.split_terminator('\0').all(|line| any(&["ok:", "vcs:show:"], line));
            assert!(
                covered && written == 0,
                "seed {seed}: {command:?} ran {ran:?} and wrote {written} files"
            );
            approved += 1;
            stubs_run += ran.split_terminator('\0').count();
        }
    }
    assert!(
        approved > CASES / 20 && stubs_run > 100,
        "only {approved} approved, running {stubs_run} stubs"
    );
}
