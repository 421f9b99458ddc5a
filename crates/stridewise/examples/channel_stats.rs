//! Prints the mean, standard deviation and range of each channel of a `.npy` file.
//!
//! `cargo run --release --example channel_stats -- nchw.npy 1`

mod npy;

use anyhow::{Context, Result, bail};
use npyz::TypeChar;
use stridewise::{Number, prelude::*};

fn main() -> Result<()> {
    let [input, axis] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: channel_stats IN.npy AXIS, where AXIS runs over the channels");
    };
    let axis: isize = axis.trim().parse().with_context(|| format!("{axis:?} is not an axis"))?;
    let file = npy::Npy::read(input)?;
    // An `f64` holds every other type exactly.
    match file.kind() {
        Some((TypeChar::Int, 8)) => print_stats(&file.elements::<i64>()?, file.layout, axis),
        Some((TypeChar::Uint, 8)) => print_stats(&file.elements::<u64>()?, file.layout, axis),
        _ => print_stats(&file.numbers()?, file.layout, axis),
    }
}

fn print_stats<T: Number<Real = f64>>(numbers: &[T], layout: Layout, axis: isize) -> Result<()> {
    let batch = View::new(numbers, layout)?;
    let others = Axes::new(axis, batch.rank())?.complement(batch.rank());
    let (means, variances) = batch.par().mean_variance(others, 0)?;
    let (lows, highs) = (batch.par().min(others)?, batch.par().max(others)?);

    // `{:?}` keeps every digit at any scale, where a fixed number of decimals would show zeros.
    println!("channel {:>24} {:>24} {:>24} {:>24}", "mean", "deviation", "min", "max");
    for channel in 0..means.len() {
        let (mean, deviation) = (means[[channel]], variances[[channel]].sqrt());
        let (low, high) = (lows[[channel]], highs[[channel]]);
        println!("{channel:7} {mean:24?} {deviation:24?} {low:24?} {high:24?}");
    }
    Ok(())
}
