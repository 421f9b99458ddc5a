//! Reading einops' notation, such as `b (h p) ... -> b h (p ...)`.

use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::fmt;

use crate::{LayoutError, MAX_PATTERN_BYTES, Result, shape::PerAxis};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Term<'p> {
    Name(&'p str),
    /// An axis with no name, of an extent above 1. A `1` stands for no term at all.
    Count(usize),
    Ellipsis,
}

impl fmt::Display for Term<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Term::Name(name) => write!(f, "`{name}`"),
            Term::Count(count) => write!(f, "`{count}`"),
            Term::Ellipsis => f.write_str("`...`"),
        }
    }
}

/// A term, and its byte in the text.
pub(crate) type Word<'p> = (Term<'p>, usize);

/// The factors of one axis, slowest first; or a bare `...`.
pub(crate) struct Group<'p> {
    pub words: PerAxis<Word<'p>>,
    pub position: usize,
    pub is_bracketed: bool,
}

impl Group<'_> {
    /// Whether it stands for any number of axes.
    pub fn is_ellipsis(&self) -> bool {
        !self.is_bracketed && matches!(self.words[..], [(Term::Ellipsis, _)])
    }
}

pub(crate) fn words<'g, 'p>(side: &'g [Group<'p>]) -> impl Iterator<Item = Word<'p>> + 'g {
    side.iter().flat_map(|group| group.words.iter().copied())
}

pub(crate) fn has(side: &[Group<'_>], term: Term<'_>) -> bool {
    words(side).any(|word| word.0 == term)
}

/// A pattern that makes sense by itself: no side repeats a term, and the output has all the input's.
pub(crate) struct Pattern<'p> {
    text: &'p str,
    pub input: Vec<Group<'p>>,
    pub output: Vec<Group<'p>>,
}

impl<'p> Pattern<'p> {
    pub fn parse(text: &'p str) -> Result<Self> {
        if text.len() > MAX_PATTERN_BYTES {
            return Err(LayoutError::PatternTooLong { len: text.len() });
        }
        let mut pattern = Pattern { text, input: Vec::new(), output: Vec::new() };
        let arrow = text.find("->");
        pattern.input = pattern.side(0, arrow.unwrap_or(text.len()))?;
        let arrow = arrow.ok_or_else(|| pattern.error(text.len(), "`->` is missing".into()))?;
        pattern.output = pattern.side(arrow + "->".len(), text.len())?;
        pattern.check()?;
        Ok(pattern)
    }

    pub fn error(&self, position: usize, problem: String) -> LayoutError {
        LayoutError::BadPattern { pattern: self.text.to_string(), position, problem }
    }

    /// The groups between two bytes of the text.
    fn side(&self, start: usize, end: usize) -> Result<Vec<Group<'p>>> {
        let (mut groups, mut open) = (Vec::new(), None::<Group<'p>>);
        let mut rest = self.text[start..end].trim_start();
        while let Some(token) = first_token(rest) {
            let position = end - rest.len();
            rest = rest[token.len()..].trim_start();
            let group = |words, is_bracketed| Group { words, position, is_bracketed };
            let refusal = |problem: &str| Err(self.error(position, problem.into()));
            match (token, &mut open) {
                ("(", None) => open = Some(group(PerAxis::new(), true)),
                ("(", Some(_)) => return refusal("parentheses cannot be nested"),
                (")", None) => return refusal("this `)` has no `(`"),
                (")", Some(_)) => groups.extend(open.take()),
                (_, open) => {
                    let term = term(token).map_err(|problem| self.error(position, problem))?;
                    let word = term.map(|term| (term, position));
                    match open {
                        Some(open) => open.words.extend(word),
                        None => groups.push(group(word.into_iter().collect(), false)),
                    }
                }
            }
        }
        match open {
            Some(group) => Err(self.error(group.position, "this `(` has no `)`".into())),
            None => Ok(groups),
        }
    }

    fn check(&self) -> Result<()> {
        for side in [&self.input, &self.output] {
            for (number, (term, position)) in words(side).enumerate() {
                let is_repeated = words(side).take(number).any(|word| word.0 == term);
                if is_repeated && !matches!(term, Term::Count(_)) {
                    return Err(self.error(position, format!("{term} stands twice on one side")));
                }
            }
        }
        for group in &self.input {
            for &(term, position) in &group.words {
                let problem = match term {
                    Term::Count(_) => "needs a name in the input, and its size given",
                    Term::Ellipsis if group.is_bracketed => "cannot be in the input's parentheses",
                    _ if !has(&self.output, term) => "is missing from the output",
                    _ => continue,
                };
                return Err(self.error(position, format!("{term} {problem}")));
            }
        }
        match words(&self.output).find(|word| word.0 == Term::Ellipsis) {
            Some((term, position)) if !has(&self.input, term) => {
                Err(self.error(position, format!("{term} is missing from the input")))
            }
            _ => Ok(()),
        }
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// A word, `...`, or one other character.
fn first_token(text: &str) -> Option<&str> {
    let len = match text.chars().next()? {
        first if is_in_word(first) => text.find(|next| !is_in_word(next)).unwrap_or(text.len()),
        _ if text.starts_with("...") => "...".len(),
        first => first.len_utf8(),
    };
    Some(&text[..len])
}

/// What a token other than a parenthesis stands for, or what is wrong with it.
fn term(token: &str) -> Result<Option<Term<'_>>, String> {
    match token {
        // Editors turn three dots into one character.
        "..." | "…" => Ok(Some(Term::Ellipsis)),
        _ if token.starts_with(|first: char| first.is_ascii_digit()) => match token.parse() {
            Ok(0) | Err(_) => Err(format!("`{token}` is neither a name nor an extent from 1 up")),
            Ok(1) => Ok(None),
            Ok(count) => Ok(Some(Term::Count(count))),
        },
        _ if token.starts_with('_') || token.ends_with('_') => {
            Err(format!("the name `{token}` starts or ends with `_`"))
        }
        _ if token.starts_with(is_in_word) => Ok(Some(Term::Name(token))),
        _ => {
            Err(format!("expected a name, a number, `...`, parentheses or one `->`, not {token:?}"))
        }
    }
}
