//! Programs that run the command in their arguments.

use super::{DEPTH_MAX, Expands, Part, TOO_DEEP, Word, assigns};
use crate::text::{listed, quote};

/// Each wrapper, with its flags that stand alone and its flags that take a value. Any other flag is not followed.
const WRAPPERS: &[(&str, &str, &str)] = &[
    ("builtin", "", ""),
    ("command", "-p", ""),
    ("doas", "-n", "-u"),
    ("env", "-i --ignore-environment", "-u --unset"),
    ("exec", "", ""),
    ("nice", "", "-n --adjustment"),
    ("nohup", "", ""),
    ("setsid", "-f -w --fork --wait", ""),
    ("stdbuf", "", "-i -o -e"),
    ("sudo", "-n -E -H", "-u -g --user --group"),
    ("time", "-p", ""),
    ("timeout", "-v --foreground --preserve-status", "-k -s --kill-after --signal"),
    (
        "xargs",
        "-0 -r -t -x --null --no-run-if-empty",
        "-d -n -I -L -P --delimiter --max-args --max-procs",
    ),
];

/// Fills in where each wrapper and the program start.
pub fn unwrap(part: &mut Part) -> Result<(), String> {
    let mut at = 0;
    while let Some(word) = part.words.get(at) {
        let (start, name) = (at, word.program());
        part.starts.push(start);
        if word.known().is_none() {
            return Err("an expansion in the program's name".into());
        }
        let Some((_, alone, valued)) = WRAPPERS.iter().find(|wrapper| wrapper.0 == name) else {
            break;
        };
        if name == "command"
            && part.words.get(at + 1).is_some_and(|word| word.is("-v") || word.is("-V"))
        {
            break;
        }
        if part.starts.len() > DEPTH_MAX {
            return Err(TOO_DEEP.into());
        }
        let (length, replaced) = options(&name, alone, valued, &part.words[at + 1..])?;
        at += 1 + length + usize::from(name == "timeout");
        // A path may lead to any program, and a variable that is taken away may have been a safeguard.
        if word.text != name || listed("sudo doas", &name) || name == "env" && length > 0 {
            part.empowered.get_or_insert(start);
        }
        let sets = |word: &&Word| {
            listed("env sudo", &name) && word.text.contains('=')
                || name == "time" && assigns(&word.written)
        };
        while let Some(word) = part.words.get(at).filter(sets) {
            part.variables.push((word.clone(), true));
            at += 1;
        }
        let fixed = |word: &Word| {
            word.known().is_some() || word.expands == Expands::One && assigns(&word.written)
        };
        if !part.words.iter().take(at).skip(start).all(fixed) {
            return Err(format!("an expansion in the options of {name}"));
        }
        if name == "xargs" && at < part.words.len() {
            if let Some(mark) = replaced {
                fill(&mut part.words[at..], &mark, 0);
            }
            // Even with -I, since a later -L or -n cancels it.
            let mut input = Word::default();
            input.push_expansion("…", Expands::Any);
            part.words.push(input);
        }
    }
    Ok(())
}

/// How many words are the wrapper's own flags, and the text that `xargs -I` replaces.
fn options(
    name: &str,
    alone: &str,
    valued: &str,
    words: &[Word],
) -> Result<(usize, Option<String>), String> {
    let (mut at, mut replaced) = (0, None);
    while let Some(word) = words.get(at).filter(|word| word.text.starts_with('-')) {
        at += 1;
        let text = &*word.text;
        if text == "--" {
            break;
        }
        if listed(alone, text) || name == "nice" && text[1..].parse::<u8>().is_ok() {
            continue;
        }
        let attached =
            if text.starts_with("--") { text.split_once('=') } else { text.split_at_checked(2) };
        let (flag, mut value) = attached.unwrap_or((text, ""));
        if !listed(valued, flag) {
            return Err(format!("{name} with {}", quote(text)));
        }
        if flag == text {
            value = words.get(at).map_or("", |word| &word.text);
            at += 1;
        }
        if flag == "-I" {
            replaced = Some(value.to_owned());
        }
    }
    Ok((at, replaced))
}

/// Marks the words that input is put into. `lead` is how many bytes of that input can't start a flag.
fn fill(words: &mut [Word], mark: &str, lead: usize) {
    for word in words {
        if let Some(at) = word.text.find(mark) {
            word.expand_from(at + lead, Expands::Several);
        }
    }
}

/// The words that are find's own, and the commands that it runs.
pub fn find_parts(words: &[Word]) -> (Vec<(usize, &Word)>, Vec<Vec<Word>>) {
    let (mut own, mut commands, mut rest) = (Vec::new(), Vec::new(), words.iter().enumerate());
    while let Some((at, word)) = rest.next() {
        own.push((at, word));
        if listed("-exec -execdir -ok -okdir", &word.text) {
            let ends = |at: usize| words[at].is(";") || words[at].is("+") && words[at - 1].is("{}");
            let mut command: Vec<_> =
                rest.by_ref().take_while(|(at, _)| !ends(*at)).map(|it| it.1.clone()).collect();
            fill(&mut command, "{}", 1);
            commands.push(command);
        }
    }
    (own, commands)
}
