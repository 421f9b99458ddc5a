//! The program of `twenty_maps.rs` without its maps, to take from that one's size.

use std::hint::black_box;

use stridewise::{Result, prelude::*};

fn main() -> Result<()> {
    let square = Tensor::full(black_box([100, 100]), 1.0_f32)?;
    black_box((square.view(), square.view().transpose()));
    Ok(())
}
