//! The names of GGUF files, on disk and on the Hub alike.

/// A GGUF file's name or path, read as one of `parts` files of the model `stem`.
pub(crate) struct Split<'a> {
    pub stem: &'a str,
    /// `None` for a model that is one file with no number.
    parts: Option<u32>,
    extension: &'a str,
}

impl<'a> Split<'a> {
    /// `None` for other files, and for a vision projector, which is no model by itself.
    pub fn of(path: &'a str) -> Option<Self> {
        let (stem, extension) = path.rsplit_once('.')?;
        let is_projector = stem.rsplit('/').next()?.to_lowercase().contains("mmproj");
        if !extension.eq_ignore_ascii_case("gguf") || is_projector {
            return None;
        }
        Some(match numbered(stem) {
            Some((stem, parts)) => Split { stem, parts: Some(parts), extension },
            None => Split { stem, parts: None, extension },
        })
    }

    /// Every file of the model, the first one first.
    pub fn files(&self) -> impl Iterator<Item = String> {
        let &Split { stem, parts, extension } = self;
        (1..=parts.unwrap_or(1)).map(move |part| match parts {
            Some(parts) => format!("{stem}-{part:05}-of-{parts:05}.{extension}"),
            None => format!("{stem}.{extension}"),
        })
    }
}

fn numbered(stem: &str) -> Option<(&str, u32)> {
    let number = |digits: &str| {
        let is_number = digits.len() == 5 && digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse::<u32>().ok().filter(|_| is_number)
    };
    let (rest, parts) = stem.rsplit_once("-of-")?;
    let (stem, part) = rest.rsplit_once('-')?;
    let parts = number(parts)?;
    (1..=parts).contains(&number(part)?).then_some((stem, parts))
}
