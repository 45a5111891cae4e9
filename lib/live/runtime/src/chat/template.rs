//! A model's Jinja template, run as Hugging Face runs it. It came with a download, so it has limits.

use std::fmt::Write;
use std::io;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use regex_lite::Regex;
use serde_json::Value;

use super::tojson;
use crate::trouble::{Result, Trouble};

const NAME: &str = "chat_template";
/// Work and memory, for any conversation and for each byte of it.
const FUEL_LEAST: u64 = 500_000;
const FUEL_A_BYTE: u64 = 50;
const FUEL_MAX: u64 = 100_000_000;
/// Some four million tokens, which no local model's context holds.
const PROMPT_BYTES_MAX: usize = 16 << 20;

pub(super) struct Template(Environment<'static>);

#[derive(Default)]
struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > PROMPT_BYTES_MAX {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn raise_exception(message: String) -> std::result::Result<String, Error> {
    Err(Error::new(ErrorKind::InvalidOperation, message))
}

/// In UTC.
fn strftime_now(format: &str) -> std::result::Result<String, Error> {
    let mut text = String::new();
    write!(text, "{}", prism_ledger::now().utc().format(format)).map_or_else(
        |_| raise_exception("strftime_now can't read its format".into()),
        |()| Ok(text),
    )
}

impl Template {
    pub fn new(source: &str) -> std::result::Result<Self, Error> {
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_filter("tojson", tojson::filter);
        // In Python, `none` is not, and templates ask so of their tools.
        jinja.add_test("iterable", |it: &minijinja::Value| !it.is_none() && it.try_iter().is_ok());
        jinja.add_function("raise_exception", raise_exception);
        jinja.add_function("strftime_now", strftime_now);
        // The block only marks what a model is trained on.
        let marker = Regex::new(r"(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})");
        let source = marker.expect("the pattern is valid").replace_all(source, "${1}with${2}");
        jinja.add_template_owned(NAME, source.into_owned())?;
        Ok(Template(jinja))
    }

    pub fn render(&self, variables: &Value) -> Result<String> {
        let (mut jinja, mut prompt) = (self.0.clone(), Bounded::default());
        let fuel = FUEL_LEAST + FUEL_A_BYTE * variables.to_string().len() as u64;
        jinja.set_fuel(Some(fuel.min(FUEL_MAX)));
        let template = jinja.get_template(NAME);
        match template.and_then(|it| it.render_captured_to(Serde(variables), &mut prompt).map(drop))
        {
            Ok(()) => String::from_utf8(prompt.0).map_err(Trouble::failed),
            Err(why) if why.kind() == ErrorKind::WriteFailure => {
                Err(Trouble::too_long(format!("the prompt is over {} MiB", PROMPT_BYTES_MAX >> 20)))
            }
            Err(why) => Err(Trouble::invalid(format!("the model's chat template failed: {why}"))),
        }
    }
}
