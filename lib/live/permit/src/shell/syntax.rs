//! Splits a script into simple commands.
//!
//! The tree's leaves are taken in order and its nesting is ignored, because the parser hangs redirections,
//! and the words after them, on the wrong command. Every byte between two leaves is accounted for.

use std::ops::Range;

use tree_sitter::Node;

use super::word::Word;
use super::{DISPUTED, quoting};
use crate::text::listed;

const WHOLE: &str = "string raw_string ansi_c_string simple_expansion expansion arithmetic_expansion \
    command_substitution process_substitution heredoc_body";
const KEYWORDS: &str = "if then elif else fi while until do done ! { }";

#[derive(Default)]
pub struct Simple {
    pub span: Option<Range<usize>>,
    pub words: Vec<Word>,
    /// Each operator with its target. Here-documents and here-strings are data, and are left out.
    pub redirects: Vec<(&'static str, Word)>,
}

#[derive(Default)]
pub struct Syntax<'a> {
    pub commands: Vec<Simple>,
    pub substituted: Vec<&'a str>,
    /// Each construct that was not followed, with the text that it could hide a command in.
    pub doubts: Vec<(&'static str, &'a str)>,
    pub loops: bool,
    source: &'a str,
    at: usize,
    command: Simple,
    word: Option<(Range<usize>, Word)>,
    operator: Option<&'static str>,
    /// The start of a here-document whose body is still to come, and whether it strips tabs.
    heredoc: Option<(&'a str, bool)>,
}

pub fn parse(source: &str) -> Syntax<'_> {
    let mut syntax = Syntax { source, ..Syntax::default() };
    let Some(tree) = super::tree::parse(source) else {
        syntax.doubt("text too tangled to parse");
        return syntax;
    };
    if tree.root_node().has_error() {
        syntax.doubt("a syntax error");
    }
    let mut stack = vec![tree.root_node()];
    while let Some(node) = stack.pop() {
        let Some(text) = source.get(node.byte_range()) else {
            syntax.doubt(DISPUTED);
            continue;
        };
        syntax.loops |= matches!(node.kind(), "for_statement" | "while_statement");
        if let Some(construct) = unfollowed(node.kind(), text) {
            syntax.gap(node.start_byte());
            syntax.end_command();
            syntax.doubts.push((construct, text));
            syntax.at = syntax.at.max(node.end_byte());
        } else if node.child_count() > 0 && !listed(WHOLE, node.kind()) {
            let children: Vec<_> = node.children(&mut node.walk()).collect();
            stack.extend(children.into_iter().rev());
        } else if !text.is_empty() && node.kind() != "heredoc_body" {
            syntax.leaf(node, text);
        }
    }
    syntax.gap(source.len());
    syntax.end_command();
    if syntax.heredoc.is_some() {
        syntax.doubt(DISPUTED);
    }
    syntax
}

fn unfollowed(kind: &str, text: &str) -> Option<&'static str> {
    Some(match kind {
        "function_definition" => "a function",
        "case_statement" => "case",
        "array" | "subscript" => "an array",
        "c_style_for_statement" => "arithmetic",
        "compound_statement" | "subshell" if text.starts_with("((") => "arithmetic",
        "test_command" if text.starts_with("[[") => "[[ … ]]",
        _ => return None,
    })
}

impl<'a> Syntax<'a> {
    fn doubt(&mut self, construct: &'static str) {
        if !self.doubts.iter().any(|(_, text)| text.len() == self.source.len()) {
            self.doubts.push((construct, self.source));
        }
    }

