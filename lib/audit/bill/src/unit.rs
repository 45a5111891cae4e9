//! What a bill's quantity is counted in.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counts {
    Tokens,
    Calls,
    /// As in Azure's `1K`.
    Unsaid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    pub scale: u64,
    pub counts: Counts,
}

impl Unit {
    pub const TOKEN: Unit = Unit { scale: 1, counts: Counts::Tokens };

    /// Reads `tokens`, `1000_tokens`, `1M Tokens`, `1K` and the like. Any other word is `None`.
    pub fn parse(text: &str) -> Option<Unit> {
        if text.eq_ignore_ascii_case("tokens") {
            return Some(Unit::TOKEN);
        }
        let text = text.to_ascii_lowercase().replace(',', "");
        let mut unit = Unit { scale: 1, counts: Counts::Unsaid };
        for word in text.split([' ', '\u{a0}', '_', '-']) {
            let (digits, word) = word.split_at(word.bytes().take_while(u8::is_ascii_digit).count());
            let (scale, counts) = match word {
                "" | "per" | "of" | "in" | "unit" | "units" => (1, unit.counts),
                "k" | "thousand" | "thousands" => (1000, unit.counts),
                "m" | "million" | "millions" => (1_000_000, unit.counts),
                "token" | "tokens" => (1, Counts::Tokens),
                "ktok" => (1000, Counts::Tokens),
                "mtok" => (1_000_000, Counts::Tokens),
                "call" | "calls" | "request" | "requests" | "searches" | "queries" => {
                    (1, Counts::Calls)
                }
                _ => return None,
            };
            let times =
                if digits.is_empty() { 1 } else { digits.parse().ok().filter(|it| *it > 0)? };
            unit = Unit { scale: unit.scale.checked_mul(scale)?.checked_mul(times)?, counts };
        }
        Some(unit)
    }

    /// One of whatever `meter` counts.
    pub fn of(meter: Option<&str>) -> Unit {
        match meter {
            Some("web_search" | "file_search") => Unit { scale: 1, counts: Counts::Calls },
            Some("audio_ms") => Unit { scale: 1, counts: Counts::Unsaid },
            _ => Unit::TOKEN,
        }
    }

    /// The same scale, where something else has said that it counts what `meter` does.
    pub fn counting(self, meter: Option<&str>) -> Unit {
        if self.counts == Counts::Unsaid {
            Unit { scale: self.scale, ..Unit::of(meter) }
        } else {
            self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_known_only_if_every_word_is() {
        let scales =
            ["1000_tokens", "1M Tokens", "10K", "1,000 tokens", "MTok", "GB-Month", "1.5M"]
                .map(|text| Unit::parse(text).map(|unit| unit.scale));
        assert_eq!(
            scales,
            [Some(1000), Some(1_000_000), Some(10_000), Some(1000), Some(1_000_000), None, None]
        );
    }
}
