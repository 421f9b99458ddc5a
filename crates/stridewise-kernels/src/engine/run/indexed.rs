//! A map whose closure is given each element's coordinates.
//!
//! The driver is shown a row-major output, so that an offset is a position. This loop turns that into
//! coordinates, and those into the real offset.

use std::marker::PhantomData;

use stridewise_output::plumbing::{Runs, Sink};

use super::outlet::{Feeds, RowLoop};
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
    unsafe fn run(&self, stores: &mut Stores<'_>, runs: &Runs, feeds: &Feeds) {
        for run in 0..runs.count {
            let (first, values) = (runs.offset(run, 0), feeds.start(0, run).cast());
            // SAFETY: this is one of the caller's runs.
            unsafe { self.put_run(stores, first, runs.step, runs.len, values) };
        }
    }
}

impl<S: Sink, F: Fn([usize; N], T) -> S::Value, T, const N: usize> Indexed<'_, S, F, T, N> {
    /// # Safety
    /// The duties of [`RowLoop::run`], for one run.
    #[inline(always)]
    unsafe fn put_run(
        &self,
        stores: &mut Stores<'_>,
        first: isize,
        step: isize,
        len: usize,
        values: *const T,
    ) {
        let (layout, closure) = (self.sink.layout(), &self.closure);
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
                self.sink.put_runs(
                    stores,
                    Runs::one(offset, stride, count),
                    #[inline(always)]
                    move |_, index| {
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
