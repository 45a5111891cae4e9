//! Reads a leaf of the tree by bash's own rules of quoting, so that the parser is never trusted alone.

use std::sync::LazyLock;

use regex_lite::Regex;
use tree_sitter::Node;

use super::DISPUTED;
use super::word::{Expands, Word};

/// The expansions that can run nothing. Subscripts, offsets and variables in arithmetic all can.
static INERT: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"^\$(?:[A-Za-z_]\w*|[0-9@*#?$!-]|\{#?\w+\}|\{\w+(?::?[-+]|##?|%%?)[\w./*:-]*\}|\(\([0-9 +*/%-]+\)\))";
    Regex::new(forms).expect("the pattern is fixed")
});

/// Adds the leaf to the word, and the scripts that it substitutes to `scripts`.
pub fn read<'a>(
    source: &'a str,
    leaf: Node,
    word: &mut Word,
    scripts: &mut Vec<&'a str>,
) -> Result<(), &'static str> {
    let (mut at, end, mut quoted) = (leaf.start_byte(), leaf.end_byte(), false);
    while let Some(c) = source[at..end].chars().next() {
        let rest = &source[at..end];
        let next = source[at + c.len_utf8()..].chars().next();
        let expands = |text: &str| if quoted && text != "$@" { Expands::One } else { Expands::Any };
        at += match (c, next) {
            ('"', _) => {
                quoted = !quoted;
                1
            }
            ('\\', Some('\n')) if rest.len() > 1 => 2,
            ('\\', Some(next)) if rest.len() > 1 && (!quoted || "$`\"\\".contains(next)) => {
                word.push(next, true);
                1 + next.len_utf8()
            }
            ('\'', _) if !quoted => {
                let (inside, _) = rest[1..].split_once('\'').ok_or(DISPUTED)?;
                word.text.push_str(inside);
                inside.len() + 2
            }
            ('$', Some('\'')) if !quoted => {
                let (inside, _) =
                    rest.get(2..).and_then(|rest| rest.split_once('\'')).ok_or(DISPUTED)?;
                let text = inside.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r");
                if text.contains('\\') {
                    return Err("an escape in $'…'");
                }
                word.text.push_str(&text);
                inside.len() + 3
            }
            ('$', _) if let Some(found) = INERT.find(rest) => {
                word.push_expansion(found.as_str(), expands(found.as_str()));
                found.end()
            }
            ('$', _) if source[at..].starts_with("$((") || next == Some('[') => {
                return Err("arithmetic");
            }
            ('$', Some('{')) => return Err("a complex ${…} expansion"),
            ('`', _) | ('$', Some('(')) => {
                let text = substitution(source, leaf, at, scripts)?;
                word.push_expansion(text, expands(text));
                text.len()
            }
            ('<' | '>', Some('(')) if !quoted => {
                word.text.push_str("/dev/fd/63");
                substitution(source, leaf, at, scripts)?.len()
            }
            ('$', Some(next))
                if !(next.is_whitespace()
                    || "/.,:=%^+".contains(next)
                    || quoted && "\"|)'".contains(next)) =>
            {
                return Err(DISPUTED);
            }
            _ if !quoted && " \t\n;&|<>()\\".contains(c) => return Err(DISPUTED),
            _ => {
                word.push(c, quoted);
                c.len_utf8()
            }
        };
    }
    if quoted { Err(DISPUTED) } else { Ok(()) }
}

/// The substitution that starts at this byte, which the parser must have seen too.
fn substitution<'a>(
    source: &'a str,
    leaf: Node,
    at: usize,
    scripts: &mut Vec<&'a str>,
) -> Result<&'a str, &'static str> {
    let node = leaf.descendant_for_byte_range(at, at + 1).and_then(|opening| opening.parent());
    let node = node.filter(|node| {
        node.kind().ends_with("_substitution") && node.end_byte() <= leaf.end_byte()
    });
    let text = &source[at..node.ok_or(DISPUTED)?.end_byte()];
    let script = match text.strip_prefix('`') {
        // Bash ends these at the first backtick, and strips a layer of backslashes.
        Some(rest) => rest.strip_suffix('`').filter(|script| !script.contains(['`', '\\'])),
        None => text.get(2..).and_then(|rest| rest.strip_suffix(')')),
    };
    scripts.push(script.ok_or("nested or escaped backticks")?);
    Ok(text)
}
