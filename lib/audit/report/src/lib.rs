//! Renders reports. A renderer takes what `--json` prints, and works nothing out.
//!
//! A report leads with its answer, says what was not proved, and ends with a command to run next.
//! Text from a file reaches the terminal only through [`escape`].
//!
//! ```
//! assert_eq!(prism_report::escape("\x1b[2Jacme"), "\\u{1b}[2Jacme");
//! ```

pub mod dispute;
pub mod figures;
pub mod handover;
pub mod html;
pub mod terminal;
mod text;
mod words;

pub use text::{escape, shell_word};
