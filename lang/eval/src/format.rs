//! Numbers as text: the shortest digits that read back the same, or by a format such as `"8.3f"`.

use crate::fault::{Result, fault};
use anvl_dtype::{DType, Scalar};

pub(crate) fn key_text(key: &str) -> String {
    if anvl_syntax::is_name(key) { key.into() } else { format!("{key:?}") }
}

fn special(x: f64) -> Option<&'static str> {
    match x {
        f64::INFINITY => Some("inf"),
        f64::NEG_INFINITY => Some("-inf"),
        _ => x.is_nan().then_some("nan"),
    }
}

/// From here up, Rust writes a float with an exponent.
pub(crate) const SCIENTIFIC_FROM: f64 = 1e16;

/// The shortest digits of a narrow float may end before the point, and the zeros that fill the gap are not its own:
/// 1024 in bf16 would be `1020.0`. Such a number is written in full if it is short, and else with an exponent.
fn without_false_zeros(shortest: String, x: f64) -> String {
    match shortest.parse::<f64>() {
        Ok(shown) if shown == x || !shortest.ends_with(".0") => shortest,
        Ok(shown) if x.abs() >= 1e7 => format!("{shown:e}"),
        _ => format!("{x:?}"),
    }
}

/// As it would be typed: `1.0-2.5j`.
pub(crate) fn complex_text([re, im]: [f64; 2], part: impl Fn(f64) -> String) -> String {
    let imaginary = part(im);
    format!("{}{}{imaginary}j", part(re), if imaginary.starts_with(['-', '+']) { "" } else { "+" })
}

pub(crate) fn number_text(number: Scalar, dtype: DType) -> String {
    use DType::*;
    let x = match number {
        Scalar::Bool(value) => return value.to_string(),
        Scalar::Int(_) | Scalar::Big(_) => return number.as_i128().to_string(),
        Scalar::Float(x) => x,
        Scalar::Complex(re, im) => return complex_text([re, im], |part| number_text(part.into(), dtype.real())),
    };
    match dtype {
        _ if let Some(text) = special(x) => text.into(),
        F32 => without_false_zeros(format!("{:?}", x as f32), x),
        F16 | BF16 => {
            let mut rounded = (0..6).filter_map(|decimals| format!("{x:.decimals$e}").parse::<f64>().ok());
            let reads_back = |&short: &f64| Scalar::Float(short).to_bits(dtype) == number.to_bits(dtype);
            without_false_zeros(format!("{:?}", rounded.find(reads_back).unwrap_or(x)), x)
        }
        F64 | C64 | C128 | Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => format!("{x:?}"),
    }
}

/// Python's `[[fill]align][sign][0][width][,][.precision][type]`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Spec {
    fill: Option<char>,
    align: Option<char>,
    sign: Option<char>,
    zeros: bool,
    width: usize,
    separator: Option<char>,
    precision: Option<usize>,
    style: Option<char>,
}

impl Spec {
    pub fn parse(text: &str) -> Result<Spec> {
        Spec::read(text).ok_or_else(|| {
            fault!(Value, "{text:?} is not a format")
                .hint("formats are Python's, such as \".3f\", \"8.2e\", \">6d\" or \".1%\"")
        })
    }

    fn read(mut text: &str) -> Option<Spec> {
        fn take(text: &mut &str, wanted: &str) -> Option<char> {
            let first = text.chars().next().filter(|&first| wanted.contains(first))?;
            *text = &text[1..];
            Some(first)
        }
        fn number(text: &mut &str) -> Option<usize> {
            let digits: String = std::iter::from_fn(|| take(text, "0123456789")).collect();
            if digits.is_empty() { Some(0) } else { digits.parse().ok().filter(|&n| n <= 1000) }
        }
        let fill = text.chars().next().filter(|_| text.chars().nth(1).is_some_and(|second| "<>^".contains(second)));
        text = &text[fill.map_or(0, char::len_utf8)..];
        let text = &mut text;
        let spec = Spec {
            fill,
            align: take(text, "<>^"),
            sign: take(text, "+- ").filter(|&sign| sign != '-'),
            zeros: take(text, "0").is_some(),
            width: number(text)?,
            separator: take(text, ",_"),
            precision: if take(text, ".").is_some() { Some(number(text)?) } else { None },
            style: take(text, "fegEd%xbs"),
        };
        text.is_empty().then_some(spec)
    }

