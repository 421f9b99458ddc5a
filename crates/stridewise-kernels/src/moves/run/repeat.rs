//! Repeating and tiling: a copy of the input with a broadcast axis beside each of its own.

use bytemuck::NoUninit;
use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Layout, Shape};

use crate::engine::{Operand, Operands, Outlet, Receiver, Source, Strided, elementwise};
use crate::error::Result;

pub(crate) fn repeat<T: NoUninit + Send + Sync, D: Receiver<T>>(
    source: Operand<'_, T>,
    repeats: Repeats<'_>,
    target: D,
) -> Result<D::Done> {
    let shape: Shape = repeats
        .axes(source.layout)
        .map(|(extent, _, count)| extent.saturating_mul(count))
        .collect();
    // SAFETY: the outlet has that shape and the source's type, and every position is then written.
    unsafe { target.receive(&shape, source.width, |outlet| repeats.run(&source, outlet)) }
}

#[derive(Clone, Copy)]
pub(crate) struct Repeats<'r> {
    /// They line up with the input's axes from the end.
    pub counts: &'r [usize],
    /// Whether each slice is repeated, or else the whole axis.
    pub of_each: bool,
}

impl Repeats<'_> {
    /// The input's extent and stride, and the count, for each axis of the output.
    pub fn axes(self, input: &Layout) -> impl Iterator<Item = (usize, isize, usize)> {
        (1..=self.counts.len().max(input.rank())).rev().map(move |from_end| {
            let (extent, stride) = input
                .rank()
                .checked_sub(from_end)
                .map_or((1, 0), |axis| (input.shape()[axis], input.strides()[axis]));
            (
                extent,
                stride,
                self.counts.len().checked_sub(from_end).map_or(1, |axis| self.counts[axis]),
            )
        })
    }

    /// # Safety
    /// The outlet has the shape of the result, and takes the source's elements, which have no
    /// uninitialised byte.
    unsafe fn run(self, source: &Source<'_>, outlet: &Outlet<'_>) -> Result<()> {
        if outlet.layout.is_empty() {
            return Ok(());
        }
        let (mut shape, mut strides) = (PerAxis::new(), [PerAxis::new(), PerAxis::new()]);
        for ((extent, stride, count), &step) in
            self.axes(source.layout).zip(outlet.layout.strides())
        {
            let [outer, inner] = if self.of_each {
                [(extent, stride), (count, 0)]
            } else {
                [(count, 0), (extent, stride)]
            };
            for ((extent, from), to) in
                [(outer, step.wrapping_mul(inner.0 as isize)), (inner, step)]
            {
                if extent > 1 {
                    shape.push(extent);
                    strides[0].push(to);
                    strides[1].push(from);
                }
            }
        }
        let strided = &[0, 1].map(|side| Strided {
            shape: &shape,
            strides: &strides[side],
            width: source.width,
        });
        let operands = Operands { strided, firsts: &[source.first()], base: 0, outlet };
        // SAFETY: splitting each axis in two keeps the outlet's positions, and their order.
        unsafe { elementwise::run(&operands, None, source.machine, source.threads) }
    }
}
