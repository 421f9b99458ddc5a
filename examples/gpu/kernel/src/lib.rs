//! Averages a strided `f32` tensor over two axes and stores the means as bytes, with a gamma of 2.2.
//!
//! [`Job::run_one`] is the work of one GPU thread, and the CPU runs the very same function.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, stdarch_nvptx))]

#[cfg(target_arch = "nvptx64")]
mod device;

use core::slice;

use stridewise_access::{AccessError, Accessor, Layout};
use stridewise_index::OffsetCalculator;
use stridewise_layout::Axes;
use stridewise_math::{exp, ln};
use stridewise_output::Output;

/// All that a thread needs to know. It holds no pointer, so it goes to the GPU by value.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Job {
    /// For each mean: where its plane starts in the input, and where it goes in the output.
    offsets: OffsetCalculator<2>,
    plane_shape: [usize; 2],
    plane_strides: [isize; 2],
}

impl Job {
    /// Plans on the host. `output` has the shape of `input` without `axes`.
    pub fn new(input: &Layout, axes: [usize; 2], output: &Layout) -> Result<Job, AccessError> {
        let plane = input.project(axes)?;
        let starts = input.project(Axes::new(axes, input.rank())?.complement(input.rank()))?;
        Ok(Job {
            offsets: OffsetCalculator::new([&starts, output])?,
            plane_shape: [0, 1].map(|axis| plane.shape()[axis]),
            plane_strides: [0, 1].map(|axis| plane.strides()[axis]),
        })
    }

    /// The number of means, and so of threads.
    pub fn threads(&self) -> usize {
        self.offsets.len()
    }

    /// Computes the mean numbered `thread`, and stores it in the byte that `place` gives for its
    /// offset. A thread past the last does nothing.
    ///
    /// # Panics
    /// If the planned layout reaches outside `input`, or a lane's offsets do not fit 32 bits.
    #[inline(always)]
    pub fn run_one<'a>(
        &self,
        thread: usize,
        input: &[f32],
        place: impl FnOnce(usize) -> &'a mut u8,
    ) {
        let Some([from, to]) = self.offsets.offsets_at(thread) else { return };
        let plane = Accessor::new(input, from as usize, self.plane_shape, self.plane_strides);
        let mut sum = 0.0;
        for lane in or_trap(or_trap(plane).lanes(1)) {
            let mut cursor = or_trap(lane.cursor32());
            let end = cursor.end();
            while cursor < end {
                sum += *cursor;
                cursor.step();
            }
        }

        let count = (self.plane_shape[0] * self.plane_shape[1]) as f32;
        let byte = slice::from_mut(place(to as usize));
        byte.transform(|sum: f32| encode(sum / count)).writer().write(sum);
    }

    /// Runs every thread in turn on the CPU.
    ///
    /// # Panics
    /// If a planned layout reaches outside its buffer.
    pub fn run_on_cpu(&self, input: &[f32], output: &mut [u8]) {
        for thread in 0..self.threads() {
            self.run_one(thread, input, |offset| &mut output[offset]);
        }
    }
}

/// Linear light from 0 to 1, as a display's byte. `core` has no `powf`, and CUDA's rounds differently.
#[inline(always)]
pub fn encode(light: f32) -> u8 {
    (exp(ln(light) / 2.2) * 255.0 + 0.5) as u8
}

#[inline(always)]
fn or_trap<T>(result: Result<T, AccessError>) -> T {
    match result {
        Ok(value) => value,
        // With `unwrap` or `let ... else` the error would be dropped, which links the heap.
        Err(_) => panic!("a plane is out of reach"),
    }
}
