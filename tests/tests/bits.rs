//! Float results have the same bits on every processor: their hashes are pinned in `bits.txt`.
//!
//! When the order of arithmetic changes on purpose, `cargo xtask snapshot --accept` rewrites that
//! file. It is compiled in, because a test on wasm32 has no files.
#![cfg(not(miri))]

use std::{env, fmt::Write, fs};

use half::{bf16, f16};
use stridewise::{Float, Number, Result, prelude::*};
use stridewise_testkit::{Rng, buffer_len};

/// A name, a layout and the axes to reduce. A scan takes the first of them.
type Traversal = (&'static str, &'static str, &'static [usize]);

const TRAVERSALS: &[Traversal] = &[
    ("tiny rows", "(3,5):(5,1)", &[1]),
    ("long rows", "(7,5003):(5003,1)", &[1]),
    ("columns", "(301,203):(203,1)", &[0]),
    ("tiny columns", "(5,3):(3,1)", &[0]),
    ("tiny whole", "(4,7):(7,1)", &[0, 1]),
    ("small rows", "(8,37):(37,1)", &[1]),
    ("medium rows", "(41,203):(203,1)", &[1]),
    ("short rows", "(1001,7):(7,1)", &[1]),
    ("short columns", "(3,2003):(2003,1)", &[0]),
    ("interleaved", "(5003,3):(3,1)", &[0]),
    ("woven", "(37,50,7):(350,7,1)", &[0, 2]),
    ("woven in threes", "(37,20,5,3):(300,15,3,1)", &[0, 2]),
    ("stacked", "(67,41,21):(861,21,1)", &[1]),
    ("stacked pools", "(67,2,9,3):(54,27,3,1)", &[1, 3]),
    ("pools", "(5,3,301,2):(1806,602,2,1)", &[1, 3]),
    ("stepped rows", "(19,701):(2111,3)", &[1]),
    ("stepped columns", "(211,67):(140,2)", &[0]),
    ("padded pixels", "(2003,3):(4,1)", &[0]),
    ("padded whole", "(101,45):(50,1)", &[0, 1]),
    ("reversed rows", "(9,1003):(1003,-1)+1002", &[1]),
    ("reversed columns", "(203,67):(-67,1)+13534", &[0]),
    ("transposed", "(203,67):(1,203)", &[1]),
    ("broadcast", "(301,67):(0,1)", &[0]),
    ("per channel", "(6,5,13,17):(1105,221,17,1)", &[0, 2, 3]),
    ("alternate axes", "(11,6,13,40):(3120,520,40,1)", &[0, 2]),
    ("windows along", "(3,2000,21):(2020,1,1)", &[2]),
    ("windows down", "(50,40,41):(40,1,40)", &[2]),
    ("windows in pieces", "(20,70,60):(70,1,70)", &[2]),
    // Over 1 MiB with few results, so that each result is cut into segments for threads to share.
    ("large lane", "(400009):(1)", &[0]),
    ("large rows", "(3,140009):(140009,1)", &[1]),
    ("large interleaved", "(140009,3):(3,1)", &[0]),
    ("large columns", "(2003,211):(211,1)", &[0]),
    ("large woven", "(1201,50,7):(350,7,1)", &[0, 2]),
];

/// The halves share their arithmetic with `f32`, so the first few are enough for them.
const FOR_HALVES: usize = 3;

/// FNV-1a of the values as `f64`s, which hold each exactly.
fn hash<T: Number>(results: Tensor<T>) -> u32 {
    let values = results.into_iter().map(|value| value.cast::<f64>());
    // Which NaN comes out is not promised, and an infinity would hide the arithmetic.
    let values = values.inspect(|value| assert!(value.is_finite(), "a result is {value}"));
    let bytes = values.flat_map(f64::to_le_bytes);
    bytes.fold(0x811C_9DC5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Values between `low` and `high`. The seed is fixed, and no draw depends on the pointer width.
fn uniform<T: Number>(len: usize, low: f64, high: f64) -> Vec<T> {
    let mut rng = Rng::with_seed(1);
    let mut fraction = move || (rng.u64(..) >> 11) as f64 / (1_u64 << 53) as f64;
    (0..len).map(|_| (low + fraction() * (high - low)).cast()).collect()
}

/// A line of hashes for each traversal, after checking that every SIMD level gives the same.
fn lines<T: Float>(dtype: &str, traversals: &[Traversal]) -> Result<String> {
    let mut text = String::new();
    for &(name, layout, axes) in traversals {
        let layout: Layout = layout.parse()?;
        let terms = uniform::<T>(buffer_len(&layout), -1.0, 3.0);
        // So near 1 that the longest product stays in range.
        let factors = uniform::<T>(terms.len(), 0.99, 1.01);
        let (terms, factors) = (View::new(&terms, layout.clone())?, View::new(&factors, layout)?);
        let mut first = None;
        for level in SimdLevel::available() {
            let machine = Machine::host().with_simd(level);
            let (terms, factors) = (terms.with_machine(machine), factors.with_machine(machine));
            let hashes = [
                hash(terms.sum(axes)?),
                hash(terms.mean(axes)?),
                hash(terms.variance(axes, 0)?),
                hash(terms.norm2(axes)?),
                hash(factors.product(axes)?),
                hash(terms.cumsum(axes[0])?),
                hash(terms.variance(SkipNan(axes), 0)?),
                hash(terms.log_softmax(axes)?),
                hash(terms.normalize(ops::LayerNorm::new(1e-5), axes)?),
            ];
            assert_eq!(hashes, *first.get_or_insert(hashes), "{dtype} {name} on {level}");
        }
        let hashes = first.expect("there is a level").map(|hash| format!("{hash:08x}"));
        writeln!(text, "{dtype:5}{name:18}{}", hashes.join(" ")).unwrap();
    }
    Ok(text)
}

#[test]
fn float_results_keep_their_bits() -> Result<()> {
    let found = [
        "type traversal         sum      mean     variance norm2    product  cumsum   skipping softmax  layer\n".into(),
        lines::<f32>("f32", TRAVERSALS)?,
        lines::<f64>("f64", TRAVERSALS)?,
        lines::<f16>("f16", &TRAVERSALS[..FOR_HALVES])?,
        lines::<bf16>("bf16", &TRAVERSALS[..FOR_HALVES])?,
    ]
    .concat();
    // The switch that rewrites the other snapshots.
    if env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bits.txt"), found).unwrap();
        return Ok(());
    }
    let pinned = include_str!("bits.txt");
    for (found, pinned) in found.lines().zip(pinned.lines()) {
        assert_eq!(found, pinned, "if this is meant, run `cargo xtask snapshot --accept`");
    }
    assert_eq!(found.lines().count(), pinned.lines().count(), "the traversals have changed");
    Ok(())
}
