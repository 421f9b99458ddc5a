//! A 2-D max-pool, as a reduction over a view of overlapping windows.

use stridewise::{Result, prelude::*};

/// Pools a batch of shape (images, height, width), with `padding` added on every side.
fn max_pool(batch: &View<f32>, size: usize, step: usize, padding: usize) -> Result<Tensor<f32>> {
    let sides = (padding, padding);
    let padded = batch.pad([(0, 0), sides, sides], PadMode::Constant(f32::NEG_INFINITY))?;
    // Each call adds a last axis that runs inside the window. Nothing is copied.
    let windows = padded.view().windows(1, size, step)?.windows(2, size, step)?;
    Ok(windows.par().max([-2, -1])?)
}

fn main() -> Result<()> {
    let (height, width) = (5, 7);
    let batch = Tensor::from_fn([2, height, width], |at| {
        ((at[0] * 5 + at[1] * 7 + at[2] * 11) % 23) as f32 - 20.0
    })?;
    let pooled = max_pool(&batch.view(), 3, 2, 1)?;
    println!("input:\n{batch:3}\n3 x 3 windows, 2 apart:\n{pooled:3}");

    assert_eq!(pooled.shape(), [2, 3, 4]);
    let around = |at: usize, extent: usize| (2 * at).saturating_sub(1)..extent.min(2 * at + 2);
    for (at, &found) in pooled.view().indexed() {
        let ranges = [at[0]..at[0] + 1, around(at[1], height), around(at[2], width)];
        assert_eq!(batch.view().slice_box(ranges)?.iter().copied().reduce(f32::max), Some(found));
    }
    Ok(())
}
