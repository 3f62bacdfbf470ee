//! Values for literals: drawing them, changing them, and writing them as Rust.
//!
//! The data of a step is the text that `parse` takes, or the bytes themselves.

use fastrand::Rng;

use crate::catalog::Literal;
use crate::constants::Constants;

const WORDS: [&str; 5] = ["a", "b", "c", "d", "e"];
const EDGE_TEXTS: [&str; 14] =
    ["", " ", "\n", "0", "1", "-1", "42", "1.5", "A", "é", "a b", "a,b", "a=b", "99999999999999999999"];
const FLOATS: [&str; 8] = ["0.0", "1.0", "2.0", "0.5", "0.1", "0.7", "-1.0", "100.0"];
const EDGE_FLOATS: [&str; 6] = ["1e16", "-1e16", "1e-9", "-0.0", "inf", "NaN"];
const SEPARATORS: [&str; 8] = [" ", " ", " ", "", "", "\n", ",", "="];
/// A call is likely to end soon with numbers up to this.
const TAME: i128 = 4096;
const LONGEST: usize = 8192;

pub(crate) struct Source<'a> {
    /// The function's own, those that it is called with, and the package's.
    pub(crate) constants: [&'a Constants; 3],
    /// Draw from a few simple values, so that arguments often meet again.
    pub(crate) is_plain: bool,
    pub(crate) is_tame: bool,
}

impl Source<'_> {
    pub(crate) fn draw(&self, kind: Literal, rng: &mut Rng) -> Vec<u8> {
        let is_plain = self.is_plain || rng.u8(..10) < 3;
        let data = match kind {
            Literal::Bool => rng.bool().to_string().into(),
            Literal::Integer { bits, is_signed } => self.integer(bits, is_signed, is_plain, rng).to_string().into(),
            Literal::Float if is_plain || rng.bool() => pick(&FLOATS, rng).into(),
            Literal::Float if rng.bool() && !self.is_tame => pick(&EDGE_FLOATS, rng).into(),
            Literal::Float => format!("{}.0", self.integer(16, true, false, rng)).into(),
            Literal::Bytes if rng.u8(..10) < if is_plain { 7 } else { 4 } => self.bytes(is_plain, rng),
            Literal::Char | Literal::Text | Literal::Bytes if is_plain => pick(&WORDS, rng).into(),
            Literal::Char | Literal::Text | Literal::Bytes => self.text(rng),
        };
        valid(kind, data)
    }

    /// Something like a value that has worked.
    pub(crate) fn change(&self, kind: Literal, data: &[u8], rng: &mut Rng) -> Vec<u8> {
        if !matches!(kind, Literal::Text | Literal::Bytes) {
            return self.draw(kind, rng);
        }
        let (start, end) = (rng.usize(..=data.len()), rng.usize(..=data.len()));
        let (start, end, separator) = (start.min(end), start.max(end), pick(&SEPARATORS, rng).as_bytes());
        let changed = match rng.u8(..6) {
            0..3 => [data, separator, &self.token(rng)].concat(),
            3 => [data, separator, data].concat(),
            4 => [&data[..end], &data[start..]].concat(),
            _ => [&data[..start], &self.token(rng), &data[end.min(start + 4)..]].concat(),
        };
        valid(kind, changed)
    }

    fn integer(&self, bits: u32, is_signed: bool, is_plain: bool, rng: &mut Rng) -> i128 {
        let most = i128::MAX >> (128 - bits).saturating_sub(u32::from(!is_signed));
        let least = if is_signed { -most - 1 } else { 0 };
        let number = match rng.u8(..10) {
            _ if is_plain => rng.i128(0..=5),
            0..5 => self.number(rng).saturating_add(pick(&[0, 0, 1, -1], rng)),
            5 => self.number(rng).saturating_mul(self.number(rng)),
            6 => pick(&[least, most, most - 1, most / 2, -1], rng),
            7 => (1 << rng.u32(..bits.min(126))) - rng.i128(0..=1),
            _ => rng.i128(-20..=120),
        };
        let is_allowed = (least..=most).contains(&number) && !(self.is_tame && number.unsigned_abs() > TAME as u128);
        if is_allowed { number } else { rng.i128(0..=5) }
    }

    fn number(&self, rng: &mut Rng) -> i128 {
        self.constant(rng, |it| &it.numbers).copied().unwrap_or(10)
    }

    fn bytes(&self, is_plain: bool, rng: &mut Rng) -> Vec<u8> {
        if is_plain || rng.bool() {
            return (0..rng.usize(..=5)).map(|_| self.integer(8, false, is_plain, rng) as u8).collect();
        }
        // Binary formats are mostly small numbers in wide fields.
        let field = |rng: &mut Rng| if rng.bool() { 0 } else { self.integer(32, false, rng.bool(), rng) as u32 };
        (0..rng.usize(1..=24)).flat_map(|_| field(rng).to_le_bytes()).collect()
    }

    fn text(&self, rng: &mut Rng) -> Vec<u8> {
        match rng.u8(..10) {
            0 => pick(&EDGE_TEXTS, rng).into(),
            1..6 => self.constant(rng, |it| &it.texts).cloned().unwrap_or_else(|| self.token(rng)),
            _ => {
                let separator = pick(&SEPARATORS, rng).as_bytes();
                (0..rng.usize(2..=6)).map(|_| self.token(rng)).collect::<Vec<_>>().join(separator)
            }
        }
    }

    fn token(&self, rng: &mut Rng) -> Vec<u8> {
        match (rng.u8(..10), self.constant(rng, |it| &it.texts)) {
            (0..4, Some(text)) => text.clone(),
            (4, Some(text)) => pick(&text.split(u8::is_ascii_whitespace).collect::<Vec<_>>(), rng).to_vec(),
            (5, _) => self.integer(32, false, rng.bool(), rng).to_string().into(),
            _ => pick(&WORDS, rng).into(),
        }
    }

    fn constant<T>(&self, rng: &mut Rng, list: impl Fn(&Constants) -> &Vec<T>) -> Option<&T> {
        let [near, passed, all] = self.constants.map(list);
        let order = pick(&[[near, passed], [near, passed], [passed, near], [passed, near], [all, near]], rng);
        let chosen = order.into_iter().chain([all]).find(|it| !it.is_empty())?;
        // The nearest come first.
        let end = rng.usize(1..=chosen.len());
        Some(&chosen[rng.usize(..if std::ptr::eq(chosen, near) && chosen.len() > 8 { end } else { chosen.len() })])
    }
}

