//! Lines within a budget, and an account of what didn't fit.

use crate::show::{clipped, quoted};

/// Kept back for that account.
const ACCOUNT_CHARACTERS: usize = 260;

pub(super) struct Sheet {
    text: String,
    room: usize,
    left_out: Vec<(&'static str, usize)>,
}

impl Sheet {
    pub fn new(characters: usize) -> Self {
        let room = characters.saturating_sub(ACCOUNT_CHARACTERS);
        Sheet { text: String::new(), room, left_out: Vec::new() }
    }

    /// Says whether it fitted.
    pub fn line(&mut self, line: &str) -> bool {
        let left = self.room.checked_sub(line.chars().count() + 1);
        self.text.extend(left.map(|_| [line, "\n"]).into_iter().flatten());
        self.room = left.unwrap_or(self.room);
        left.is_some()
    }

    pub fn leave_out(&mut self, what: &'static str, count: usize) {
        match self.left_out.iter_mut().find(|it| it.0 == what) {
            Some(it) => it.1 += count,
            None => self.left_out.extend((count > 0).then_some((what, count))),
        }
    }

    /// Up to `count` labelled texts of up to `characters` each. Says how many were shown.
    pub fn list<'a>(
        &mut self,
        heading: &str,
        (count, characters): (usize, usize),
        items: impl IntoIterator<Item = (String, &'a String)>,
    ) -> usize {
        let mut shown = 0;
        for (label, text) in items.into_iter().take(count) {
            let heading = if shown == 0 { heading } else { "" };
            if !self.line(&format!("{heading}{label}{}", quoted(text, characters))) {
                break;
            }
            let is_cut = clipped(text, characters + 1).chars().count() > characters;
            self.leave_out("ends of texts", is_cut.into());
            shown += 1;
        }
        shown
    }

    pub fn text(&mut self, what: &'static str, label: &str, text: &String, characters: usize) {
        if !text.is_empty() {
            let shown = self.list("", (characters.min(1), characters), [(label.into(), text)]);
            self.leave_out(what, 1 - shown);
        }
    }

    pub fn finish(mut self) -> (String, Vec<(&'static str, usize)>) {
        let parts =
            Vec::from_iter(self.left_out.iter().map(|(what, count)| format!("{what} ({count})")));
        if !parts.is_empty() {
            self.text += &format!(
                "Left out: {}. A search, the history or a deeper level has more.\n",
                parts.join(", ")
            );
        }
        (self.text, self.left_out)
    }
}
