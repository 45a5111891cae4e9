//! The wording and the bounds that all results share.

use std::borrow::Cow;

/// About 10,000 tokens, so that a few results don't fill a model's context.
pub const OUTPUT_BYTES_MAX: usize = 40_000;

pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

pub fn cut(text: &str, bytes_max: usize) -> Cow<'_, str> {
    if text.len() <= bytes_max {
        return text.into();
    }
    format!("{} [cut]", &text[..text.floor_char_boundary(bytes_max)]).into()
}

/// Someone else's words, which can't start a line of their own or move a terminal's cursor.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && character != '\t' {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// As many as fit in a result, each after a line break, and how many that was.
pub fn fitting(lines: impl IntoIterator<Item = String>) -> (String, usize) {
    let (mut text, mut taken) = (String::new(), 0);
    for line in lines {
        if text.len() + line.len() >= OUTPUT_BYTES_MAX {
            break;
        }
        text.extend(["\n", &line]);
        taken += 1;
    }
    (text, taken)
}
