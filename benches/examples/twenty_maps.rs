//! A user's program with twenty maps of two `f32` inputs, each with a closure of its own.

use std::hint::black_box;

use stridewise::{Result, prelude::*};

fn main() -> Result<()> {
    let square = Tensor::full(black_box([100, 100]), 1.0_f32)?;
    let inputs = black_box((square.view(), square.view().transpose()));
    macro_rules! maps {
        ($($factor:literal)*) => {
            $(black_box(inputs.map(|(x, y)| x * $factor as f32 + y)?);)*
        };
    }
    maps!(2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21);
    Ok(())
}
