//! Statistics over time for each cell of a `.npy` cube whose gaps are NaN, such as daily sea
//! temperatures. Time is the first axis.
//!
//! `cargo run --release --example cube_with_gaps -- sst.npy 30 sst`
//!
//! That writes `sst_mean.npy`, `sst_quantiles.npy` (10%, 50% and 90% along the first axis) and
//! `sst_moving_mean.npy` (over 30 steps).

mod npy;

use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail};
use stridewise::prelude::*;

fn main() -> Result<()> {
    let [input, window, prefix] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: cube_with_gaps CUBE.npy WINDOW PREFIX, with time on the first axis");
    };
    let window: NonZeroUsize = window
        .trim()
        .parse()
        .with_context(|| format!("WINDOW must be 1 or more, not {window:?}"))?;
    let file = npy::Npy::read(input)?;
    let numbers = file.numbers()?;
    let cube = View::new(&numbers, file.layout)?;

    // The windows are a view with a new last axis. Their length does not change the time taken.
    let windows = cube.windows(0, window.get(), 1)?;
    let results = [
        ("mean", cube.par().mean(SkipNan(0))?),
        ("quantiles", cube.par().quantiles(SkipNan(0), [0.1, 0.5, 0.9])?),
        ("moving_mean", windows.par().mean(SkipNan(-1))?),
    ];
    for (name, result) in results {
        npy::write(&format!("{prefix}_{name}.npy"), &result)?;
    }

    let counts = cube.par().count(0)?;
    let (present, seen) = (counts.sum(Axes::ALL)?[[]], counts.count_nonzero(Axes::ALL)?[[]]);
    println!("{present} of {} values are present, in {seen} of {} cells", cube.len(), counts.len());
    Ok(())
}
