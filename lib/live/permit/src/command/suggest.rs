//! The rule that "always allow" adds for a part.

use crate::shell::{Part, Word, interpreter};
use crate::text::listed;

/// A rule is only a command's first words, and whatever follows these can destroy, send or run anything.
const NEVER: &str = "rm rmdir unlink shred dd truncate mv cp ln install tee chmod chown kill pkill killall curl wget ssh scp \
    rsync nc env xargs sudo doas exec command builtin nice nohup setsid stdbuf time timeout";
/// Their arguments are data, so the program alone is the rule.
const PLAIN: &str = "ls cat head tail wc grep rg find fd echo printf pwd cd which sort uniq cut tr sed awk diff stat file \
    tree du df date true false test [ sleep basename dirname mkdir pytest";
/// Their next word says what runs.
const DELEGATING: &str = "run exec x dlx -m";

pub fn rule(part: &Part) -> Option<String> {
    let words = part.innermost();
    let name = words.first()?.program();
    if listed(NEVER, &name) || part.empowered.is_some() {
        return None;
    }
    let interprets =
        interpreter(&name).is_some() || listed("sh bash dash deno java npx uvx bunx", &name);
    let length = match words.get(1) {
        _ if listed(PLAIN, &name) => 1,
        None if interprets
            || listed("git cargo npm pnpm yarn go uv pip docker kubectl gh", &name) =>
        {
            return None;
        }
        None => 1,
        Some(word) if word.is("run") && listed("cargo go", &name) => 2,
        Some(word) if listed(DELEGATING, &word.text) => 3,
        Some(_) => 2,
    };
    // A flag may take a value, so a rule that ends in one says nothing of what runs.
    let length = if words.get(length - 1)?.is_flag() { words.len() } else { length };
    let last = words[length - 1].program();
    if length > 1
        && (interpreter(&last).is_some() || listed("sh bash", &last) || listed(NEVER, &last))
    {
        return None;
    }
    let words: Vec<_> = words[..length].iter().map(Word::known).collect::<Option<_>>()?;
    let text = shlex::try_join(words).ok()?;
    Some(if length == 1 { format!("command:{text}") } else { text })
}