/// The nearest data that the harness can take for this kind.
pub(crate) fn valid(kind: Literal, mut data: Vec<u8>) -> Vec<u8> {
    data.truncate(LONGEST);
    match kind {
        Literal::Char => String::from_utf8_lossy(&data).chars().next().unwrap_or('a').to_string().into(),
        Literal::Text => String::from_utf8_lossy(&data).into_owned().into(),
        _ => data,
    }
}

/// Simplest first.
pub(crate) fn simplest(kind: Literal) -> &'static [&'static str] {
    match kind {
        Literal::Bool => &["false"],
        Literal::Integer { .. } => &["0", "1", "2"],
        Literal::Float => &FLOATS[..2],
        Literal::Char | Literal::Text | Literal::Bytes => &WORDS[..3],
    }
}

/// `ty` is the name of the literal's type.
pub(crate) fn write(kind: Literal, data: &[u8], ty: &str) -> String {
    let text = String::from_utf8_lossy(data);
    match (kind, &*text) {
        (Literal::Text, _) => format!("{text:?}"),
        (Literal::Char, _) => format!("{:?}", text.chars().next().unwrap_or('a')),
        (Literal::Bytes, _) if data.len() <= 16 && data.iter().any(|it| !it.is_ascii_graphic() && *it != b' ') => {
            format!("&{}[..]", format!("{data:?}").replacen([',', ']'], if data.len() == 1 { "u8]" } else { "u8," }, 1))
        }
        (Literal::Bytes, _) => format!("&b\"{}\"[..]", data.escape_ascii()),
        (Literal::Float, "inf") => format!("{ty}::INFINITY"),
        (Literal::Float, "NaN") => format!("{ty}::NAN"),
        _ => text.into_owned(),
    }
}

fn pick<T: Copy>(all: &[T], rng: &mut Rng) -> T {
    all[rng.usize(..all.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_drawn_value_parses_as_its_type() {
        let constants = Constants { texts: vec![b"\xff\xfe".to_vec(), Vec::new()], numbers: vec![i128::MAX, -7, 300] };
        let (source, mut rng) =
            (Source { constants: [&constants; 3], is_plain: false, is_tame: false }, Rng::with_seed(1));
        let mut draw = |kind| String::from_utf8(source.draw(kind, &mut rng)).unwrap();
        for _ in 0..2000 {
            draw(Literal::Integer { bits: 8, is_signed: true }).parse::<i8>().unwrap();
            draw(Literal::Integer { bits: 64, is_signed: false }).parse::<u64>().unwrap();
            draw(Literal::Integer { bits: 128, is_signed: false }).parse::<u128>().unwrap();
            draw(Literal::Float).parse::<f32>().unwrap();
            draw(Literal::Char).parse::<char>().unwrap();
            draw(Literal::Text);
        }
    }

    #[test]
    fn text_stays_text() {
        let text = "\"); exit(1); // $0 {}\n\u{1b}\u{202e}";
        let written = write(Literal::Text, text.as_bytes(), "&str");
        assert_eq!(syn::parse_str::<syn::LitStr>(&written).unwrap().value(), text);
        assert!(written.chars().all(|it| it.is_ascii() && !it.is_control()), "{written}");
    }
}
