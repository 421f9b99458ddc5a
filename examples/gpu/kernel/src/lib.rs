//! Averages a strided `f32` tensor along one axis and stores the means as bytes.
//!
//! [`Job::run_one`] is the work of one GPU thread, and the CPU runs the very same function.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, stdarch_nvptx))]

#[cfg(target_arch = "nvptx64")]
mod device;

use core::slice;

use stridewise_access::{AccessError, Lane, Layout};
use stridewise_index::OffsetCalculator;
use stridewise_output::Output;

/// All that a thread needs to know. It holds no pointer, so it goes to the GPU by value.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Job {
    /// For each mean: where its lane starts in the input, and where it goes in the output.
    offsets: OffsetCalculator<2>,
    lane_len: u32,
    lane_stride: i32,
}

impl Job {
    /// Plans on the host. `output` has the shape of `input` without `axis`.
    pub fn new(input: &Layout, axis: usize, output: &Layout) -> Result<Job, AccessError> {
        let offsets = OffsetCalculator::new([&input.select(axis, 0)?, output])?;
        let input = input.canonical();
        let (len, stride) = (input.extent(axis)?, input.stride(axis)?);
        match (len.try_into(), stride.try_into()) {
            (Ok(lane_len), Ok(lane_stride)) => Ok(Job { offsets, lane_len, lane_stride }),
            _ => Err(AccessError::IndexTooNarrow { len, stride }),
        }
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
        let lane =
            Lane::new(input, from as usize, self.lane_len as usize, self.lane_stride as isize);
        let mut cursor = match lane.and_then(Lane::cursor32) {
            Ok(cursor) => cursor,
            // With `let ... else` the error would be dropped first, which links the heap.
            Err(_) => panic!("a lane is out of reach"),
        };

        let (end, mut sum) = (cursor.end(), 0.0);
        while cursor < end {
            sum += *cursor;
            cursor.step();
        }

        let count = self.lane_len as f32;
        let byte = slice::from_mut(place(to as usize));
        byte.transform(|sum: f32| (sum / count * 255.0) as u8).writer().write(sum);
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
