//! Holds an answer to a JSON schema, token by token.

use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

use crate::backend::{Token, Vocabulary, count};
use crate::wire::{From, Grammar};

/// Enough to indent deeply. With no bound, a small model may write white space for ever.
const SPACE: &str = r"[ \t\r\n]{1,40}";

/// A vocabulary's index, which takes a moment to build and serves every grammar.
pub(crate) struct Grammars(ParserFactory);

pub(crate) struct Constraint(Matcher);

impl Grammars {
    pub fn new(vocabulary: &Vocabulary) -> Result<Self, String> {
        let &end = vocabulary.ends.first().ok_or("this model has no token that ends an answer")?;
        // A control token counts as its spelling, as it does for whoever reads the answer.
        let mut words = vocabulary.pieces.clone();
        for &end in &vocabulary.ends {
            words[end as usize].insert(0, TokTrie::SPECIAL_TOKEN_MARKER);
        }
        let trie = TokTrie::from(&TokRxInfo::new(count(words.len()), end), &words);
        let tokens: TokEnv =
            Arc::new(ApproximateTokEnv::new(trie.with_eos_tokens(&vocabulary.ends)));
        let mut factory = ParserFactory::new_simple(&tokens).map_err(cause)?;
        factory.quiet();
        Ok(Self(factory))
    }

    pub fn compile(&self, grammar: &Grammar) -> Result<Constraint, String> {
        let parser = self.0.create_parser(TopLevelGrammar::from_lark(lark(grammar)?));
        let matcher = Matcher::new(parser);
        match matcher.get_error() {
            Some(error) => Err(format!("the schema can't be enforced: {}", cause(error))),
            None => Ok(Constraint(matcher)),
        }
    }
}

impl Constraint {
    pub fn allows(&mut self, token: Token) -> Result<bool, String> {
        Ok(!self.0.is_stopped() && self.0.validate_tokens(&[token]).map_err(cause)? == 1)
    }

    /// The logits, without the tokens that can't come next.
    pub fn mask(&mut self, logits: &[f32]) -> Result<Vec<f32>, String> {
        let mut masked = vec![f32::NEG_INFINITY; logits.len()];
        let allowed = self.0.compute_mask_or_eos().map_err(|error| {
            format!("nothing that fits the schema can follow ({})", cause(error))
        })?;
        allowed.iter_set_entries(|token| masked[token] = logits[token]);
        Ok(masked)
    }

    pub fn accept(&mut self, token: Token) -> Result<(), String> {
        self.0.consume_token(token).map_err(cause)
    }
}

/// Without the numbered lines of the grammar that it quotes, or its place in them.
fn cause(error: impl ToString) -> String {
    let error = error.to_string();
    let cause = error.split_once("JSON schema: ").map_or(&*error, |(_, cause)| cause);
    let is_quoted = |line: &str| line.starts_with(|c: char| c.is_ascii_digit() || c == '<');
    cause.lines().map(str::trim).take_while(|line| !is_quoted(line)).collect::<Vec<_>>().join(" ")
}

fn lark(Grammar { schema, open, close, repeats, from }: &Grammar) -> Result<String, String> {
    let mut schema = match schema {
        Value::Object(schema) => schema.clone(),
        Value::Bool(true) => serde_json::Map::new(),
        _ => return Err("the schema is not a JSON object".into()),
    };
    schema.insert("x-guidance".into(), json!({ "whitespace_pattern": SPACE }));
    let quote = |text: &str| if text.is_empty() { String::new() } else { json!(text).to_string() };
    // Models set the JSON off from a tag, unless the tag has white space of its own.
    let gap = |edge: Option<char>| edge.filter(|c| !c.is_whitespace()).map_or("", |_| "SPACE?");
    let (before, after) = (gap(open.chars().last()), gap(close.chars().next()));
    let (is_tagged, open, close) = (!open.is_empty(), quote(open), quote(close));
    let more = if *repeats { format!("(SPACE? {open} body)*") } else { String::new() };
    let start = match from {
        From::Open if is_tagged => format!("TEXT | free body {more}\nfree[lazy]: TEXT {open}"),
        From::After(mark) if !mark.is_empty() => {
            format!("free SPACE? {open} body {more}\nfree[lazy]: TEXT {}", quote(mark))
        }
        _ => format!("{open} body {more}"),
    };
    Ok(format!(
        "start: {start}\nbody: {before} value {after} {close}\nvalue: %json {}\n\
         SPACE: /{SPACE}/\nTEXT: /(?s:.*)/\n",
        Value::Object(schema)
    ))
}
