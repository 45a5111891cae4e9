//! arXiv ids and DOIs, as people write them.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::pattern;

/// Far longer than any DOI in use, and short enough for a URL.
const BYTES_MAX: usize = 300;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Identifier {
    Arxiv(String),
    Doi(String),
}

/// Only a well-formed id is sent, since arXiv fails a whole query over one that isn't.
static ARXIV: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u) ^ (?: (?:https?://)? (?:www\.|export\.)? arxiv\.org/(?:abs|pdf|html)/
            | arxiv:?\ ? | 10\.48550/arxiv\. )?
        (?: (\d\d(?:0[1-9]|1[0-2])\.\d{4,5}) | ([a-z-]+)(?:\.[a-z-]+)?(/\d\d(?:0[1-9]|1[0-2])\d{3}) )
        (v[1-9]\d*)? (?:\.pdf|/|\ \[[a-z.-]+\])? $",
    )
});
static RESOLVER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)^(?:((?:https?://)?(?:dx\.|www\.)?doi\.org/)|doi:? ?)"));
static DOI: LazyLock<Regex> = LazyLock::new(|| pattern(r"^10\.[0-9]{4,9}(?:\.[0-9]+)*/[!-~]+$"));

pub(super) fn read(typed: &str) -> Option<Identifier> {
    let mut text = Some(typed.trim()).filter(|it| it.len() <= BYTES_MAX)?;
    if text.starts_with("http") {
        text = text.split(['?', '#']).next()?;
    }
    text = text.trim_end_matches(['.', ',', ';', '/']);
    if text.matches(')').count() > text.matches('(').count() {
        text = text.strip_suffix(')').unwrap_or(text);
    }
    let text = match RESOLVER.captures(text) {
        Some(it) if it.get(1).is_some() => {
            percent_decode_str(&text[it[0].len()..]).decode_utf8().ok()?
        }
        found => text[found.map_or(0, |it| it[0].len())..].into(),
    };
    if let Some(parts) = ARXIV.captures(&text) {
        let id = String::from_iter(parts.iter().skip(1).flatten().map(|it| it.as_str()));
        return Some(Identifier::Arxiv(id.to_lowercase()));
    }
    DOI.is_match(&text).then(|| Identifier::Doi(text.into()))
}

#[cfg(test)]
mod tests {
    use super::Identifier::{Arxiv, Doi};
    use super::read;

    #[test]
    fn identifiers_are_read_as_people_write_them() {
        for (typed, id) in [
            (" arXiv:2402.01817v2 [cs.AI]", "2402.01817v2"),
            ("https://arxiv.org/pdf/2402.01817.pdf", "2402.01817"),
            ("https://doi.org/10.48550/arXiv.2402.01817", "2402.01817"),
            ("math.GT/0309136", "math/0309136"),
        ] {
            assert_eq!(read(typed), Some(Arxiv(id.into())), "{typed}");
        }
        for typed in ["doi: 10.1000/a<b>#1.", "https://dx.doi.org/10.1000/a%3Cb%3E%231"] {
            assert_eq!(read(typed), Some(Doi("10.1000/a<b>#1".into())), "{typed}");
        }
        for typed in ["https://doi.org/10.1000/a(1)?via=x#y", "10.1000/a(1)/", "10.1000/a(1));"] {
            assert_eq!(read(typed), Some(Doi("10.1000/a(1)".into())), "{typed}");
        }
        for typed in ["", "2413.01817", "2402.01817&start=5", "ISBN 0-306-40615-2", "10.1000/a b"] {
            assert_eq!(read(typed), None, "{typed}");
        }
    }
}
