//! Rolling: a pad that wraps round, cut off at the input's own shape.

use stridewise_layout::plumbing::PerAxis;

use super::{
    address::{Address, Source},
    elementwise,
    outlet::Outlet,
    pad::pad,
    plain::Operands,
    writer::Destination,
};
use crate::{
    error::Result,
    plan::{
        pad::{PadMode, PadRoute},
        plane::Strided,
    },
};

/// # Safety
/// The outlet has the source's shape and takes its elements, which have no uninitialised byte. Each
/// shift is 0 or below its axis's extent.
pub(crate) unsafe fn roll(
    source: &Source<'_>,
    shifts: &[usize],
    outlet: &Outlet<'_>,
) -> Result<()> {
    let machine = source.machine();
    // SAFETY: either way writes each position once.
    unsafe {
        match PadRoute::rolling(source.layout, shifts, outlet.layout, source.width, machine) {
            Some(route) => pad(source, &route, PadMode::Wrap, outlet),
            None => Destination { outlet, machine, threads: source.threads }.write(&|to| {
                by_blocks(
                    source,
                    shifts,
                    &mut source.layout.shape().iter().copied().collect(),
                    [0; 2],
                    to,
                )
            }),
        }
    }
}

/// Cuts a block in two along each of the first axes that has a shift, and copies the pieces.
///
/// # Safety
/// As for [`roll`], for the block of `shape` at these offsets of the output and of the source.
unsafe fn by_blocks(
    source: &Source<'_>,
    shifts: &[usize],
    shape: &mut PerAxis<usize>,
    [base, first]: [isize; 2],
    to: &Destination<'_>,
) -> Result<()> {
    let strides = [to.outlet.layout.strides(), source.layout.strides()];
    let Some(axis) = shifts.iter().rposition(|&shift| shift > 0) else {
        let strided = &strides.map(|strides| Strided { shape, strides, width: source.width });
        let firsts = &[Address::of(source.at(first))];
        // SAFETY: that is one block of both operands.
        return unsafe {
            elementwise::run(
                &Operands { strided, firsts, base, outlet: to.outlet },
                None,
                Some(to.machine),
                to.threads,
            )
        };
    };
    let (extent, shift) = (shape[axis], shifts[axis]);
    for (len, written, read) in [(shift, 0, extent - shift), (extent - shift, shift, 0)] {
        shape[axis] = len;
        let offsets =
            [base + written as isize * strides[0][axis], first + read as isize * strides[1][axis]];
        // SAFETY: the two pieces cover the block.
        unsafe { by_blocks(source, &shifts[..axis], shape, offsets, to)? };
    }
    shape[axis] = extent;
    Ok(())
}
