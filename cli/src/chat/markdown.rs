//! Markdown for a terminal, a line at a time, as it is streamed.

use anstyle::Style;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use textwrap::core::display_width;

use super::screen::inert;
use super::theme::{BOLD, DIM, Theme, paint};

/// A line with no end is shown in pieces of this size, so that each delta costs the same.
const LINE_BYTES_MAX: usize = 4096;

#[derive(Clone)]
pub struct Markdown {
    theme: Theme,
    base: Style,
    width: usize,
    unfinished: String,
    /// What closes the block of code that is open.
    fence: Option<String>,
    /// Its columns can be lined up only once it has ended.
    table: Vec<String>,
}

impl Markdown {
    pub fn new(theme: Theme, base: Style, width: usize) -> Self {
        Markdown { theme, base, width, unfinished: String::new(), fence: None, table: Vec::new() }
    }

    pub fn whole(mut self, text: &str) -> Vec<String> {
        [self.push(text), self.finish()].concat()
    }

    /// The lines that `text` completes.
    pub fn push(&mut self, text: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for piece in text.split_inclusive('\n') {
            self.unfinished.push_str(piece);
            if piece.ends_with('\n') || self.unfinished.len() > LINE_BYTES_MAX {
                let line = std::mem::take(&mut self.unfinished);
                lines.extend(self.line(line.trim_end()));
            }
        }
        lines
    }

    /// The rest, as it would be if the text ended here.
    pub fn finish(mut self) -> Vec<String> {
        let mut lines = if self.unfinished.is_empty() { Vec::new() } else { self.push("\n") };
        lines.extend(self.end_table());
        lines
    }

    fn line(&mut self, line: &str) -> Vec<String> {
        let text = line.trim_start();
        if let Some(fence) = &self.fence {
            let closes = text.starts_with(fence) && text.trim_start_matches(['`', '~']).is_empty();
            self.fence.take_if(|_| closes);
            return Vec::from_iter(
                (!closes).then(|| paint(self.theme.code, &inert(&format!("  {line}")))),
            );
        } else if text.starts_with('|') {
            self.table.push(text.into());
            return Vec::new();
        }
        let (mut lines, after_fence) = (self.end_table(), text.trim_start_matches(['`', '~']));
        if text.len() - after_fence.len() >= 3 && !after_fence.contains(['`', '~']) {
            self.fence = Some(text[..text.len() - after_fence.len()].into());
            return lines;
        }
        let (lead, body) = self.spans(text);
        let lead =
            " ".repeat(inert(&line[..line.len() - text.len()]).len().min(self.width / 2)) + &lead;
        let rest = " ".repeat(display_width(&lead));
        let options =
            textwrap::Options::new(self.width).initial_indent(&lead).subsequent_indent(&rest);
        let options =
            options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        lines.extend(textwrap::wrap(&body, options).into_iter().map(String::from));
        lines
    }

    /// A line's marks as a list or a quotation, and its styled words.
    fn spans(&self, text: &str) -> (String, String) {
        let (mut lead, mut body, mut styles, mut link) =
            (String::new(), String::new(), vec![self.base], None);
        // Each word has its own style, so that none runs on past a line's end. An entity can spell a control character.
        let words = |style: Style, text: &str| {
            let word = |it: &str| if it.is_empty() { String::new() } else { paint(style, it) };
            Vec::from_iter(inert(text).split(' ').map(word)).join(" ")
        };
        for event in
            Parser::new_ext(text, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
        {
            let style = styles.last().copied().unwrap_or_default();
            match event {
                Event::Start(tag) => styles.push(match tag {
                    Tag::Heading { .. } => self.theme.accent.bold(),
                    Tag::Strong => style.bold(),
                    Tag::Emphasis => style.italic(),
                    Tag::Strikethrough => style.strikethrough(),
                    Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                        link = Some(dest_url).filter(|url| !text.contains(&format!("<{url}>")));
                        style.underline()
                    }
                    Tag::List(number) => {
                        lead += &number.map_or("• ".into(), |number| format!("{number}. "));
                        style
                    }
                    Tag::BlockQuote(_) => {
                        lead += &paint(DIM, "│ ");
                        style.italic()
                    }
                    _ => style,
                }),
                Event::End(tag) => {
                    styles.pop();
                    let url = link.take_if(|_| matches!(tag, TagEnd::Link | TagEnd::Image));
                    body.extend(url.map(|url| words(DIM, &format!(" ({url})"))));
                }
                Event::Code(code) => body += &words(self.theme.code, &code),
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                    body += &words(style, &text)
                }
                Event::TaskListMarker(is_done) => body += if is_done { "[x] " } else { "[ ] " },
                Event::Rule => body += &paint(DIM, &"─".repeat(self.width.min(40))),
                _ => {}
            }
        }
        // The parser keeps the definition of a link to itself.
        if body.is_empty() && lead.is_empty() {
            body = words(self.base, text);
        }
        (lead, body)
    }

    fn end_table(&mut self) -> Vec<String> {
        let table = std::mem::take(&mut self.table);
        let is_rule = |row: &&String| row.contains('-') && row.chars().all(|c| "|-: ".contains(c));
        let cells = |row: &String| {
            let row = row.replace("\\|", "&#124;");
            // A space that isn't one keeps a cell such as "-" from being read as a list.
            let cell =
                |it: &str| self.spans(&format!("\u{a0}{}", it.trim())).1.replacen('\u{a0}', "", 1);
            Vec::from_iter(row[1..].strip_suffix('|').unwrap_or(&row[1..]).split('|').map(cell))
        };
        let (rows, mut widths) =
            (Vec::from_iter(table.iter().filter(|row| !is_rule(row)).map(cells)), Vec::new());
        for row in &rows {
            widths.resize(widths.len().max(row.len()), 0);
            widths
                .iter_mut()
                .zip(row)
                .for_each(|(width, cell)| *width = display_width(cell).max(*width));
        }
        let fits = widths.iter().map(|it| it + 2).sum::<usize>() <= self.width;
        let line = |(number, row): (usize, &Vec<String>)| {
            let padded = |(cell, width): (&String, &usize)| {
                cell.clone() + &" ".repeat(width + 2 - display_width(cell))
            };
            let line = if fits {
                row.iter().zip(&widths).map(padded).collect()
            } else {
                row.join(" │ ")
            };
            paint(if number == 0 { BOLD } else { Style::new() }, line.trim_end())
        };
        rows.iter().enumerate().map(line).collect()
    }
}
