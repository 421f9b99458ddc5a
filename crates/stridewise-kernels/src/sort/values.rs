//! Sorting and selecting values. Each becomes a word of its own size, one to one.

use std::slice;

use stridewise_output::plumbing::Sink;

use super::{
    SortOrder, SortPlan,
    strategy::{Goal, Strategy},
    tiles::{Ports, Tile, Walk, in_pieces},
    words::{Wanted, sort_columns, sort_lane},
};
use crate::{
    Number, Result, Threads,
    number::{Key, Primitive},
    operand::Address,
    strips::{Packing, Results},
};

/// Turns values into words that sort, as signed integers, in some order.
#[derive(Clone, Copy)]
struct Code<T: Number>(T::Key);

impl<T: Number> Code<T> {
    fn new(order: SortOrder) -> Self {
        let sign = T::Key::from_u128(1 << (8 * size_of::<T>() - 1));
        Code(sign ^ order.flip())
    }

    /// Encodes words that hold the bits of values.
    fn encode(self, walk: &Walk<'_>, words: &mut [T::Key]) {
        let isa = walk.isa;
        in_pieces(walk.within, words, &|_, piece| {
            isa.visit(piece, move |_, word| {
                *word = bytemuck::cast::<_, T>(*word).to_key(true) ^ self.0;
            });
        });
    }

    #[inline(always)]
    fn decode(self, word: T::Key) -> T {
        T::from_key(word ^ self.0, true)
    }
}

/// A tile of words and a network's panel.
type Room<K> = (Tile<K>, Tile<K>);

/// Brings a strip of the input into the room's tile, as words with the wanted positions in order.
///
/// # Safety
/// `input` is the first element of the walk's input, a readable view of `T`.
unsafe fn sort_strip<T: Number>(
    walk: &Walk<'_>,
    ports: &mut Ports<'_, '_>,
    input: Address,
    (tile, panel): &mut Room<T::Key>,
    code: Code<T>,
    wanted: &Wanted<'_>,
) {
    let (len, lanes, packing) = (walk.lens[0], ports.lanes(), tile.packing);
    // SAFETY: the caller's duty; a key has a value's size, and the walk made the tile.
    unsafe { ports.gather(0, input, tile.pointer(), packing) };
    code.encode(walk, tile.slice());
    match packing {
        Packing::Rows(pitch) => {
            sort_columns(walk.isa, tile.slice(), [lanes, pitch, len], panel.slice());
        }
        Packing::Lanes(pitch) => {
            for lane in tile.slice().chunks_mut(pitch).take(lanes) {
                sort_lane(walk.isa, &mut lane[..len], wanted, walk.within);
            }
        }
    }
}

/// # Safety
/// `input` is the first element of a view of `T` with the plan's layout. The sink has its shape,
/// and is that same view if `in_place`.
pub(super) unsafe fn sort<T: Number, S: Sink<Value = T> + Sync>(
    plan: &SortPlan,
    input: Address,
    order: SortOrder,
    sink: S,
    in_place: bool,
    threads: Threads<'_>,
) -> Result<S::Done> {
    let lent = Address::of(sink.lend().wrapping_offset(sink.layout().offset()));
    let (results, code) = (Results::new(sink)?, Code::<T>::new(order));
    if !plan.input.is_empty() {
        let strategy = plan.strategy(Goal::All, size_of::<T>());
        let walk = Walk::new(plan, [results.layout(); 2], strategy, size_of::<T>(), threads);
        // SAFETY: the caller's duty. The strips cover the lanes once, and each is read before it
        // is written.
        unsafe {
            if S::LENDS && strategy == Strategy::Quick && walk.lanes == 1 && walk.steps[1] == 1 {
                sort_in_output::<T>(&walk, (!in_place).then_some(input), lent, code)?;
            } else {
                let emit = results.emitter(move |word| code.decode(word));
                let room = || Ok((walk.tile(plan.len)?, walk.panel()?));
                walk.run(if in_place { 0 } else { results.bytes() }, room, &|room, ports| {
                    sort_strip(&walk, ports, input, room, code, &|_| true);
                    ports.scatter(1, &emit, &mut room.0, 0);
                })?;
            }
        }
    }
    // SAFETY: every lane has been written.
    Ok(unsafe { results.finish() })
}

/// Sorts long lanes where they will stay, with no scratch.
///
/// # Safety
/// `output` is the first element of the walk's output, whose lanes are contiguous and writable.
/// They hold the values already, unless there is an `input` as for [`sort_strip`].
unsafe fn sort_in_output<T: Number>(
    walk: &Walk<'_>,
    input: Option<Address>,
    output: Address,
    code: Code<T>,
) -> Result<()> {
    let (len, isa) = (walk.lens[0], walk.isa);
    walk.run(0, || Ok(()), &|(), ports| {
        let first = output.at::<T::Key>(ports.offset(1, 0));
        // SAFETY: the caller's duty. A key has a value's size and alignment, any bits are both,
        // and this lane is no other strip's.
        let lane = unsafe {
            if let Some(input) = input {
                ports.gather(0, input, first, Packing::Lanes(len));
            }
            slice::from_raw_parts_mut(first, len)
        };
        code.encode(walk, lane);
        sort_lane(isa, lane, &|_| true, walk.within);
        in_pieces(walk.within, lane, &|_, piece| {
            isa.visit(piece, move |_, word| *word = bytemuck::cast(code.decode(*word)));
        });
    })
}

