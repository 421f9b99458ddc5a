//! A map whose numbers are computed as `f32`s.
//!
//! The processor converts between that and `f16` only in bulk. So a piece of each input is widened
//! in L1, the rule runs over the pieces, and its results are narrowed on their way out.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use half::f16;
use stridewise_output::plumbing::{Runs, Sink};

use super::fitting::{FirstMisfit, misfit};
use super::outlet::{Feeds, RowLoop};
use super::stores::Stores;
use super::typed::Rule;
use crate::engine::arch::{Isa, unaligned};
use crate::engine::number::halves::to_odd_f32;
use crate::engine::number::{Kind, Number, Outcome, Primitive};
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

/// Calls `work` with each piece of the runs, and with its inputs as `f32`s.
///
/// # Safety
/// Each widener reads its input's values, which are those of the runs.
#[inline(always)]
unsafe fn for_each_piece(
    isa: Isa,
    wideners: &[Widener],
    (runs, feeds): (&Runs, &Feeds),
    mut work: impl FnMut(Runs, Feeds),
) {
    let mut rooms = [const { Room::new() }; MOST_INPUTS];
    for run in 0..runs.count {
        for done in (0..runs.len).step_by(BULK_LEN) {
            let (len, mut floats) = (BULK_LEN.min(runs.len - done), [ptr::null(); MOST_INPUTS]);
            for (input, (widen, room)) in wideners.iter().zip(&mut rooms).enumerate() {
                // SAFETY: the run has that many values after those that are done.
                floats[input] =
                    unsafe { widen(isa, feeds.start(input, run), done, &mut room.0[..len]) };
            }
            work(Runs::one(runs.offset(run, done), runs.step, len), Feeds::one(floats));
        }
    }
}

/// Rounds `results` into one run of the sink. If one does not fit, it is noted and none is written.
///
/// # Safety
/// The duties of [`RowLoop::run`] for the run, which has a position for each result.
#[inline(always)]
unsafe fn put_rounded<S: Sink<Value: Number>>(
    (sink, misfits): (&S, &FirstMisfit),
    stores: &mut Stores<'_>,
    run: Runs,
    results: &[f32],
) {
    let placed = Runs { first: run.first + sink.layout().offset(), ..run };
    // SAFETY: the caller vouches for the positions, and each index is below the run's length.
    unsafe {
        if const { S::Value::IS_F16 } {
            if S::LENDS && run.step == 1 && stores.is_plain() {
                let halves = sink.lend().offset(placed.first).cast();
                return narrow(stores.isa, results, slice::from_raw_parts_mut(halves, run.len));
            }
            let mut halves = Room::new();
            narrow(stores.isa, results, &mut halves.0);
            let halves = halves.0.as_ptr().cast::<f16>();
            sink.put_runs(stores, placed, move |_, at| bytemuck::cast(halves.add(at).read()));
        } else if results.iter().fold(true, |all, result| all & result.fits::<S::Value>()) {
            sink.put_runs(stores, placed, move |_, at| results.get_unchecked(at).nearest());
        } else {
            misfits.look_at([run.first, run.step], run.len, &|at| misfit::<S::Value>(results[at]));
        }
    }
}

/// A sink, a way to read each input, and a rule of `f32`s. Unless it `CASTS`, a result is rounded into
/// an integer, or else noted among the misfits and left unwritten.
pub(crate) struct ThroughF32<'t, S, F, const CASTS: bool> {
    pub misfits: &'t FirstMisfit,
    pub sink: &'t S,
    pub wideners: &'t [Widener],
    pub rule: F,
}

impl<S: Sink<Value: Number> + Sync, F: Rule<Value = f32>, const CASTS: bool> RowLoop
    for ThroughF32<'_, S, F, CASTS>
{
    unsafe fn run(&self, stores: &mut Stores<'_>, runs: &Runs, feeds: &Feeds) {
        let (sink, rule, isa, mut results) = (self.sink, &self.rule, stores.isa, Room::new());
        // SAFETY: the caller vouches for the values and the positions. Each index is below the length of
        // the piece, and all its results are written before they are read.
        unsafe {
            for_each_piece(isa, self.wideners, (runs, feeds), |run, floats| {
                if const { !S::Value::IS_F16 && (CASTS || S::Value::IS_FLOAT) } {
                    return sink.put_runs(
                        stores,
                        Runs { first: run.first + sink.layout().offset(), ..run },
                        #[inline(always)]
                        move |_, at| rule.at(&floats, 0, at).cast(),
                    );
                }
                isa.visit(
                    &mut results.0[..run.len],
                    #[inline(always)]
                    move |at, result| _ = result.write(rule.at(&floats, 0, at)),
                );
                let results = slice::from_raw_parts(results.0.as_ptr().cast(), run.len);
                put_rounded((sink, self.misfits), stores, run, results);
            });
        }
    }
}

/// Changes the elements of a sink that lends initialised memory. `rule` gives the inputs to `update`.
pub(crate) struct UpdateThroughF32<'t, S, F, U> {
    pub through: ThroughF32<'t, S, F, false>,
    pub update: U,
}

impl<S: Sink<Value: Number> + Sync, F: Rule, U: Fn(&mut f32, F::Value) + Sync> RowLoop
    for UpdateThroughF32<'_, S, F, U>
{
    unsafe fn run(&self, stores: &mut Stores<'_>, runs: &Runs, feeds: &Feeds) {
        let ThroughF32 { misfits, sink, wideners, ref rule } = self.through;
        let (update, isa, mut room) = (&self.update, stores.isa, Room::new());
        // SAFETY: the caller vouches for the values and the positions, which are initialised. Each index is
        // below the length of the piece, for which the room is filled first.
        unsafe {
            for_each_piece(isa, wideners, (runs, feeds), |run, floats| {
                let old = sink.lend().offset(run.first + sink.layout().offset());
                let room = &mut room.0[..run.len];
                // A widener leaves `f32`s where they are.
                if run.step == 1 && S::Value::KIND != Kind::F32 {
                    widen::<S::Value, false>(isa, old.cast(), 0, room);
                } else {
                    for (at, float) in room.iter_mut().enumerate() {
                        float.write(old.offset(at as isize * run.step).read().cast());
                    }
                }
                let results = slice::from_raw_parts_mut(room.as_mut_ptr().cast::<f32>(), run.len);
                isa.visit(
                    results,
                    #[inline(always)]
                    move |at, result| update(result, rule.at(&floats, 0, at)),
                );
                put_rounded((sink, misfits), stores, run, results);
            });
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
