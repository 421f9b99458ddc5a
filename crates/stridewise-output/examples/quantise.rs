//! Quantises floats into every other byte of a buffer, and keeps the rounding errors beside them.

use stridewise_output::{LaneMut, Output, OutputError};

fn main() -> Result<(), OutputError> {
    let (mut bytes, mut errors) = ([0_u8; 8], [0.0_f32; 4]);
    let both = LaneMut::new(&mut bytes, 0, 4, 2)?.zip(&mut errors)?;
    let quantise = |x: f32| {
        let level = (x * 255.0).round();
        (level as u8, x - level / 255.0)
    };
    both.transform(quantise).fill_from([0.0, 0.1, 0.5, 1.0])?;
    println!("bytes  {bytes:?}\nerrors {errors:?}");
    Ok(())
}
