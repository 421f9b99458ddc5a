//! Permutes the axes of a `.npy` file of any dtype, in C or Fortran order.
//!
//! `cargo run --release --example permute_npy -- nchw.npy 0,2,3,1 nhwc.npy`

mod npy;

use std::num::ParseIntError;

use anyhow::{Context, Result, bail};
use stridewise::prelude::*;

/// Reads `2,0,1` or `2 0 1`, bare or as Python prints a tuple, a list or an array.
fn parse_axes(text: &str) -> Result<Vec<isize>, ParseIntError> {
    let text = text.trim();
    let inside = |(open, close)| text.strip_prefix::<char>(open)?.strip_suffix::<char>(close);
    let list = [('(', ')'), ('[', ']')].into_iter().find_map(inside).unwrap_or(text).trim();
    if list.contains(',') {
        list.split_terminator(',').map(|axis| axis.trim().parse()).collect()
    } else {
        list.split_whitespace().map(str::parse).collect()
    }
}

fn main() -> Result<()> {
    let [input, axes, output] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: permute_npy IN.npy AXES OUT.npy, with AXES such as 2,0,1");
    };
    let order = parse_axes(axes)
        .with_context(|| format!("{axes:?} is not a list of axes such as 2,0,1"))?;
    let file = npy::Npy::read(input)?;

    // A copy needs only the width of an element, so one plan serves every dtype.
    let from = file.layout.permute(order)?;
    let to = Layout::row_major(from.shape())?;
    let plan = CopyPlan::new(&from, &to, file.width)?;
    let mut permuted = vec![0; to.len() * file.width];
    plan.run_bytes(&file.bytes, &from, &mut permuted, &to, Threads::CURRENT_POOL)?;

    npy::write_bytes(output, &file.dtype, to.shape(), &permuted)?;
    println!("{:?} to {:?} by a {plan}", file.layout.shape(), to.shape());
    Ok(())
}
