//! Holds results against `expect`.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::scalar::{Scalar, Tolerance};

/// Checks every key of `expected`. `tolerance` loosens only `values`.
pub fn keys(found: &Value, expected: &Map<String, Value>, tolerance: Tolerance) -> Result<()> {
    expected.iter().try_for_each(|(key, expected)| {
        let found = found.get(key).with_context(|| format!("the operation gives no `{key}`"))?;
        same(found, expected, if key == "values" { tolerance } else { Tolerance::default() })
            .with_context(|| format!("`{key}`"))
    })
}

fn same(found: &Value, expected: &Value, tolerance: Tolerance) -> Result<()> {
    if let (Value::Array(found), Value::Array(expected)) = (found, expected) {
        ensure!(found.len() == expected.len(), "{} entries, not {}", found.len(), expected.len());
        return found.iter().zip(expected).enumerate().try_for_each(|(at, (found, expected))| {
            same(found, expected, tolerance).with_context(|| format!("entry {at}"))
        });
    }
    let equal = match (Scalar::try_from(found.clone()), Scalar::try_from(expected.clone())) {
        (Ok(found), Ok(expected)) => found.is_near(expected, tolerance),
        _ => found == expected,
    };
    ensure!(equal, "found {found}, expected {expected}");
    Ok(())
}
