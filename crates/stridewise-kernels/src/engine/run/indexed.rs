//! A map whose closure is given each element's coordinates.
//!
//! The driver is shown a row-major output, so that an offset is a position. This loop turns that into
//! coordinates, and those into the real offset.

use std::marker::PhantomData;

use stridewise_output::plumbing::Sink;

use super::outlet::{RowLoop, Starts};
use super::stores::Stores;
use crate::engine::arch::unaligned;

/// A sink of rank `N`, and a closure of coordinates and a `T`.
pub(crate) struct Indexed<'i, S, F, T, const N: usize> {
    pub sink: &'i S,
    pub closure: F,
    pub element: PhantomData<fn(T)>,
}

impl<S: Sink + Sync, F: Fn([usize; N], T) -> S::Value + Sync, T, const N: usize> RowLoop
    for Indexed<'_, S, F, T, N>
{
    unsafe fn run(
        &self,
        stores: &mut Stores<'_>,
        first: isize,
        step: isize,
        len: usize,
        inputs: &Starts,
    ) {
        let (layout, closure, values) = (self.sink.layout(), &self.closure, inputs[0].cast::<T>());
        let (shape, strides) = (&layout.shape()[..N], &layout.strides()[..N]);
        let (mut coords, mut done) = ([0; N], 0);
        while done < len {
            if done == 0 || step != 1 {
                let mut rest = (first + done as isize * step) as usize;
                for axis in (0..N).rev() {
                    (coords[axis], rest) = (rest % shape[axis], rest / shape[axis]);
                }
            }
            let count = match (shape.last(), coords.last()) {
                (Some(extent), Some(at)) if step == 1 => (extent - at).min(len - done),
                _ => 1,
            };
            let (offset, stride) =
                (layout.wrapping_offset_of(coords), strides.last().copied().unwrap_or(1));
            // SAFETY: these are `count` of the caller's positions, along the last axis, and their values.
            unsafe {
                self.sink.put_run(
                    stores,
                    offset,
                    stride,
                    count,
                    #[inline(always)]
                    move |index| {
                        let coords = std::array::from_fn(|axis| {
                            coords[axis] + if axis + 1 == N { index } else { 0 }
                        });
                        closure(coords, unaligned::read(values.add(done + index)))
                    },
                );
            }
            done += count;
            for axis in (0..N).rev() {
                coords[axis] = if axis + 1 < N && coords[axis] + 1 < shape[axis] {
                    coords[axis] + 1
                } else {
                    0
                };
                if coords[axis] > 0 {
                    break;
                }
            }
        }
    }
}
