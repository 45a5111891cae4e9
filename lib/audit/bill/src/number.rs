//! Numbers and amounts as people and spreadsheets write them.

use prism_receipt::{Currency, Money};
use rust_decimal::Decimal;

/// What stands between the whole part of a number and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("{text:?} could be {fraction} or {whole}")]
    Ambiguous { text: String, fraction: Decimal, whole: Decimal },
    #[error("{0:?} is not a number")]
    Invalid(String),
    #[error("{0:?} has more than twelve digits before the point")]
    TooLarge(String),
}

/// Each sign, the currency it is taken for, and the mark that its users write.
const SIGNS: [(&str, &str, Option<Mark>); 9] = [
    ("US$", "USD", Some(Mark::Point)),
    ("CA$", "CAD", Some(Mark::Point)),
    ("C$", "CAD", Some(Mark::Point)),
    ("A$", "AUD", Some(Mark::Point)),
    ("R$", "BRL", Some(Mark::Comma)),
    ("$", "USD", Some(Mark::Point)),
    ("£", "GBP", Some(Mark::Point)),
    ("₹", "INR", Some(Mark::Point)),
    ("€", "EUR", None),
];

/// An amount, with its currency if the text named one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amount {
    pub value: Money,
    pub currency: Option<Currency>,
}

impl Amount {
    /// Reads `$1,234.50`, `1.234,50 €`, `USD 12`, `(3.10)` and the like.
    pub fn parse(text: &str, mark: Option<Mark>) -> Result<Self, NumberError> {
        let (value, currency) = decimal(text, mark)?;
        let value = money(value).ok_or_else(|| NumberError::TooLarge(text.into()))?;
        Ok(Amount { value, currency })
    }
}

/// `Money::from_decimal`, without its divisions where there is nothing to round.
pub(crate) fn money(value: Decimal) -> Option<Money> {
    match 12_u32.checked_sub(value.scale()) {
        Some(zeros) => Money::from_units(value.mantissa().checked_mul(10_i128.pow(zeros))?),
        None => Money::from_decimal(value),
    }
}

/// Reads a number, and the currency if the text names one.
pub fn decimal(text: &str, mark: Option<Mark>) -> Result<(Decimal, Option<Currency>), NumberError> {
    plain(text, mark).map_or_else(|| typed(text, mark), |value| Ok((value, None)))
}

/// `-123.456`, as nearly every cell of an export is spelt, without allocating.
fn plain(text: &str, mark: Option<Mark>) -> Option<Decimal> {
    const DIGITS_MAX: usize = 18;
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let (whole, mut fraction) = match digits.iter().position(|&byte| byte == b'.') {
        Some(point) => (&digits[..point], &digits[point + 1..]),
        None => (digits, &[][..]),
    };
    let may_be_thousands = match mark {
        Some(Mark::Point) => false,
        Some(Mark::Comma) => whole.len() < digits.len(),
        None => fraction.len() == 3,
    };
    while let (true, [rest @ .., b'0']) = (whole.len() + fraction.len() > DIGITS_MAX, fraction) {
        fraction = rest;
    }
    if may_be_thousands || whole.is_empty() || whole.len() + fraction.len() > DIGITS_MAX {
        return None;
    }
    let units = whole.iter().chain(fraction).try_fold(0_i64, |sum, digit| {
        digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'))
    })?;
    let units = if digits.len() < text.len() { -units } else { units };
    Decimal::try_new(units, fraction.len() as u32).ok()
}

fn typed(text: &str, mark: Option<Mark>) -> Result<(Decimal, Option<Currency>), NumberError> {
    let invalid = || NumberError::Invalid(text.into());
    let is_number = |c: char| c.is_ascii_digit() || c == '.' || c == ',';
    let (start, end) = text.find(is_number).zip(text.rfind(is_number)).ok_or_else(invalid)?;
    let (digits, around) = (&text[start..=end], [&text[..start], &text[end + 1..]].concat());

    let around: String = around.split_whitespace().collect::<String>().replace('−', "-");
    let unit = around.replace(['-', '+', '(', ')'], "").to_uppercase();
    let negative = match around.replace(|c| !"-+()".contains(c), "").as_str() {
        "" | "+" => false,
        "-" | "()" => true,
        _ => return Err(invalid()),
    };
    let sign = SIGNS.iter().find(|(sign, ..)| unit.contains(sign));
    let code = sign.map_or(unit.clone(), |(sign, ..)| unit.replacen(sign, "", 1));
    let code = Some(&*code).filter(|code| !code.is_empty()).or(sign.map(|(_, code, _)| *code));
    let currency = code.map(str::parse).transpose().map_err(|_| invalid())?;

    let value = match (mark, read(digits, Mark::Point), read(digits, Mark::Comma)) {
        (Some(Mark::Point), value, _) | (Some(Mark::Comma), _, value) => value,
        (None, Some(point), Some(comma)) if point != comma => match sign.and_then(|sign| sign.2) {
            Some(mark) => read(digits, mark),
            None => {
                let (fraction, whole) = (point.min(comma), point.max(comma));
                return Err(NumberError::Ambiguous { text: text.into(), fraction, whole });
            }
        },
        (None, point, comma) => point.or(comma),
    };
    value.map(|value| (if negative { -value } else { value }, currency)).ok_or_else(invalid)
}

