//! A map whose numbers are computed as `f32`s.
//!
//! The processor converts between that and `f16` only in bulk. So a piece of each input is widened
//! in L1, the formula runs over the pieces, and its results are narrowed on their way out.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use half::f16;
use stridewise_output::plumbing::Sink;

use super::fitting::{FirstMisfit, misfit};
use super::outlet::{RowLoop, Starts};
use super::stores::Stores;
use super::typed::Formula;
use crate::engine::arch::{Isa, unaligned};
use crate::engine::number::halves::to_odd_f32;
use crate::engine::number::{Number, Outcome, Primitive};
use crate::engine::plan::plane::MOST_INPUTS;
use crate::engine::tuning::BULK_LEN;

/// Fills the room with the numbers that come some count after an address, and returns where they are.
///
/// # Safety
/// Those are readable, of the function's type, and at any alignment.
pub type Widener = unsafe fn(Isa, *const u8, usize, &mut [MaybeUninit<f32>]) -> *const u8;

/// A [`Widener`] of `T`s. With `TO_ODD`, a narrower float rounds from its results as it would from
/// the `T`s themselves.
///
/// # Safety
/// See [`Widener`].
pub(crate) unsafe fn widen<T: Number, const TO_ODD: bool>(
    isa: Isa,
    first: *const u8,
    skipped: usize,
    room: &mut [MaybeUninit<f32>],
) -> *const u8 {
    // SAFETY: each index is below the room's length, for which the caller vouches.
    unsafe {
        let values = first.cast::<T>().add(skipped);
        if const { T::IS_FLOAT && size_of::<T>() == 4 } {
            return values.cast();
        }
        let done = if T::IS_F16 { isa.widen_f16(values.cast(), room) } else { 0 };
        if done < room.len() {
            isa.visit(&mut room[done..], move |at, float| {
                let value = unaligned::read(values.add(done + at));
                float.write(if TO_ODD { to_odd_f32(value) } else { value.cast() });
            });
        }
    }
    room.as_ptr().cast()
}

/// A piece on the stack. Vectors that straddle lines would take twice as long.
#[repr(align(64))]
struct Room<T>([MaybeUninit<T>; BULK_LEN]);

impl<T> Room<T> {
    const fn new() -> Self {
        Room([const { MaybeUninit::uninit() }; BULK_LEN])
    }
}

/// A sink, a way to read each input, and a formula of `f32`s. Unless it `CASTS`, a result is rounded into
/// an integer, or else noted among the misfits and left unwritten.
pub(crate) struct ThroughF32<'t, S, F, const CASTS: bool> {
    pub misfits: &'t FirstMisfit,
    pub sink: &'t S,
    pub wideners: &'t [Widener],
    pub formula: F,
}

impl<S: Sink<Value: Number> + Sync, F: Formula<Value = f32>, const CASTS: bool> RowLoop
    for ThroughF32<'_, S, F, CASTS>
{
    unsafe fn run(
        &self,
        stores: &mut Stores<'_>,
        first: isize,
        step: isize,
        len: usize,
        inputs: &Starts,
    ) {
        let (sink, formula, isa) = (self.sink, &self.formula, stores.isa);
        let (mut rooms, mut results) = ([const { Room::new() }; MOST_INPUTS], Room::new());
        let mut halves = Room::new();
        for done in (0..len).step_by(BULK_LEN) {
            let (count, mut floats) = (BULK_LEN.min(len - done), [ptr::null(); MOST_INPUTS]);
            let first = first + sink.layout().offset() + done as isize * step;
            // SAFETY: the caller vouches for the values and the positions. Each widener leaves
            // `count` floats, and each index is below that.
            unsafe {
                for (at, (widen, room)) in self.wideners.iter().zip(&mut rooms).enumerate() {
                    floats[at] = widen(isa, inputs[at], done, &mut room.0[..count]);
                }
                if const { !S::Value::IS_F16 && (CASTS || S::Value::IS_FLOAT) } {
                    sink.put_run(
                        stores,
                        first,
                        step,
                        count,
                        #[inline(always)]
                        move |at| formula.at(floats, at).cast(),
                    );
                    continue;
                }
                isa.on_slice_narrower(
                    &mut results.0[..count],
                    #[inline(always)]
                    move |results| {
                        results
                            .iter_mut()
                            .enumerate()
                            .for_each(|(at, it)| _ = it.write(formula.at(floats, at)));
                    },
                );
                let results = slice::from_raw_parts(results.0.as_ptr().cast::<f32>(), count);
                if const { S::Value::IS_F16 } {
                    narrow(isa, results, &mut halves.0);
                    let halves = halves.0.as_ptr().cast::<f16>();
                    sink.put_run(stores, first, step, count, move |at| {
                        bytemuck::cast(halves.add(at).read())
                    });
                } else if results.iter().fold(true, |all, result| all & result.fits::<S::Value>()) {
                    sink.put_run(stores, first, step, count, move |at| {
                        results.get_unchecked(at).nearest()
                    });
                } else {
                    let first = first - sink.layout().offset();
                    self.misfits
                        .look_at([first, step], count, &|at| misfit::<S::Value>(results[at]));
                }
            }
        }
    }
}

/// Rounds each float into the front of `halves`.
pub(crate) fn narrow(isa: Isa, floats: &[f32], halves: &mut [MaybeUninit<u16>]) {
    let done = isa.narrow_f16(floats, halves);
    for (half, &float) in halves[done..].iter_mut().zip(&floats[done..]) {
        half.write(f16::from_f32(float).to_bits());
    }
}
