//! Runs case files through the public API. docs/testing.md describes the format.

mod bytes;
mod compare;
mod format;
mod kernels;
mod layouts;
mod moves;
mod scalar;

use std::panic::catch_unwind;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_json::Value;

use self::format::{Case, LayoutOp};

/// An operation's results under the keys of `expect`, or the library's refusal.
type Outcome = stridewise::Result<Value>;

/// What became of some cases.
#[derive(Debug, Default)]
pub struct Report {
    /// How many passed.
    pub passed: usize,
    /// A line for each that failed.
    pub failures: Vec<String>,
}

impl Report {
    /// Runs each line of `text`. `source` names it in the failures.
    pub fn run(&mut self, source: &str, text: &str) {
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            match check_line(line) {
                Ok(()) => self.passed += 1,
                Err(error) => self.failures.push(format!("{source}:{number}: {error:#}")),
            }
        }
    }
}

fn check_line(line: &str) -> Result<()> {
    let json: Value = serde_json::from_str(line).context("not JSON")?;
    let verdict = catch_unwind(|| check(&json)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        Err(anyhow!("panicked: {}", message.or(panic.downcast_ref().copied()).unwrap_or("?")))
    });
    verdict.context(json["name"].to_string())
}

/// A malformed case is an error of this function and never an [`Outcome`], so that it cannot
/// satisfy `"expect": "error"`.
fn check(json: &Value) -> Result<()> {
    let case = Case::deserialize(json)?;
    let outcome = if json.get("dtype").is_some() && !LayoutOp::NAMES.contains(&case.op.as_str()) {
        kernels::run(&case, json)?
    } else {
        layouts::run(&case, &LayoutOp::deserialize(json).context("as a case without memory")?)
    };
    match (&case.expect, outcome) {
        (Value::Object(expected), Ok(found)) => compare::keys(&found, expected, case.tolerance),
        (Value::Object(_), Err(error)) => bail!("refused: {error}"),
        (expect, Err(_)) if expect == "error" => Ok(()),
        (expect, Ok(_)) if expect == "error" => bail!("succeeded, but an error was expected"),
        (expect, _) => bail!("`expect` is {expect}, neither \"error\" nor an object"),
    }
}
