//! Transposes 64 MiB into fresh memory, with and without the kernels' advice to use huge pages.
//! Prints the two medians in seconds.

use std::{hint::black_box, time::Instant};

use stridewise::{Result, prelude::*};

const TURNS: usize = 7;

fn seconds<R>(work: impl FnOnce() -> Result<R>) -> Result<f64> {
    let start = Instant::now();
    black_box(work()?);
    Ok(start.elapsed().as_secs_f64())
}

fn main() -> Result<()> {
    let matrix = Tensor::full([4096, 4096], 1.0_f32)?;
    let turned = matrix.view().transpose();
    let (mut advised, mut plain) = (vec![], vec![]);
    for _ in 0..TURNS {
        advised.push(seconds(|| Ok(turned.to_tensor()?))?);
        plain.push(seconds(|| {
            let mut fresh = Box::<[f32]>::new_uninit_slice(turned.len());
            turned.copy_into(&mut fresh[..])?;
            Ok(fresh)
        })?);
    }
    for (label, mut samples) in [("advised", advised), ("plain", plain)] {
        samples.sort_by(f64::total_cmp);
        println!("{label} {:e}", samples[TURNS / 2]);
    }
    Ok(())
}
