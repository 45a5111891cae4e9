//! The prompt, and what is drawn above it while a run goes on.

use std::borrow::Cow;
use std::sync::Arc;

use reedline::{
    Highlighter, Prompt, PromptEditMode, PromptHistorySearch, StyledText, ValidationResult,
    Validator,
};

use super::screen::Screen;

pub struct Drawing {
    pub screen: Arc<Screen>,
    /// False for the prompt that stays on the screen once its line is sent.
    pub is_live: bool,
}

impl Validator for Drawing {
    fn validate(&self, line: &str) -> ValidationResult {
        if line.ends_with('\\') { ValidationResult::Incomplete } else { ValidationResult::Complete }
    }
}

impl Highlighter for Drawing {
    fn highlight(&self, line: &str, _: usize) -> StyledText {
        self.screen.state().saw(line);
        StyledText { buffer: vec![(<_>::default(), line.into())] }
    }
}

impl Prompt for Drawing {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        let state = self.screen.state();
        let lines = state.unfinished.iter().chain(Some(&state.status).filter(|it| !it.is_empty()));
        self.screen
            .coloured(&String::from_iter(lines.filter(|_| self.is_live).flat_map(|it| [it, "\n"])))
            .into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        let label = self.screen.state().label.clone();
        self.screen
            .coloured(&super::theme::paint(self.screen.theme().accent, &format!("{label}› ")))
            .into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", prism_report::escape(&search.term)).into()
    }

    fn get_prompt_color(&self) -> reedline::Color {
        reedline::Color::Default
    }

    fn get_indicator_color(&self) -> reedline::Color {
        reedline::Color::Default
    }
}
