//! Commands that treat text as code, or that change what later words mean.

use super::word::is_name;
use super::{Expands, Part, Word, assigns};
use crate::text::listed;

pub const FED: &str = "code read from standard input";

const BUILTINS: &str = "eval source . alias unalias trap declare typeset local readonly unset let mapfile readarray \
    getopts enable hash shopt fc history bind complete compgen jobs coproc select function case \
    if then elif else while until do ! { [[";
/// They run a command, by rules of their own.
const RUNNERS: &str = "zsh ksh mksh ash csh tcsh fish pwsh rbash busybox toybox su runuser pkexec sg watch parallel flock \
    chroot nsenter unshare ionice chrt taskset setpriv prlimit strace ltrace script caffeinate";
/// Bash evaluates what these hold, or looks up commands and folders in it.
const EVALUATED: &str = "ENV PS0 PS1 PS2 PS4 PROMPT_COMMAND SHELLOPTS POSIXLY_CORRECT CDPATH GLOBIGNORE \
    RANDOM SRANDOM SECONDS OPTIND HISTCMD LINENO";

/// The short flags that give this interpreter its code.
pub fn interpreter(program: &str) -> Option<&'static str> {
    Some(match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "python" | "pypy" => "c",
        "node" | "nodejs" | "bun" => "ep",
        "perl" => "eE",
        "ruby" | "lua" | "osascript" | "rscript" => "e",
        "php" => "rRBE",
        _ => return None,
    })
}

/// The script that the part hands to a shell, or the construct that can't be followed.
pub fn inspect(part: &mut Part) -> Result<Option<String>, String> {
    let script = program(part)?;
    for (word, _) in &part.variables {
        let name = word.text.split(['=', '+']).next().unwrap_or_default();
        if !is_name(name) {
            return Err("a variable with no plain name".into());
        }
        if listed(EVALUATED, name) || name.starts_with("BASH") || name.starts_with("GIT_CONFIG_") {
            return Err(format!("setting {name}"));
        }
    }
    Ok(script)
}

fn program(part: &mut Part) -> Result<Option<String>, String> {
    let words = part.innermost().to_vec();
    let Some((first, args)) = words.split_first() else {
        part.inert = true;
        return Ok(None);
    };
    let name = first.program();
    let mut set = |words: &[Word], exported| {
        let named = |word: &Word| {
            if assigns(&word.written) { word.clone() } else { Word::literal(&word.text) }
        };
        part.variables
            .extend(words.iter().filter(|word| !word.is("-r")).map(|word| (named(word), exported)));
    };
    let refuse =
        |when: bool, construct: &str| if when { Err(construct.to_owned()) } else { Ok(None) };
    match &*name {
        "sh" | "bash" | "dash" => {
            let script = shell(&name, args)?;
            part.inert = script.is_some() && first.text == name && part.empowered.is_none();
            Ok(script)
        }
        "for" if first.written == "for" => {
            let variable = args.first().map(|word| Word::literal(&format!("{}=/", word.text)));
            set(variable.as_slice(), false);
            part.inert = part.starts == [0];
            refuse(!part.inert, "for")
        }
        "export" | "read" => {
            set(args, name == "export");
            Ok(None)
        }
        "set" => refuse(!args.iter().all(|word| shell_option(word, "euxo")), "set"),
        "printf" => refuse(
            args.first().is_some_and(|it| it.may_hide_flag() || it.text.starts_with("-v")),
            "printf -v",
        ),
        "wait" => refuse(
            args.iter().any(|it| it.is_flag() || it.may_hide_flag() && it.text != "$!"),
            "wait with a flag",
        ),
        // `-v` evaluates a subscript in the word after it.
        "test" | "[" => {
            let subscript = |it: &[Word]| {
                (it[0].is("-v") || it[0].may_hide_flag())
                    && (it[1].known().is_none() || it[1].text.contains('['))
            };
            let unquoted = args.iter().any(|word| word.expands > Expands::One && word.text != "$?");
            refuse(unquoted || args.windows(2).any(subscript), "an expansion in a test")
        }
        "find" => {
            // As another flag's value, `-exec` starts no command, and the words after it are find's own.
            let valueless = "-o -or -a -and -not -prune -print -print0 -empty -depth -readable -writable -executable";
            let valued = |word: &Word| {
                word.is_flag()
                    && word.text.contains(char::is_alphabetic)
                    && !listed(valueless, &word.text)
            };
            refuse(
                args.windows(2).any(|it| valued(&it[0]) && it[1].is("-exec")),
                "-exec as a flag's value",
            )?;
            refuse(args.iter().any(Word::may_hide_flag), "an expansion in the arguments of find")
        }
        "git" => {
            let defines =
                |it: &[Word]| it[0].is_flag() && it[1].text.to_lowercase().starts_with("alias.");
            refuse(
                args.windows(2).any(defines)
                    || args.iter().any(|it| it.text.starts_with("--config-env")),
                "a git alias",
            )
        }
        _ if let Some(letters) = interpreter(&name) => {
            let inline = |word: &Word| match word.text.strip_prefix("--") {
                Some(long) => long.starts_with("eval") || long.starts_with("print"),
                None => word.is_flag() && word.text.contains(|c| letters.contains(c)),
            };
            // Its own flags end at a module, or at the script: a word that is no flag's value.
            let ends = |at: &usize| {
                args[*at].is("-m") || !args[*at].is_flag() && (*at == 0 || !args[at - 1].is_flag())
            };
            let own = &args[..(0..args.len()).find(ends).map_or(args.len(), |at| at + 1)];
            refuse(
                own.iter().any(|word| inline(word) || word.may_hide_flag()),
                &format!("inline code for {name}"),
            )?;
            refuse(args.first().is_none_or(is_input), FED)
        }
        _ => refuse(
            listed(BUILTINS, &name) || listed(RUNNERS, &name),
            if name == "." { "source" } else { &name },
        ),
    }
}

fn is_input(word: &Word) -> bool {
    word.is("-") || word.text.contains("dev/") || word.text.contains("proc/")
}

fn shell_option(word: &Word, letters: &str) -> bool {
    let flags = word.known().and_then(|text| text.strip_prefix(['-', '+']));
    flags.is_some_and(|flags| !flags.is_empty() && flags.chars().all(|c| letters.contains(c)))
        || listed("pipefail errexit nounset xtrace", &word.text)
}

fn shell(name: &str, args: &[Word]) -> Result<Option<String>, String> {
    let (mut rest, mut inline) = (args.iter(), false);
    while let Some(word) = rest.next() {
        match word.known() {
            None => return Err(format!("an expansion in the script of {name}")),
            Some("--version") => return Ok(None),
            Some("--norc" | "--noprofile") => {}
            Some("-s" | "-") => break,
            Some(flags) if flags.starts_with(['-', '+']) => {
                let mut values = flags.matches('o').map(|_| rest.next());
                if !shell_option(word, "celuxo")
                    || !values.all(|it| it.is_some_and(|it| shell_option(it, "")))
                {
                    return Err(format!("{name} with other flags"));
                }
                inline |= flags.contains('c');
            }
            // Where sh is not bash, these split a line in other places.
            Some(script)
                if inline && name != "bash" && (script.contains("&>") || script.contains("$'")) =>
            {
                return Err(format!("bash's own syntax given to {name}"));
            }
            Some(script) if inline => return Ok(Some(script.into())),
            Some(_) if is_input(word) => break,
            Some(_) => return Ok(None),
        }
    }
    Err(FED.into())
}
