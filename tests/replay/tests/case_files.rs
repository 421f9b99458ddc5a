//! The kept case files pass, and the runner fails what it should.

use serde_json::{Value, json};
use stridewise_replay::cases::Report;

fn run(text: &str) -> Report {
    let mut report = Report::default();
    report.run("cases", text);
    report
}

#[test]
fn field_cases_pass() {
    let needs_64_bits = ["past 32 bits", "product wraps to 10", "empty but overflowing"];
    let fits = |line: &&str| usize::BITS == 64 || !needs_64_bits.iter().any(|n| line.contains(n));
    let lines: Vec<_> = include_str!("../cases/field.jsonl").lines().filter(fits).collect();
    let report = run(&lines.join("\n"));
    assert!(report.failures.is_empty(), "{:#?}", report.failures);
    assert_eq!(report.passed, lines.len());
}

/// Results that are in range although something on the way to them is not, and each kernel's edges.
#[test]
fn range_and_edge_cases_pass() {
    for text in [include_str!("../cases/range.jsonl"), include_str!("../cases/kernels.jsonl")] {
        let report = run(text);
        assert!(report.failures.is_empty(), "{:#?}", report.failures);
        assert_eq!(report.passed, text.lines().count());
    }
}

/// A right case with some fields replaced.
fn altered(changes: Value) -> Report {
    let mut case = json!({
        "name": "rows", "op": "sum", "axes": [1], "shape": [2, 2], "strides": [2, 1], "offset": 0,
        "dtype": "f32", "data": [1, 2, 3, 4], "expect": { "shape": [2], "values": [3, 7.0] },
    });
    case.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    run(&case.to_string())
}

#[test]
fn right_cases_pass() {
    for changes in [
        json!({}),
        json!({ "rtol": 0.01, "expect": { "values": [3.02, 7] } }),
        json!({ "atol": 0.05, "expect": { "values": [3.04, 6.96] } }),
        json!({ "atol": 0.05, "rtol": 0.01, "expect": { "values": [3.07, 7.1] } }),
        json!({ "op": "std", "data": [1, 5, 3, 9], "expect": { "values": [2, 3] } }),
        json!({ "op": "product", "expect": { "values": [2, 12] } }),
        json!({ "op": "norm2", "data": [3, 4, 5, 12], "expect": { "values": [5, 13] } }),
        json!({ "data": ["-nan", 1, -0.0, -0.0], "expect": { "values": ["nan", 0] } }),
        json!({ "axes": [2], "expect": "error" }),
        json!({ "strides": [1], "expect": "error" }),
    ] {
        let report = altered(changes);
        assert_eq!(report.passed, 1, "{:?}", report.failures);
    }
}

#[test]
fn wrong_cases_fail_and_say_why() {
    let big = 1_i64 << 60;
    for (changes, reason) in [
        (json!({ "expect": { "values": [3, 7.0000001] } }), "entry 1: found 7.0"),
        (json!({ "expect": { "values": [3] } }), "2 entries, not 1"),
        (json!({ "expect": { "values": [3, "nan"] } }), "expected \"nan\""),
        (json!({ "rtol": 0.01, "expect": { "values": [3.1, 7] } }), "entry 0"),
        (json!({ "rtol": 0.01, "expect": { "values": ["inf", 7] } }), "entry 0"),
        (json!({ "atol": 0.05, "expect": { "values": [3, 7.1] } }), "entry 1"),
        (json!({ "atol": 2, "rtol": 0.9, "expect": { "shape": [3] } }), "`shape`"),
        (
            json!({ "dtype": "i64", "data": [big, 1, 0, 0], "expect": { "values": [big, 0] } }),
            "found",
        ),
        (json!({ "expect": { "indices": [3, 7] } }), "gives no `indices`"),
        (json!({ "expect": "error" }), "an error was expected"),
        (json!({ "expect": "fine" }), "neither"),
        (json!({ "axes": [2] }), "refused: axis 2 is out of range for rank 2"),
        (json!({ "op": "fold", "expect": "error" }), "unknown variant `fold`"),
        (json!({ "dtype": "c64", "expect": "error" }), "unknown variant `c64`"),
        (json!({ "op": "cumsum", "expect": "error" }), "missing field `axis`"),
    ] {
        let Report { passed, failures } = altered(changes);
        assert!(passed == 0 && failures[0].contains(reason), "{reason}: {failures:?}");
        assert!(failures[0].starts_with("cases:1: \"rows\""), "{failures:?}");
    }
    assert!(run("{").failures[0].contains("not JSON"));
}

#[test]
#[cfg(panic = "unwind")]
fn a_panic_is_not_an_error() {
    let report = altered(json!({ "data": { "fill": 0, "len": usize::MAX }, "expect": "error" }));
    assert!(report.failures[0].contains("panicked"), "{:?}", report.failures);
}
