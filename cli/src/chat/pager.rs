//! Shows many lines on the terminal's second screen.

use std::io::{self, Write};

use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};

/// It starts at the end, and returns when the user leaves.
pub fn page(lines: &[String]) -> io::Result<()> {
    terminal::enable_raw_mode()?;
    let shown =
        execute!(io::stdout(), EnterAlternateScreen, terminal::DisableLineWrap, cursor::Hide)
            .and_then(|()| scroll(lines));
    leave().and(shown)
}

pub fn leave() -> io::Result<()> {
    execute!(io::stdout(), cursor::Show, terminal::EnableLineWrap, LeaveAlternateScreen)?;
    terminal::disable_raw_mode()
}

fn scroll(lines: &[String]) -> io::Result<()> {
    let mut top = usize::MAX;
    loop {
        let rows = usize::from(terminal::size()?.1).max(2) - 1;
        top = top.min(lines.len().saturating_sub(rows));
        let shown = &lines[top..lines.len().min(top + rows)];
        let place = format!("{}-{} of {}", top + 1, top + shown.len(), lines.len());
        let body = String::from_iter(shown.iter().flat_map(|line| [line, "\x1b[K\r\n"]));
        write!(
            io::stdout(),
            "\x1b[H{body}\x1b[J\x1b[{};1H\x1b[7m {place} · arrows, PgUp, PgDn, g, G · q leaves \x1b[0m",
            rows + 1
        )?;
        io::stdout().flush()?;
        let Event::Key(key) = event::read()? else { continue };
        top = match key.code {
            KeyCode::Char('q') | KeyCode::Esc => return Ok(()),
            _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {
                return Ok(());
            }
            KeyCode::Up | KeyCode::Char('k') => top.saturating_sub(1),
            KeyCode::Down | KeyCode::Enter | KeyCode::Char('j') => top + 1,
            KeyCode::PageUp | KeyCode::Char('b') => top.saturating_sub(rows),
            KeyCode::PageDown | KeyCode::Char(' ') => top + rows,
            KeyCode::Home | KeyCode::Char('g') => 0,
            KeyCode::End | KeyCode::Char('G') => usize::MAX,
            _ => top,
        };
    }
}
