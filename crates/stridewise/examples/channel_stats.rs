//! Prints the mean, standard deviation and range of each channel of a `.npy` file.
//!
//! `cargo run --release --example channel_stats -- nchw.npy 1`

mod npy;

use anyhow::{Context, Result, bail};
use stridewise::prelude::*;

fn main() -> Result<()> {
    let [input, axis] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: channel_stats IN.npy AXIS, where AXIS runs over the channels");
    };
    let axis: isize = axis.parse().with_context(|| format!("{axis:?} is not an axis"))?;
    let file = npy::Npy::read(input)?;
    let numbers = file.numbers()?;
    let batch = View::new(&numbers, file.layout)?;

    let others = Axes::new(axis, batch.rank())?.complement(batch.rank());
    let (means, variances) = batch.par().mean_variance(others, 0)?;
    let (lows, highs) = (batch.par().min(others)?, batch.par().max(others)?);

    println!("channel {:>14} {:>14} {:>14} {:>14}", "mean", "deviation", "min", "max");
    for channel in 0..means.shape()[0] {
        let [mean, variance, low, high] =
            [&means, &variances, &lows, &highs].map(|column| column[[channel]]);
        println!("{channel:7} {mean:14.6} {:14.6} {low:14.6} {high:14.6}", variance.sqrt());
    }
    Ok(())
}
