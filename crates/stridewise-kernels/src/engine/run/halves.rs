//! Converting slices of halves to and from `f32`, for the kernels that work on those in scratch.

use std::mem::MaybeUninit;
use std::ptr;

use bytemuck::{cast_slice, cast_slice_mut};

use super::through_f32;
use super::through_f32::narrow;
use crate::engine::arch::Isa;
use crate::engine::number::Number;

/// Fills `floats` from the first of `halves`, which are `T`s.
pub(crate) fn widen_all<T: Number>(isa: Isa, halves: &[u8], floats: &mut [u8]) {
    let floats = cast_slice_mut::<u8, f32>(floats);
    let halves = &cast_slice::<u8, T>(halves)[..floats.len()];
    // SAFETY: there is a half for each float, and only initialised floats are written.
    unsafe {
        let room = &mut *(ptr::from_mut(floats) as *mut [MaybeUninit<f32>]);
        through_f32::widen::<T, false>(isa, halves.as_ptr().cast(), 0, room);
    }
}

/// Rounds each of `floats` into the front of `halves`, which are `T`s.
pub(crate) fn narrow_all<T: Number>(isa: Isa, floats: &[u8], halves: &mut [u8]) {
    let floats = cast_slice::<u8, f32>(floats);
    let halves = &mut cast_slice_mut::<u8, u16>(halves)[..floats.len()];
    if T::IS_F16 {
        // SAFETY: only initialised halves are written.
        return narrow(isa, floats, unsafe {
            &mut *(ptr::from_mut(halves) as *mut [MaybeUninit<u16>])
        });
    }
    isa.on_slice_narrower(
        halves,
        #[inline(always)]
        move |halves| {
            for (half, &float) in halves.iter_mut().zip(floats) {
                *half = half::bf16::from_f32(float).to_bits();
            }
        },
    );
}
