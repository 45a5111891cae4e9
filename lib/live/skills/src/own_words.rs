//! A prompt without what was pasted into it.

use std::sync::LazyLock;

use regex::Regex;

/// Stands where something was taken out, so that the words on either side don't meet.
const GAP: &str = "\u{fffc}";

#[expect(clippy::unwrap_used, reason = "the patterns are constants, and the tests run each")]
fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?x){text}")).unwrap()
}

/// A line that only a program writes.
static PRINTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^[\ \t>]*(
          ([[:graph:]]+\ +\|\ )? \[? ([0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T\ ] | [A-Z][a-z]{2}\ +[0-9]+\ )?
            [0-9]{2}:[0-9]{2}:[0-9]{2}
        | [IWEF][0-9]{4}\ [0-9:]{8} | \[\ *[0-9]+\.[0-9]+\] | [0-9.]{7,15}\ -\ .*\[[0-9]{2}/
        | \[(?i-u:trace|debug|info|notice|warn|warning|error|fatal)\ *\]
        | (DEBUG|INFO|WARNING|ERROR|CRITICAL):[[:word:].]+:
        | (time|ts|level)= | \{\ *"[^"]+"\ *: | npm\ (ERR!|WARN) | \x1b\[
        | Traceback\ \(most | File\ ".*",\ line\ [0-9] | Exception\ in\ thread | stack\ backtrace:
        | at\ ([[:graph:]]+\ ?\(.*\) | .*[[:alpha:]]:[0-9]+(:[0-9]+)?\)?)\ *$
        | thread\ '.*'.*\ panicked | goroutine\ [0-9]+\ \[ | \#[0-9]+\ +0x | error\[E[0-9]+\] | -->\ 
        | [[:graph:]]+:[0-9]+(:[0-9]+)?:\ (error|warning|note|in\ )
        | test\ [[:graph:]]+\ \.\.\.\  | FAILED\ [[:graph:]]+:: | ---\ FAIL:
        )"#,
    )
});

/// A line that a person might write too. It is a program's if it stands beside another of these.
static DOUBTFUL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^[\ \t>]*(
          (TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAIL|PASS)[\ \t:] | \[[[:word:].:/-]{2,}\]
        | (Uncaught\ )?[[:word:].$]*(Error|Exception)(:|$) | (error|warning|note|fatal|panic):
        | Caused\ by: | [$]\  | [0-9]*\ +\| | E\ {3} | [[:graph:]]+\ +\|\ 
        )",
    )
});

/// A log line, or a fenced block, that starts after the user's words.
static INLINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"```.+?``` | \[?[0-9]{4}-[0-9]{2}-[0-9]{2}[T\ ][0-9:.,+Z]{8,}\]?\ +\[?
          (TRACE|DEBUG|INFO|WARN|ERROR|FATAL).*",
    )
});

/// Without fenced blocks, logs, stack traces and mentions of these skills.
pub fn own_words(prompt: &str, names: &[&str]) -> String {
    let names = Vec::from_iter(names.iter().map(|it| it.to_lowercase()));
    let lines = unfenced(prompt);
    let is_like_a_log = |line: &String| PRINTED.is_match(line) || DOUBTFUL.is_match(line);
    let (mut kept, mut is_pasted) = (Vec::new(), false);
    for (index, line) in lines.iter().enumerate() {
        let next = lines.get(index + 1);
        is_pasted = PRINTED.is_match(line)
            || is_pasted && line.starts_with([' ', '\t']) && !line.trim().is_empty()
            || DOUBTFUL.is_match(line) && (is_pasted || next.is_some_and(is_like_a_log))
            // Rust puts a panic's message on the line after it.
            || is_pasted && lines[index - 1].contains("panicked at") && lines[index - 1].ends_with(':');
        kept.push(if is_pasted { GAP.into() } else { unnamed(line, &names) });
    }
    kept.dedup_by(|a, b| a == GAP && b == GAP);
    kept.join("\n")
}

/// A fence that is never closed runs to the end. One may open after words, and close before them.
fn unfenced(prompt: &str) -> Vec<String> {
    let (mut lines, mut fence) = (Vec::new(), None::<String>);
    for line in prompt.lines() {
        if let Some(open) = &fence {
            if let Some((_, after)) = line.rsplit_once(open.as_str()) {
                lines.push(after.trim_start_matches(['`', '~']).into());
                fence = None;
            }
            continue;
        }
        let line = INLINE.replace_all(line, GAP);
        let tildes = || line.find("~~~").filter(|at| line[..*at].trim().is_empty());
        let (before, rest) = line.split_at(line.find("```").or_else(tildes).unwrap_or(line.len()));
        lines.push(before.into());
        if let Some(mark) = rest.chars().next() {
            fence = Some(rest.chars().take_while(|c| *c == mark).collect());
            lines.push(GAP.into());
        }
    }
    lines
}

/// A name that is an ordinary word is a mention only beside the word "skill", or in a skill's path.
fn unnamed(line: &str, names: &[String]) -> String {
    let words = Vec::from_iter(line.split_whitespace());
    let bare = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let bare = Vec::from_iter(words.iter().map(|it| bare(it)));
    let is_skill = |at: usize| bare.get(at).is_some_and(|it| it == "skill" || it == "skills");
    let is_mention = |at: usize| {
        let word = &bare[at];
        word.contains("skills/")
            || names.iter().any(|name| match name.contains(['-', '_', '.']) {
                true => word.contains(name),
                false => word == name && (is_skill(at + 1) || is_skill(at.wrapping_sub(1))),
            })
    };
    let kept = words.iter().enumerate().map(|(at, word)| if is_mention(at) { GAP } else { word });
    Vec::from_iter(kept).join(" ")
}
