//! Whether a deny rule matches a part. It is read as widely as it sensibly can be.

use super::Match;
use super::places::Places;
use crate::rule::Meaning;
use crate::shell::{Part, Word};
use crate::text::listed;

/// Programs whose bare arguments are files, so that `cat id_rsa` names a file where `docker rm` doesn't.
const FILE_PROGRAMS: &str =
    "cat head tail less more cp mv rm ln tee ls cd wc sort cut od xxd base64 strings tar zip";

pub fn matches(rule: &Meaning, part: &Part, places: &Places) -> Match {
    let mut found = Match::No;
    if let Some(words) = &rule.command {
        found = part
            .starts
            .iter()
            .map(|start| command(words, &part.words[*start..]))
            .max()
            .unwrap_or(found);
        if unread(&part.unread).any(|line| seen(words, &line)) {
            return Match::Yes;
        }
    }
    let Some(pattern) = &rule.path else { return found };
    let program = part.innermost().first().map(Word::program).unwrap_or_default();
    let is_path = |word: &Word| {
        word.text.contains('/') || !rule.path_is_guess || listed(FILE_PROGRAMS, &program)
    };
    let printed = if listed("echo printf", &program) { part.innermost().len() } else { 0 };
    let named = part.words[..part.words.len() - printed].iter().enumerate();
    let named = named.filter(|(at, word)| {
        if part.starts.contains(at) { word.text.contains('/') } else { is_path(word) }
    });
    let targets = part.redirects.iter().map(|(_, target)| target);
    let paths = named.map(|(_, word)| word).chain(targets).map(|word| places.denied(pattern, word));
    let values = part.variables.iter().map(|(word, _)| word.clone());
    let loose = values
        .chain(unread(&part.unread).flatten())
        .filter(is_path)
        .map(|word| places.denied(pattern, &word));
    let certain = |matched: &Match| *matched == Match::Yes;
    let paths = paths.filter(|matched| certain(matched) || !rule.path_is_guess);
    paths.chain(loose.filter(certain)).fold(found, Match::max)
}

fn command(rule: &[String], words: &[Word]) -> Match {
    if words[0].program() != Word::literal(&rule[0]).program() {
        return Match::No;
    }
    let args = &words[1..];
    let (flags, operands): (Vec<_>, Vec<_>) =
        rule[1..].iter().partition(|word| word.starts_with('-'));
    let expanding = args.iter().any(|word| word.known().is_none());
    let maybe = |when| if when { Match::Maybe } else { Match::No };
    let mut found = Match::Yes;
    if let Some(first) = operands.first() {
        // A subcommand comes first, but for flags and their values. A file can come anywhere.
        let optional = |word: &Word| word.text.starts_with(['-', '+']);
        let is_operand =
            |at: &usize| !optional(&args[*at]) && (*at == 0 || !args[at - 1].is_flag());
        let end = (0..args.len()).find(is_operand).filter(|_| !first.contains(['.', '/']));
        let leading = &args[..end.map_or(args.len(), |at| at + 1)];
        found = match leading.iter().position(|word| word.text == **first) {
            Some(at) if in_order(&operands, &args[at..]) => Match::Yes,
            Some(_) => maybe(expanding),
            None => maybe(leading.iter().any(|word| word.known().is_none())),
        };
    }
    let present = flags.iter().all(|flag| has_flag(flag, args));
    if present { found } else { found.min(maybe(args.iter().any(Word::may_hide_flag))) }
}

fn in_order(wanted: &[&String], words: &[Word]) -> bool {
    let mut rest = words.iter();
    wanted.iter().all(|wanted| rest.any(|word| word.text == **wanted))
}

/// A long flag may be abbreviated, and short ones bundled in any order.
fn has_flag(flag: &str, args: &[Word]) -> bool {
    let given = || args.iter().filter(|word| word.is_flag()).map(|word| &*word.text);
    if flag.starts_with("--") {
        let name = |text: &str| {
            if flag.contains('=') { text.len() } else { text.find('=').unwrap_or(text.len()) }
        };
        return given()
            .any(|text| text == flag || name(text) > 2 && flag.starts_with(&text[..name(text)]));
    }
    // Past four letters it is a word, as in `find -delete`.
    given().any(|text| text == flag)
        || flag.len() <= 5
            && flag[1..]
                .chars()
                .all(|c| given().any(|text| !text.starts_with("--") && text.contains(c)))
}

/// The lines and words of text that could not be parsed, cut at anything that might part them.
fn unread(text: &str) -> impl Iterator<Item = Vec<Word>> {
    text.split([';', '&', '|']).flat_map(|piece| {
        let piece = piece.replace("\\\n", "").replace("$'", " ").replace(['\\', '\'', '"'], "");
        let parts = |c: char| c.is_whitespace() || c.is_control() || "()`{},<>=![]".contains(c);
        let words = |line: &str| {
            line.split(parts).filter(|word| !word.is_empty()).map(Word::literal).collect()
        };
        piece.lines().map(words).collect::<Vec<_>>()
    })
}

fn seen(rule: &[String], line: &[Word]) -> bool {
    let program = Word::literal(&rule[0]).program();
    let (flags, operands): (Vec<_>, Vec<_>) =
        rule[1..].iter().partition(|word| word.starts_with('-'));
    let args = line.iter().position(|word| word.program() == program).map(|at| &line[at + 1..]);
    args.is_some_and(|args| {
        in_order(&operands, args) && flags.iter().all(|flag| has_flag(flag, args))
    })
}
