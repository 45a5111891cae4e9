//! Whether an allow rule's words approve a part. They are read as narrowly as they can be.

use super::flags;
use crate::shell::{Part, Word};

/// Why not, from the furthest miss to the nearest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    Words,
    Flag(String),
    Expansion,
}

pub fn check(rule: &[String], part: &Part) -> Result<(), Miss> {
    let program = part.words.len() - part.innermost().len();
    // A rule may leave out plain wrappers, but it has to reach the program that they run.
    let reaches = |start: &usize| {
        start + rule.len() > program && part.empowered.is_none_or(|at| *start <= at)
    };
    let mut nearest = Miss::Words;
    for start in part.starts.iter().copied().filter(reaches) {
        let (wrappers, rule) = rule.split_at(program - start);
        match prefix(wrappers, &part.words[start..])
            .and_then(|()| unwrapped(rule, part.innermost()))
        {
            Ok(()) => return Ok(()),
            Err(miss) => nearest = nearest.max(miss),
        }
    }
    Err(nearest)
}

fn unwrapped(rule: &[String], words: &[Word]) -> Result<(), Miss> {
    prefix(&rule[..1], words)?;
    let mut words = words.to_vec();
    if rule[0] == "git"
        && words.get(1).is_some_and(|it| it.is("--no-pager") && !rule.contains(&it.text))
    {
        words.remove(1);
    }
    let risks = flags::risks(&words);
    // A risky flag that ends the rule may stand anywhere, as in `find -delete`.
    let floats = |word: &&String| {
        word.starts_with('-') && risks.iter().any(|(_, risk)| risk.as_ref() == Some(*word))
    };
    // Where the subcommand is itself unknown, so is the meaning of a flag in another place.
    let understood =
        risks.iter().filter_map(|(_, risk)| risk.as_ref()).all(|risk| risk.starts_with('-'));
    let fixed = match prefix(rule, &words) {
        Err(_) if understood => rule.len() - rule[1..].iter().rev().take_while(floats).count(),
        _ => rule.len(),
    };
    prefix(&rule[..fixed], &words)?;
    let unspelled =
        risks.into_iter().filter(|(at, _)| *at >= fixed).filter_map(|(_, risk)| match risk {
            Some(flag) => (!rule.contains(&flag)).then_some(Miss::Flag(flag)),
            None => Some(Miss::Expansion),
        });
    unspelled.max().map_or(Ok(()), Err)
}

fn prefix(rule: &[String], words: &[Word]) -> Result<(), Miss> {
    rule.iter().enumerate().try_for_each(|(at, wanted)| match words.get(at).map(Word::known) {
        Some(None) => Err(Miss::Expansion),
        Some(Some(text)) if text == wanted => Ok(()),
        _ => Err(Miss::Words),
    })
}
