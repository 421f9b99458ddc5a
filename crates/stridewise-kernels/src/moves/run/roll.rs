//! Rolling: a pad that wraps round, cut off at the input's own shape.

use bytemuck::NoUninit;
use stridewise_layout::plumbing::PerAxis;

use super::pad::by_route;
use crate::engine::{
    Address, Destination, Operand, Operands, Outlet, Receiver, Source, Strided, elementwise,
};
use crate::error::Result;
use crate::moves::plan::pad::{PadMode, PadRoute};

/// Panics unless there is a shift for each axis, which is 0 or below its extent.
pub(crate) fn roll<T: NoUninit + Send + Sync, D: Receiver<T>>(
    source: Operand<'_, T>,
    shifts: &[usize],
    target: D,
) -> Result<D::Done> {
    let shape = source.layout.shape();
    assert!(
        shifts.len() == shape.len()
            && shifts.iter().zip(shape).all(|(&shift, &extent)| shift < extent.max(1))
    );
    // SAFETY: the outlet has the source's shape and type, and every position is then written.
    unsafe { target.receive(shape, source.width, |outlet| roll_into(&source, shifts, outlet)) }
}

/// # Safety
/// The outlet has the source's shape and takes its elements, which have no uninitialised byte. Each
/// shift is 0 or below its axis's extent.
unsafe fn roll_into(source: &Source<'_>, shifts: &[usize], outlet: &Outlet<'_>) -> Result<()> {
    let machine = source.machine();
    // SAFETY: either way writes each position once.
    unsafe {
        match PadRoute::rolling(source.layout, shifts, outlet.layout, source.width, machine) {
            Some(route) => by_route(source, &route, PadMode::Wrap, outlet),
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