/// Writes the value that an ascending sort would put at `n`.
///
/// # Safety
/// `input` is as for [`sort`]. The sink has its shape without the axis, and `n` is on the axis.
pub(super) unsafe fn select<T: Number, S: Sink<Value = T> + Sync>(
    plan: &SortPlan,
    input: Address,
    n: usize,
    sink: S,
    threads: Threads<'_>,
) -> Result<S::Done> {
    let (results, code) = (Results::new(sink)?, Code::<T>::new(SortOrder::Ascending));
    let output = results.layout().insert_axis(plan.axis)?;
    let strategy = plan.strategy(Goal::Select, size_of::<T>());
    // SAFETY: the caller's duty; the strips cover the lanes once.
    unsafe {
        if !output.is_empty() {
            let walk = Walk::new(plan, [&output; 2], strategy, size_of::<T>(), threads);
            let emit = results.emitter(move |word| code.decode(word));
            walk.run(0, || Ok((walk.tile(plan.len)?, walk.panel()?)), &|room, ports| {
                sort_strip(&walk, ports, input, room, code, &|range| range.contains(&n));
                ports.scatter(1, &emit, &mut room.0, n);
            })?;
        }
        Ok(results.finish())
    }
}

/// Writes each lane's quantiles along the axis of `output`, which lays out the same positions as
/// the sink does.
///
/// # Safety
/// `input` is as for [`sort`], with lanes that are not empty. `output` has its shape, but with one
/// position for each of `fractions` along the axis. They are between 0 and 1.
pub(super) unsafe fn quantiles<T: Number, S: Sink<Value: Number> + Sync>(
    plan: &SortPlan,
    input: Address,
    fractions: &[f64],
    (sink, output): (S, stridewise_layout::Layout),
    threads: Threads<'_>,
) -> Result<S::Done> {
    let (results, code) = (Results::new(sink)?, Code::<T>::new(SortOrder::Ascending));
    let last = plan.len - 1;
    let places: Vec<([usize; 2], f64)> = (fractions.iter().map(|fraction| fraction * last as f64))
        .map(|place| ([place.floor(), place.ceil()].map(|it| last.min(it as usize)), place.fract()))
        .collect();
    let mut wanted: Vec<usize> = places.iter().flat_map(|place| place.0).collect();
    // A NaN, which spoils the lane, would be last.
    wanted.extend(T::IS_FLOAT.then_some(last));
    wanted.sort_unstable();
    let wanted = |range: std::ops::Range<usize>| {
        let next = wanted.get(wanted.partition_point(|&at| at < range.start));
        next.is_some_and(|&at| at < range.end)
    };
    let strategy = plan.strategy(Goal::Select, size_of::<T>());
    // SAFETY: the caller's duty; the strips cover the lanes once.
    unsafe {
        if !output.is_empty() {
            let walk = Walk::new(plan, [&output; 2], strategy, size_of::<T>(), threads);
            let emit = results.emitter(f64::cast);
            let room = || Ok(((walk.tile(plan.len)?, walk.panel()?), walk.tile(places.len())?));
            walk.run(0, room, &|(room, made): &mut (_, Tile<f64>), ports| {
                sort_strip(&walk, ports, input, room, code, &wanted);
                let (from, to) = (room.0.steps(), made.steps());
                let (words, values) = (&*room.0.slice(), made.slice());
                for lane in 0..ports.lanes() {
                    let value =
                        |at| code.decode(words[lane * from[0] + at * from[1]]).cast::<f64>();
                    for (at, &(pair, weight)) in places.iter().enumerate() {
                        values[lane * to[0] + at * to[1]] = match value(last) {
                            nan if nan.is_nan() => nan,
                            _ => interpolate(pair.map(value), weight),
                        };
                    }
                }
                ports.scatter(1, &emit, made, 0);
            })?;
        }
        Ok(results.finish())
    }
}

/// From the nearer end, so that the result is monotonic and exact at both.
#[inline]
fn interpolate([low, high]: [f64; 2], weight: f64) -> f64 {
    match high - low {
        _ if low == high => low,
        gap if gap.is_infinite() => low * (1.0 - weight) + high * weight,
        gap if weight < 0.5 => low + gap * weight,
        gap => high - gap * (1.0 - weight),
    }
}

impl SortOrder {
    /// What to exclusive-or a key with, so that ascending keys are in this order.
    pub(super) fn flip<K: Key>(self) -> K {
        if self == SortOrder::Descending { K::MAX } else { K::zeroed() }
    }
}
