//! Permutes the axes of a `.npy` file of any dtype, in C or Fortran order.
//!
//! `cargo run --release --example permute_npy -- nchw.npy 0,2,3,1 nhwc.npy`

mod npy;

use anyhow::{Context, Result, bail};
use stridewise::prelude::*;

fn main() -> Result<()> {
    let [input, axes, output] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: permute_npy IN.npy AXES OUT.npy, with AXES such as 2,0,1");
    };
    let order: Result<Vec<isize>, _> = axes.split_terminator(',').map(str::parse).collect();
    let order = order.with_context(|| format!("{axes:?} is not a list of axes such as 2,0,1"))?;
    let file = npy::Npy::read(input)?;

    // A copy needs only the width of an element, so one plan serves every dtype.
    let from = file.layout.permute(order)?;
    let to = Layout::row_major(from.shape())?;
    let plan = CopyPlan::new(&from, &to, file.width)?;
    let mut permuted = vec![0; to.len() * file.width];
    plan.run_bytes(&file.bytes, &from, &mut permuted, &to, Threads::CURRENT_POOL)?;

    npy::write(output, file.header.dtype(), to.shape(), &permuted)?;
    println!("{:?} to {:?} by a {plan}", file.layout.shape(), to.shape());
    Ok(())
}