/// Reads digits with this decimal mark, and perhaps thousands separators or an exponent.
fn read(text: &str, mark: Mark) -> Option<Decimal> {
    let (mark, other) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let (text, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let groups: Vec<_> = whole.split([other, ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect();
    if let [first, middle @ .., last] = &groups[..] {
        // India puts the middle groups in twos.
        let fits = (1..=3).contains(&first.len()) && !first.starts_with('0') && last.len() == 3;
        (fits && middle.iter().all(|group| matches!(group.len(), 2 | 3))).then_some(())?;
    }
    let digits = groups.concat() + fraction;
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(())?;

    // Exports pad with thirty zeros, or write zero as 0E-6176; a Decimal holds 28 digits.
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
    let digits = digits.trim_start_matches('0');
    let dropped = (scale - 28).max(digits.len() as i64 - 28).max(0);
    let Some(kept) =
        digits.get(..(digits.len() as i64 - dropped) as usize).filter(|it| !it.is_empty())
    else {
        return Some(Decimal::ZERO);
    };
    let zeros = u32::try_from((dropped - scale).max(0)).ok()?;
    let mantissa = kept.parse::<i128>().ok()?.checked_mul(10_i128.checked_pow(zeros)?)?;
    Decimal::try_from_i128_with_scale(mantissa, (scale - dropped).max(0) as u32).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(text: &str) -> Result<String, NumberError> {
        let Amount { value, currency } = Amount::parse(text, None)?;
        Ok(currency.map_or(value.to_string(), |currency| format!("{value} {currency}")))
    }

    #[test]
    fn amounts_are_read_as_people_type_them() {
        for (text, expected) in [
            ("46.57", "46.57"),
            ("46,57", "46.57"),
            (" $1,234.50 ", "1234.5 USD"),
            ("$1,234", "1234 USD"),
            ("$12.50 CAD", "12.5 CAD"),
            ("1.234,50 €", "1234.5 EUR"),
            ("1\u{202f}234,50 eur", "1234.5 EUR"),
            ("CHF 1'234.50", "1234.5 CHF"),
            ("₹1,23,456.70", "123456.7 INR"),
            ("1,234,567", "1234567"),
            ("0.125", "0.125"),
            ("1234.567", "1234.567"),
            (".5", "0.5"),
            ("-$5", "-5 USD"),
            ("(3.10)", "-3.1"),
            ("1.5E-3", "0.0015"),
            ("2e3", "2000"),
            ("0E-6176", "0"),
            ("0.003835980000000000000000000000", "0.00383598"),
            ("123456.003835980000000000000000000000", "123456.00383598"),
        ] {
            assert_eq!(typed(text).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn the_fast_path_agrees_with_the_general_one() {
        let long = "0.003835980000000000000000000000";
        for text in ["0", "-7", "1.234", "-0.125", "007.50", "5.", "1.2.3", "-", "1-", long] {
            for mark in [None, Some(Mark::Point), Some(Mark::Comma)] {
                assert_eq!(decimal(text, mark), super::typed(text, mark), "{text} {mark:?}");
            }
        }
    }

    #[test]
    fn a_number_that_reads_two_ways_needs_the_mark() {
        for text in ["1.234", "1,234", "€1.234"] {
            assert!(typed(text).unwrap_err().to_string().ends_with("could be 1.234 or 1234"));
        }
        let with = |mark| Amount::parse("1.234", Some(mark)).unwrap().value.to_string();
        assert_eq!([with(Mark::Point), with(Mark::Comma)], ["1.234", "1234"]);
    }

    #[test]
    fn what_is_not_a_number_is_never_read_as_one() {
        for text in
            ["", ".", "$", "NaN", "1,23,4", "1.2.3", "12 34", "5k", "--5", "1e", "1e99", "5%"]
        {
            assert!(typed(text).is_err(), "{text}");
        }
    }
}