    /// The letter at its end.
    pub fn style(self) -> Option<char> {
        self.style
    }

    pub fn pad(self, text: &str, usual_align: char) -> String {
        let missing = self.width.saturating_sub(text.chars().count());
        let before = match self.align.unwrap_or(usual_align) {
            '<' => 0,
            '^' => missing / 2,
            _ => missing,
        };
        let fill = |count| self.fill.unwrap_or(' ').to_string().repeat(count);
        format!("{}{text}{}", fill(before), fill(missing - before))
    }

    pub fn number(self, number: Scalar, dtype: DType) -> String {
        if let Scalar::Complex(re, im) = number {
            let bare = Spec { width: 0, sign: self.sign.filter(|&sign| sign == '+'), ..self };
            return self.pad(&complex_text([re, im], |part| bare.number(part.into(), dtype.real())), '>');
        }
        let (x, whole, decimals) = (number.as_f64(), number.as_i128(), self.precision.unwrap_or(6));
        let minus = if whole < 0 { "-" } else { "" };
        let text = match self.style {
            _ if let Some(text) = special(x) => text.into(),
            Some('f') => format!("{x:.decimals$}"),
            Some('%') => format!("{:.decimals$}%", x * 100.0),
            Some('e') => scientific(x, decimals),
            Some('E') => scientific(x, decimals).to_uppercase(),
            Some('d') => whole.to_string(),
            Some('x') => format!("{minus}{:x}", whole.abs()),
            Some('b') => format!("{minus}{:b}", whole.abs()),
            _ if self.style == Some('g') || self.precision.is_some() => general(x, decimals.max(1)),
            _ => number_text(number, dtype),
        };
        let (sign, digits) = text.strip_prefix('-').map_or((self.sign, &*text), |digits| (Some('-'), digits));
        let (sign, mut digits) = (sign.map(String::from).unwrap_or_default(), digits.to_string());
        if let Some(separator) = self.separator {
            let leading = digits.bytes().take_while(u8::is_ascii_digit).count();
            for at in (1..leading).rev().filter(|at| (leading - at) % 3 == 0) {
                digits.insert(at, separator);
            }
        }
        let zeros = if self.zeros { self.width.saturating_sub(sign.len() + digits.len()) } else { 0 };
        self.pad(&format!("{sign}{}{digits}", "0".repeat(zeros)), '>')
    }
}

fn split_exponent(x: f64, decimals: usize) -> (String, i32) {
    let text = format!("{x:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}

fn scientific(x: f64, decimals: usize) -> String {
    let (digits, exponent) = split_exponent(x, decimals);
    format!("{digits}e{exponent:+03}")
}

fn general(x: f64, significant: usize) -> String {
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_string()
    };
    match split_exponent(x, significant - 1) {
        (digits, exponent) if exponent < -4 || exponent >= significant as i32 => {
            format!("{}e{exponent:+03}", trimmed(&digits))
        }
        (_, exponent) => trimmed(&format!("{x:.*}", (significant as i32 - 1 - exponent) as usize)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_agree_with_python() {
        let cases: [(Scalar, &str, &str); 9] = [
            (2.34567.into(), ".3f", "2.346"),
            (1234.5.into(), "10.2e", "  1.23e+03"),
            ((-7).into(), "05d", "-0007"),
            (1234567.into(), ",", "1,234,567"),
            (0.256.into(), ".1%", "25.6%"),
            (0.00001234.into(), ".3g", "1.23e-05"),
            (100.0.into(), "g", "100"),
            (255.into(), "*^6x", "**ff**"),
            (1.5.into(), "+.1f", "+1.5"),
        ];
        for (number, format, text) in cases {
            assert_eq!(Spec::read(format).unwrap().number(number, DType::F64), text);
        }
        assert_eq!(["%.3f", "3ff", "99999"].map(Spec::read), [None; 3]);
    }
}
