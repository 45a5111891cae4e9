//! The figures in a claim, against those in its source. Models are poor at this, and code is not.

use std::sync::LazyLock;

use regex::Regex;
use rust_decimal::Decimal;

use crate::pattern;

/// In percentage points: a claim may round.
const TOLERANCE: Decimal = Decimal::from_parts(5, 0, 0, false, 1);

static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)(\d+(?:,\d{3})*(?:\.\d+)?|\.\d+) ?(\\?%|per ?cent\b|(?:thousand|million|billion|trillion)\b)",
    )
});

/// Its first end has the unit of its second.
static RANGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([0-9]) ?(?:--?|–|to) ?([0-9][0-9.]*) ?%"));

struct Figure {
    text: String,
    number: Decimal,
    /// Absent for a percentage.
    scale: Option<String>,
}

fn figures(text: &str) -> Vec<Figure> {
    // As TeX and some journals set them.
    let text =
        text.replace("\\,", "").replace("\\%", "%").replace(['$', '~'], "").replace('·', ".");
    let text = RANGE.replace_all(&text, "$1% to $2%");
    let figures = FIGURE.captures_iter(&text).filter_map(|it| {
        let (text, [number, unit]) = it.extract();
        let scale = Some(unit.to_lowercase()).filter(|it| it.ends_with("ion") || it == "thousand");
        Some(Figure {
            text: text.into(),
            number: format!("0{}", number.replace(',', "")).parse().ok()?,
            scale,
        })
    });
    figures.collect()
}

impl Figure {
    fn is_among(&self, others: &[Figure]) -> bool {
        let slack = if self.scale.is_none() { TOLERANCE } else { Decimal::ZERO };
        others.iter().any(|it| it.scale == self.scale && (it.number - self.number).abs() <= slack)
    }
}

/// A percentage where the source has only others, or the source's number at another scale.
pub(super) fn mismatch(claim: &str, source: &str) -> Option<String> {
    let stated = figures(source);
    figures(claim).iter().filter(|it| !it.is_among(&stated)).find_map(|claimed| {
        let rivals = stated.iter().filter(|it| match (&it.scale, &claimed.scale) {
            (Some(_), Some(_)) => it.number == claimed.number,
            (ours, theirs) => ours == theirs,
        });
        let rivals = Vec::from_iter(rivals.take(5).map(|it| &*it.text)).join(", ");
        (!rivals.is_empty())
            .then(|| format!("the claim has {}, and the source {rivals}", claimed.text))
    })
}

/// A figure that the source doesn't have, which no model's word can confirm.
pub(super) fn unseen(claim: &str, source: &str) -> Option<String> {
    let stated = figures(source);
    figures(claim).into_iter().find(|it| !it.is_among(&stated)).map(|it| it.text)
}

#[cfg(test)]
mod tests {
    use super::{mismatch, unseen};

    #[test]
    fn figures_are_read_as_they_are_printed() {
        for (claim, source) in
            [("10% to 20%", "10-20%"), ("41.8%", r"$41.8$\% against 30%"), ("70.4%", "70·4%")]
        {
            assert_eq!((mismatch(claim, source), unseen(claim, source)), (None, None), "{source}");
        }
        assert!(mismatch("5%", "by .5%").is_some());
    }
}
