//! Copying one box of a view onto another that may overlap it.
//!
//! The box is halved until its pieces are apart from their targets, or fit in scratch. The half that
//! lies nearer the target goes first, so nothing is overwritten before it is read.

use std::ops::Range;

use bytemuck::NoUninit;
use stridewise_access::ViewMut;
use stridewise_layout::plumbing::{PerAxis, per_axis, zeros};
use stridewise_layout::{Layout, LayoutError};

use super::direct;
use crate::engine::{Configured, Needs, Region, Scratch, Source, Threads};
use crate::error::{KernelError, Result};
use crate::moves::plan::lookup::memory_order;
use crate::moves::tuning::PANEL_BYTES;

pub(crate) fn copy_within<T: NoUninit + Send>(
    Configured { mut view, threads, machine }: Configured<'_, ViewMut<'_, T>>,
    ranges: &[Range<usize>],
    corner: &[usize],
) -> Result<()> {
    check_regions(view.layout(), ranges, corner)?;
    // SAFETY: the address is that of a mutable view, in which both boxes lie.
    unsafe {
        shift_box(
            &Source::new(view.base_ptr_mut(), view.layout()).on(threads, machine),
            ranges,
            corner,
        )
    }
}

fn check_regions(layout: &Layout, ranges: &[Range<usize>], corner: &[usize]) -> Result<()> {
    let (region, shape) = (layout.slice_box(ranges)?, layout.shape());
    if corner.len() != shape.len() {
        return Err(LayoutError::RankMismatch {
            what: "coordinates",
            found: corner.len(),
            rank: shape.len(),
        }
        .into());
    }
    if (0..shape.len()).any(|axis| corner[axis] > shape[axis] - region.shape()[axis]) {
        let [region, corner, shape] = [region.shape(), corner, shape].map(<[usize]>::to_vec);
        return Err(KernelError::RegionOutOfRange { region, corner, shape });
    }
    Ok(())
}

/// # Safety
/// The source is a mutable view with no uninitialised byte, and both boxes lie in it.
unsafe fn shift_box(view: &Source<'_>, ranges: &[Range<usize>], corner: &[usize]) -> Result<()> {
    let mut shape = per_axis(ranges.len(), |axis| ranges[axis].len());
    let shifts =
        per_axis(ranges.len(), |axis| corner[axis].wrapping_sub(ranges[axis].start) as isize);
    if shape.contains(&0) || view.width == 0 || shifts.iter().all(|&shift| shift == 0) {
        return Ok(());
    }
    let regions =
        [(shape.iter().product::<usize>() * view.width).min(PANEL_BYTES / 2).max(view.width)];
    let scratch = Scratch::take(Needs::of(&regions), 1)?;
    let ([room], strides) = (scratch.regions_of(0).take(), view.layout.strides());
    let first =
        ranges.iter().zip(strides).map(|(range, stride)| range.start as isize * stride).sum();
    let distance = shifts.iter().zip(strides).map(|(shift, stride)| shift * stride).sum();
    let shifter = Shifter { view, order: memory_order(view.layout), shifts, distance, room };
    // SAFETY: that is the box to copy.
    unsafe { shifter.shift(&mut shape, first) };
    Ok(())
}

struct Shifter<'s> {
    view: &'s Source<'s>,
    /// The axes, slowest first.
    order: PerAxis<usize>,
    /// From each element to its target, along each axis and as an offset.
    shifts: PerAxis<isize>,
    distance: isize,
    room: Region,
}

impl Shifter<'_> {
    /// # Safety
    /// The box of `shape` from `first` and its target are the view's, and the room is this thread's.
    unsafe fn shift(&self, shape: &mut [usize], first: isize) {
        let (view, strides, width) = (self.view, self.view.layout.strides(), self.view.width);
        let [from, to] =
            [first, first + self.distance].map(|offset| (view.at(offset).cast_mut(), strides));
        // SAFETY: each copy is between boxes that are apart, or between one and the room.
        unsafe {
            if shape.iter().zip(&self.shifts).any(|(&extent, shift)| shift.unsigned_abs() >= extent)
            {
                return direct::copy(shape, width, from, to, view.machine(), view.threads);
            }
            if shape.iter().product::<usize>() * width <= self.room.len {
                let (mut dense, mut inside) = (zeros(shape.len()), 1);
                for &axis in self.order.iter().rev() {
                    (dense[axis], inside) = (inside, inside * shape[axis] as isize);
                }
                let room = (self.room.start(), &dense[..]);
                direct::copy(shape, width, from, room, view.machine(), Threads::ONE);
                return direct::copy(shape, width, room, to, view.machine(), Threads::ONE);
            }
            let &axis = self.order.iter().find(|&&axis| shape[axis] > 1).expect("one element fits");
            let (extent, middle) = (shape[axis], shape[axis] / 2);
            let mut halves = [(0, middle), (middle, extent - middle)];
            if self.shifts[axis] > 0 {
                halves.reverse();
            }
            for (start, len) in halves {
                shape[axis] = len;
                self.shift(shape, first + start as isize * strides[axis]);
            }
            shape[axis] = extent;
        }
    }
}
