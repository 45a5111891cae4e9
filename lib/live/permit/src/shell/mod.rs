//! What a shell command would run, as far as its text says.

mod opaque;
mod quoting;
mod syntax;
mod tree;
mod word;
mod wrappers;

pub use opaque::interpreter;
pub use word::{Expands, Word};
pub use wrappers::find_parts;

use crate::text::{listed, odd};

/// Half of the longest argument that Linux passes to a shell, and quick to parse.
pub const COMMAND_BYTES_MAX: usize = 64 * 1024;
/// Scripts within scripts, or wrappers in a row. It bounds the stack, and how often a byte is parsed.
pub const DEPTH_MAX: usize = 16;

const DISPUTED: &str = "text that bash and the parser may read differently";
const TOO_DEEP: &str = "nesting past the limit";

/// One simple command.
#[derive(Default)]
pub struct Part {
    pub text: String,
    pub words: Vec<Word>,
    /// Where each wrapper starts in `words`, and last the program that they run.
    pub starts: Vec<usize>,
    /// The first wrapper that changes what the program can do, such as `sudo`.
    pub empowered: Option<usize>,
    /// Each `NAME=value`, and whether programs will see it.
    pub variables: Vec<(Word, bool)>,
    pub redirects: Vec<(&'static str, Word)>,
    /// It runs nothing but what other parts show.
    pub inert: bool,
    pub doubt: Option<String>,
    /// Text that was not followed, in which a denied command may still be seen.
    pub unread: String,
}

impl Part {
    /// The program and its arguments, without the wrappers.
    pub fn innermost(&self) -> &[Word] {
        &self.words[self.starts.last().copied().unwrap_or(self.words.len())..]
    }
}

#[derive(Default)]
pub struct Script {
    pub parts: Vec<Part>,
    pub loops: bool,
}

impl Script {
    pub fn new(text: &str) -> Self {
        let mut script = Script::default();
        if text.len() > COMMAND_BYTES_MAX {
            script.doubt(&format!("a command of more than {COMMAND_BYTES_MAX} bytes"), text);
            return script;
        }
        if let Some(c) = text.chars().find(|c| odd(*c)) {
            script.doubt(&format!("the character U+{:04X}", u32::from(c)), text);
        }
        script.read(text, 0);
        script
    }

    fn doubt(&mut self, construct: &str, text: &str) {
        self.parts.push(Part {
            text: text.into(),
            doubt: Some(construct.into()),
            unread: text.into(),
            ..Part::default()
        });
    }

    fn read(&mut self, source: &str, depth: usize) {
        if depth > DEPTH_MAX {
            return self.doubt(TOO_DEEP, source);
        }
        let syntax = syntax::parse(source);
        self.loops |= syntax.loops;
        for (construct, text) in syntax.doubts {
            self.doubt(construct, text);
        }
        let mut fed = false;
        for syntax::Simple { span, mut words, redirects } in syntax.commands {
            let assigned = words.iter().take_while(|word| assigns(&word.written)).count();
            let exported = assigned < words.len();
            let variables = words.drain(..assigned).map(|word| (word, exported)).collect();
            let text = source[span.unwrap_or_default()].into();
            let first = self.parts.len();
            self.run(Part { text, words, variables, redirects, ..Part::default() }, depth);
            // The script may be anywhere in the pipeline, or in a here-document.
            if !fed && self.parts[first].doubt.as_deref() == Some(opaque::FED) {
                (self.parts[first].unread, fed) = (source.into(), true);
            }
        }
        for script in syntax.substituted {
            self.read(script, depth + 1);
        }
    }

    fn run(&mut self, mut part: Part, depth: usize) {
        let unwrapped =
            if depth > DEPTH_MAX { Err(TOO_DEEP.into()) } else { wrappers::unwrap(&mut part) };
        let script =
            unwrapped.and_then(|()| opaque::inspect(&mut part)).unwrap_or_else(|construct| {
                let resolved: Vec<_> = part.words.iter().map(|word| &*word.text).collect();
                (part.doubt, part.unread) =
                    (Some(construct), format!("{}\n{}", part.text, resolved.join(" ")));
                None
            });
        let finds = part.innermost().first().is_some_and(|word| word.program() == "find");
        let executed = if finds { find_parts(part.innermost()).1 } else { Vec::new() };
        self.parts.push(part);
        if let Some(script) = script {
            self.read(&script, depth + 1);
        }
        for words in executed {
            let text = words.iter().map(|word| &*word.written).collect::<Vec<_>>().join(" ");
            self.run(Part { text, words, ..Part::default() }, depth + 1);
        }
    }
}

fn assigns(text: &str) -> bool {
    text.split_once('=')
        .is_some_and(|(name, _)| word::is_name(name.strip_suffix('+').unwrap_or(name)))
}

/// Whether setting a variable changes nothing about which code runs, or where its data goes.
pub fn harmless(assignment: &Word, exported: bool) -> bool {
    const HARMLESS: &str = "CI LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR \
        CARGO_TERM_COLOR RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS NODE_ENV PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE";
    let (name, value) = assignment.text.split_once('=').unwrap_or((&assignment.text, ""));
    // An assignment to a name that is exported already reaches programs, and these lower-case ones often are.
    let inherited = name.contains("_proxy")
        || name.starts_with("npm_")
        || name.contains(|c: char| c.is_ascii_uppercase());
    let plain = assignment.known().is_some() && !value.contains('/');
    !exported && !inherited || listed(HARMLESS, name) && plain
}
