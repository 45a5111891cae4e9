//! One word of a command, with its quotes and escapes resolved.

/// What bash may make of a word when it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expands {
    #[default]
    No,
    /// One word that starts with the fixed text.
    One,
    /// The names of files.
    Glob,
    /// Several words that each start with the fixed text.
    Several,
    /// Any words at all.
    Any,
}

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// An expansion stands in it as it was written.
    pub text: String,
    pub written: String,
    pub expands: Expands,
    /// How many bytes come before the first expansion.
    fixed: usize,
    /// The characters that no quote protects, with their places in `text`.
    unquoted: Vec<(usize, char)>,
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Word { text: text.into(), written: text.into(), ..Word::default() }
    }

    pub fn known(&self) -> Option<&str> {
        (self.expands == Expands::No).then_some(&self.text)
    }

    pub fn is(&self, text: &str) -> bool {
        self.known() == Some(text)
    }

    pub fn is_flag(&self) -> bool {
        self.text.len() > 1 && self.text.starts_with('-')
    }

    /// Whether an expansion could turn it into a flag that is not written there.
    pub fn may_hide_flag(&self) -> bool {
        let named =
            self.text[..self.fixed].starts_with("--") && self.text[..self.fixed].contains('=');
        match self.expands {
            Expands::No => false,
            Expands::Any => true,
            _ => self.fixed == 0 || self.text.starts_with('-') && !named,
        }
    }

    /// The name that a program is known by, wherever it is kept.
    pub fn program(&self) -> String {
        self.text.rsplit('/').next().unwrap_or_default().to_lowercase()
    }

    pub fn push(&mut self, c: char, quoted: bool) {
        if !quoted {
            self.unquoted.push((self.text.len(), c));
        }
        self.text.push(c);
    }

    pub fn push_expansion(&mut self, written: &str, expands: Expands) {
        self.expand_from(self.text.len(), expands);
        self.text.push_str(written);
    }

    pub fn expand_from(&mut self, at: usize, expands: Expands) {
        (self.fixed, self.expands) = match self.expands {
            Expands::No => (at, expands),
            before if before == expands => (self.fixed.min(at), expands),
            before => (self.fixed.min(at), before.max(expands).max(Expands::Several)),
        };
    }

    /// Finds the globs and braces, which only the whole word shows.
    pub fn finish(mut self) -> Self {
        let unquoted = std::mem::take(&mut self.unquoted);
        let first =
            |wanted: &str| unquoted.iter().find(|(_, c)| wanted.contains(*c)).map(|(at, _)| *at);
        let before =
            |at: &usize, close| unquoted.iter().any(|(later, c)| later > at && *c == close);
        for at in first("*?").into_iter().chain(first("[").filter(|at| before(at, ']'))) {
            self.expand_from(at, Expands::Glob);
        }
        if let Some(at) = first("{").filter(|at| before(at, '}'))
            && self.text[at..]
                .rsplit_once('}')
                .is_some_and(|(inside, _)| inside.contains(',') || inside.contains(".."))
        {
            self.expand_from(at, Expands::Several);
        }
        // `~+`, `~-` and `~user` stand for folders that aren't known here.
        if first("~") == Some(0) && self.text != "~" && !self.text.starts_with("~/") {
            self.expand_from(0, Expands::One);
        }
        self
    }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
