//! The chat's colours.

use anstyle::{Ansi256Color, AnsiColor, Color, RgbColor, Style};

pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();
/// Gives the terminal its own ground and text colour back.
pub const UNPAINT: &str = "\x1b]110\x07\x1b]111\x07";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Theme {
    pub name: &'static str,
    pub accent: Style,
    pub code: Style,
    pub good: Style,
    pub bad: Style,
    pub caution: Style,
    /// The text colour and the ground that it was made for.
    pub terminal: Option<[u32; 2]>,
}

const fn rgb(hex: u32) -> Style {
    let [_, red, green, blue] = hex.to_be_bytes();
    Style::new().fg_color(Some(Color::Rgb(RgbColor(red, green, blue))))
}

const fn made_for(
    name: &'static str,
    terminal: [u32; 2],
    [accent, code, good, bad, caution]: [u32; 5],
) -> Theme {
    let (accent, code, good, bad, caution) =
        (rgb(accent), rgb(code), rgb(good), rgb(bad), rgb(caution));
    Theme { name, accent, code, good, bad, caution, terminal: Some(terminal) }
}

pub const THEMES: [Theme; 4] = [
    // The terminal's own palette reads on its own ground, whichever that is.
    Theme {
        name: "auto",
        accent: AnsiColor::Magenta.on_default(),
        code: AnsiColor::Cyan.on_default(),
        good: AnsiColor::Green.on_default(),
        bad: AnsiColor::Red.on_default(),
        caution: Ansi256Color(172).on_default(),
        terminal: None,
    },
    made_for("dark", [0xdde1e8, 0x14161c], [0xb9a2ff, 0x7fd3e6, 0x7ed9a0, 0xff8b86, 0xf0be62]),
    made_for("light", [0x1f2430, 0xfbfaf7], [0x5b35c4, 0x0b6a80, 0x14703c, 0xb3261e, 0x8a5a00]),
    Theme {
        name: "mono",
        accent: BOLD,
        code: Style::new().underline(),
        good: Style::new(),
        bad: BOLD,
        caution: BOLD,
        terminal: None,
    },
];

impl Theme {
    pub fn named(name: &str) -> Result<Theme, String> {
        let found = THEMES.into_iter().find(|it| it.name == name);
        found.ok_or_else(|| {
            format!("there is no theme {name}; there are {}", THEMES.map(|it| it.name).join(", "))
        })
    }

    pub fn paint_terminal(&self) -> String {
        self.terminal.map_or(UNPAINT.into(), |[text, ground]| {
            format!("\x1b]10;#{text:06x}\x07\x1b]11;#{ground:06x}\x07")
        })
    }
}

/// `text` must be escaped already.
pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}
