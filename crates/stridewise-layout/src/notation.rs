//! The text form `(2,3):(3,1)+0`: shape, strides and signed offset.
//!
//! Users store this text, so whatever parses today must always parse to the same layout.

use core::{fmt, str::FromStr};

use crate::{
    Layout, LayoutError, MAX_RANK, Result,
    shape::{PerAxis, Tuple},
};

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}{:+}", Tuple(self.shape()), Tuple(self.strides()), self.offset)
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Reads what `Display` writes. It also takes white space between the parts, a comma after a
/// list's last number, and no offset for `+0`.
impl FromStr for Layout {
    type Err = LayoutError;

    fn from_str(text: &str) -> Result<Layout> {
        let mut parser = Parser { text, rest: text.trim_start() };
        let shape = parser.tuple::<usize>("an extent")?;
        parser.expect(':', "`:`")?;
        let strides = parser.tuple::<isize>("a stride")?;
        let signed = parser.rest.starts_with(['+', '-']);
        let offset = if signed { parser.number("an offset")? } else { 0 };
        if !parser.rest.is_empty() {
            return Err(parser.error("the end"));
        }
        Layout::new(shape, strides, offset)
    }
}

struct Parser<'a> {
    text: &'a str,
    /// What is left to read. It never starts with white space.
    rest: &'a str,
}

impl Parser<'_> {
    fn error(&self, expected: &'static str) -> LayoutError {
        LayoutError::Syntax { expected, position: self.text.len() - self.rest.len() }
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expect(&mut self, mark: char, expected: &'static str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.error(expected)) }
    }

    fn number<T: TryFrom<i128>>(&mut self, expected: &'static str) -> Result<T> {
        let error = self.error(expected);
        let negative = !self.eat('+') && self.eat('-');
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest.trim_start();
        let value = digits.parse::<i128>().ok().map(|value| if negative { -value } else { value });
        value.and_then(|value| T::try_from(value).ok()).ok_or(error)
    }

    fn tuple<T: TryFrom<i128>>(&mut self, expected: &'static str) -> Result<PerAxis<T>> {
        self.expect('(', "`(`")?;
        let mut items = PerAxis::new();
        while !self.eat(')') {
            if items.len() == MAX_RANK {
                return Err(self.error("`)`, as the rank is at most 64,"));
            }
            items.push(self.number(expected)?);
            if !self.rest.starts_with(')') {
                self.expect(',', "`,` or `)`")?;
            }
        }
        Ok(items)
    }
}
