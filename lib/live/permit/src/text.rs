//! Lists of names, and text that is safe to show.

/// Enough of a command to recognise it inside a sentence.
const QUOTE_CHARS_MAX: usize = 80;

/// Whether a list of names, parted by spaces, holds this one.
pub fn listed(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == name)
}

/// A character that a reader, the parser and bash may each take differently.
pub fn odd(c: char) -> bool {
    let invisible =
        matches!(c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
    (c.is_control() || c.is_whitespace() || invisible) && !matches!(c, ' ' | '\t' | '\n')
}

/// The text on one line, with nothing that a terminal would act on.
pub fn shown(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        if odd(c) || c.is_control() { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}

pub fn quote(text: &str) -> String {
    match text.char_indices().nth(QUOTE_CHARS_MAX) {
        Some((end, _)) => format!("`{}…`", shown(&text[..end])),
        None => format!("`{}`", shown(text)),
    }
}
