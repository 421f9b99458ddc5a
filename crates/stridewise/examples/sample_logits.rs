//! Samples a token from each row of a `.npy` file of logits: it keeps the top `K`, then the fewest
//! of those that hold `P` of their probability.
//!
//! `cargo run --release --example sample_logits -- logits.npy 50 0.9`

mod npy;

use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail, ensure};
use stridewise::prelude::*;

fn main() -> Result<()> {
    let [input, k, p] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: sample_logits LOGITS.npy K P, with the vocabulary on the last axis");
    };
    let k: NonZeroUsize = k.parse().with_context(|| format!("K must be 1 or more, not {k:?}"))?;
    let fraction = p.parse().ok().filter(|p: &f64| (0.0..=1.0).contains(p));
    let p = fraction.with_context(|| format!("P must be from 0 to 1, not {p:?}"))?;
    let file = npy::Npy::read(input)?;
    let numbers = file.numbers()?;
    let logits = View::new(&numbers, file.layout)?;

    let (top, tokens) = logits.par().top_k(-1, k.get())?;
    let masses = top.softmax(-1)?.cumsum(-1)?;

    let rows = masses.as_slice().chunks(k.get()).zip(tokens.as_slice().chunks(k.get()));
    for (row, (masses, tokens)) in rows.enumerate() {
        let total = masses[k.get() - 1];
        ensure!(total.is_finite(), "row {row} has a NaN, or its best logit is infinite");
        let last = masses.partition_point(|&mass| mass < p * total);
        let draw = fastrand::f64() * masses[last];
        let token = tokens[masses.partition_point(|&mass| mass < draw)];
        println!("row {row}: token {token} from {:?}", &tokens[..=last]);
    }
    Ok(())
}