    fn leaf(&mut self, node: Node, text: &'a str) {
        if node.kind() == "heredoc_end" {
            return self.heredoc_body(node.end_byte());
        }
        self.gap(node.start_byte());
        self.at = self.at.max(node.end_byte());
        let redirects =
            ["<", ">", ">>", "&>", "&>>", "<&", ">&", ">|", "<&-", ">&-", "<<", "<<-", "<<<"];
        if let Some(operator) = redirects.into_iter().find(|operator| *operator == text) {
            return self.redirect(operator, node.byte_range());
        }
        match text {
            _ if node.kind() == "heredoc_start" => {
                let tabs = self.operator.take() == Some("<<-");
                let ended = self.source[self.at..].starts_with([' ', '\t', '\n']);
                if self.heredoc.replace((text, tabs)).is_some() || !ended {
                    self.doubt(DISPUTED);
                }
                self.extend(node.byte_range());
            }
            ";" | "&" | "&&" | "||" | "|" | "|&" | ")" | "\n"
                if text != "\n" || self.heredoc.is_none() =>
            {
                self.end_command()
            }
            "\n" => self.at = node.start_byte(),
            "(" => {
                self.end_word();
                if self.command.words.iter().any(|word| word.written != "time") {
                    self.doubt(DISPUTED);
                }
                self.end_command();
            }
            _ if node.kind() == "comment" || text.starts_with('#') && self.word.is_none() => {
                if node.kind() != "comment" || self.word.is_some() {
                    self.doubt(DISPUTED);
                }
            }
            _ => {
                let (span, word) =
                    self.word.get_or_insert_with(|| (node.byte_range(), Word::default()));
                span.end = node.end_byte();
                if let Err(construct) =
                    quoting::read(self.source, node, word, &mut self.substituted)
                {
                    word.push_expansion("…", super::Expands::Any);
                    if construct == DISPUTED {
                        self.doubt(DISPUTED)
                    } else {
                        self.doubts.push((construct, text))
                    }
                }
            }
        }
    }

    /// Accounts for the bytes that the parser skipped.
    fn gap(&mut self, end: usize) {
        let Some(written) = self.source.get(self.at..end) else { return self.doubt(DISPUTED) };
        let gap = written.replace("\\\n", "");
        let joins = gap.is_empty() && !written.is_empty();
        if joins
            || gap.contains(|c| !" \t\n".contains(c))
            || gap.contains('\n') && self.heredoc.is_some()
        {
            self.doubt(DISPUTED);
        }
        if gap.contains('\n') {
            self.end_command();
        } else if !gap.is_empty() {
            self.end_word();
        }
        self.at = end;
    }

    fn redirect(&mut self, operator: &'static str, span: Range<usize>) {
        let written = self.word.as_ref().map_or("", |(span, _)| &self.source[span.clone()]);
        if written.starts_with('{') && written.ends_with('}') {
            self.doubt("a named file descriptor");
        }
        if self.operator.is_none()
            && !operator.starts_with('&')
            && written.bytes().all(|byte| byte.is_ascii_digit())
        {
            self.word = None;
        }
        self.end_word();
        if self.operator.is_some() {
            self.doubt(DISPUTED);
        }
        self.extend(span);
        self.operator = Some(operator).filter(|operator| !operator.ends_with("&-"));
    }

    /// Checks that the body ends where bash would end it, and that it runs nothing.
    fn heredoc_body(&mut self, end: usize) {
        self.end_command();
        let text = self
            .source
            .get(self.at..end)
            .and_then(|text| text.trim_start_matches([' ', '\t']).strip_prefix('\n'));
        self.at = self.at.max(end);
        let (Some((start, tabs)), Some(text)) = (self.heredoc.take(), text) else {
            return self.doubt(DISPUTED);
        };
        let unquoted = ['\'', '"']
            .into_iter()
            .find_map(|quote| start.strip_prefix(quote)?.strip_suffix(quote));
        let name = unquoted.unwrap_or(start);
        let mut lines =
            text.split('\n').map(|line| if tabs { line.trim_start_matches('\t') } else { line });
        let closed = lines.next_back() == Some(name)
            && self.source[end..].chars().next().is_none_or(|c| c == '\n');
        if !closed || !super::word::is_name(name) || lines.any(|line| line.starts_with(name)) {
            self.doubt(DISPUTED);
        } else if unquoted.is_none()
            && ["$(", "${", "$[", "`", "\\\n"].iter().any(|it| text.contains(it))
        {
            self.doubts.push(("an expansion in a here-document", text));
        }
    }

    fn extend(&mut self, span: Range<usize>) {
        self.command.span.get_or_insert(span.clone()).end = span.end;
    }

    fn end_word(&mut self) {
        let Some((span, mut word)) = self.word.take() else { return };
        word.written = self.source[span.clone()].into();
        match self.operator.take() {
            Some("<<<") => {}
            Some(operator) => self.command.redirects.push((operator, word.finish())),
            None if self.command.span.is_none() && listed(KEYWORDS, &word.written) => return,
            None => self.command.words.push(word.finish()),
        }
        self.extend(span);
    }

    fn end_command(&mut self) {
        self.end_word();
        if self.operator.take().is_some() {
            self.doubt(DISPUTED);
        }
        if self.command.span.is_some() {
            self.commands.push(std::mem::take(&mut self.command));
        }
    }
}
