//! Subtracts from each plane of a batch its own mean.

use stridewise_tad::{TadError, TadExt, Tensor};

fn main() -> Result<(), TadError> {
    let mut batch = Tensor::from_vec((0..24).map(|n| (n * n % 7) as f32).collect(), [2, 2, 2, 3])?;
    for mut plane in batch.tads_mut([2, 3])? {
        let mean = plane.iter().sum::<f32>() / plane.len() as f32;
        plane.iter_mut().for_each(|x| *x -= mean);
    }
    println!("{batch:5.2}");
    Ok(())
}
