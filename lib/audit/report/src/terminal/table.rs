//! Columns that line up, and never cut a name short.

use textwrap::core::display_width;

use super::page::{COLUMNS, DIM, Page};
use crate::escape;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Align {
    Left,
    Right,
    /// On the decimal point.
    Point,
}

pub(crate) struct Table {
    aligns: Vec<Align>,
    has_header: bool,
    /// Each row's cells, and a remark to put under it.
    rows: Vec<(Vec<String>, String)>,
}

impl Table {
    /// There is a header if any column has a title.
    pub fn new(columns: &[(&str, Align)]) -> Self {
        let has_header = columns.iter().any(|(title, _)| !title.is_empty());
        let aligns = columns.iter().map(|(_, align)| *align).collect();
        let mut table = Table { aligns, has_header, rows: Vec::new() };
        if has_header {
            table.row(columns.iter().map(|(title, _)| title));
        }
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> &mut String {
        let mut cells: Vec<_> =
            cells.into_iter().map(|cell| escape(cell.as_ref()).into_owned()).collect();
        cells.resize(self.aligns.len(), String::new());
        &mut self.rows.push_mut((cells, String::new())).1
    }

    pub fn write(mut self, page: &mut Page) {
        for column in (0..self.aligns.len()).filter(|column| self.aligns[*column] == Align::Point) {
            let fraction = |cell: &String| cell.rfind('.').map_or(0, |point| cell.len() - point);
            let body = &mut self.rows[usize::from(self.has_header)..];
            let longest = body.iter().map(|(cells, _)| fraction(&cells[column])).max().unwrap_or(0);
            for (cells, _) in body {
                let padding = " ".repeat(longest - fraction(&cells[column]));
                cells[column] += &padding;
            }
        }
        let widest =
            |column: usize| self.rows.iter().map(|(cells, _)| display_width(&cells[column])).max();
        let mut widths: Vec<_> = (0..self.aligns.len()).filter_map(widest).collect();
        // The widest column of text gives way, and a cell too long for it ends its line.
        let excess = widths.iter().map(|width| width + 2).sum::<usize>().saturating_sub(COLUMNS);
        let text = widths.iter_mut().zip(&self.aligns).filter(|(_, align)| **align == Align::Left);
        if let Some((width, _)) = text.max_by_key(|(width, _)| **width) {
            *width = width.saturating_sub(excess);
        }
        for (number, (cells, remark)) in self.rows.iter().enumerate() {
            let (mut line, mut end) = (String::new(), 0);
            for ((cell, width), align) in cells.iter().zip(&widths).zip(&self.aligns) {
                let padding = " ".repeat(width.saturating_sub(display_width(cell)));
                end += 2 + width;
                line.extend(if *align == Align::Left {
                    ["  ", cell, &padding]
                } else {
                    ["  ", &padding, cell]
                });
                if display_width(cell) > *width {
                    page.line(&std::mem::replace(&mut line, " ".repeat(end)));
                }
            }
            match self.has_header && number == 0 {
                true => page.line(&format!("{DIM}{}{DIM:#}", line.trim_end())),
                false if line.trim().is_empty() => {}
                false => page.line(&line),
            }
            if !remark.is_empty() {
                page.aside(4, remark);
            }
        }
    }
}
