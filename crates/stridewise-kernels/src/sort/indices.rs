//! The sorts that follow where each element came from: argsort, top-k and sorting by keys.

use std::slice;

use stridewise_layout::Layout;
use stridewise_output::plumbing::Sink;

use super::{
    SortOrder, SortPlan,
    filter::Filter,
    ranking::{Ranker, index_bits},
    strategy::{Goal, Strategy},
    tiles::{Ports, Tile, Walk},
    words::Word,
};
use crate::{
    Integer, Number, Result, Threads,
    operand::Address,
    strips::{Packing, Results},
};

/// Calls a function whose last type parameter is the narrowest word that suits lanes of `$T`.
macro_rules! with_word {
    ($plan:expr, $function:ident::<$T:ty, $($other:ty),*>($($argument:expr),*)) => {
        if const { size_of::<$T>() <= 2 } && 8 * size_of::<$T>() as u32 + index_bits($plan.len) < 32 {
            $function::<$T, $($other,)* i32>($($argument),*)
        } else {
            $function::<$T, $($other,)* i64>($($argument),*)
        }
    };
}

/// A walk that finds the first `keep` indices of each lane.
struct Ordering<'o, T: Number, W> {
    walk: Walk<'o>,
    ranker: Ranker<T, W>,
    input: Address,
    keep: usize,
}

/// One thread's scratch for an [`Ordering`].
struct Room<T, W> {
    /// The strip's values, unless its lanes are read where they lie.
    staged: Option<Tile<T>>,
    words: Tile<W>,
    panel: Tile<W>,
    filter: Option<Filter<T, W>>,
}

impl<'o, T: Number, W: Word> Ordering<'o, T, W> {
    fn new(
        plan: &SortPlan,
        input: Address,
        order: SortOrder,
        outputs: [&Layout; 2],
        threads: Threads<'o>,
    ) -> Self {
        let keep = outputs[0].shape()[plan.axis];
        let goal = if keep == plan.len { Goal::All } else { Goal::First(keep) };
        let strategy = plan.strategy(goal, size_of::<W>());
        let walk = Walk::new(plan, outputs, strategy, size_of::<W>(), threads);
        Ordering { ranker: Ranker::new(walk.isa, order, plan.len), walk, input, keep }
    }

    fn room(&self) -> Result<Room<T, W>> {
        let (walk, len) = (&self.walk, self.walk.lens[0]);
        let stages = walk.strategy == Strategy::Network || walk.steps[0] != 1;
        let filter = match walk.strategy {
            Strategy::Filter(chunk) => Some(Filter::new(len, self.keep, chunk)?),
            _ => None,
        };
        Ok(Room {
            staged: stages.then(|| walk.tile(len)).transpose()?,
            words: walk.tile(if filter.is_some() { self.keep } else { len })?,
            panel: walk.panel()?,
            filter,
        })
    }

    /// Fills the room's words for one strip, and `picked` with the values that they stand for.
    ///
    /// # Safety
    /// `input` is the first element of the walk's input, a view of `T` whose lanes in this strip
    /// nothing writes meanwhile.
    unsafe fn order(
        &self,
        room: &mut Room<T, W>,
        ports: &mut Ports<'_, '_>,
        mut picked: Option<&mut Tile<T>>,
    ) {
        let (Ordering { walk, ranker, .. }, len, lanes) = (self, self.walk.lens[0], ports.lanes());
        if let Some(staged) = &mut room.staged {
            // SAFETY: the caller's duty; the walk made the tile.
            unsafe { ports.gather(0, self.input, staged.pointer(), staged.packing) };
        }
        if let (Some(staged), Packing::Rows(pitch)) = (&mut room.staged, room.words.packing) {
            let size = [lanes, pitch, self.keep];
            ranker.columns(staged.slice(), room.words.slice(), size, room.panel.slice());
            if let Some(picked) = picked {
                // SAFETY: the words were just made, and the walk made both tiles.
                unsafe { self.pick(&mut room.words, lanes, staged, picked) };
            }
            return;
        }
        let pitch = room.words.steps()[0];
        for (lane, words) in room.words.slice().chunks_mut(pitch).take(lanes).enumerate() {
            let values = match &mut room.staged {
                Some(staged) => {
                    let start = lane * staged.steps()[0];
                    &staged.slice()[start..][..len]
                }
                // SAFETY: the caller's duty; lanes that are not staged are contiguous.
                None => unsafe { slice::from_raw_parts(self.input.at(ports.offset(0, lane)), len) },
            };
            match &mut room.filter {
                Some(filter) => filter.run(*ranker, values, &mut words[..self.keep], walk.within),
                None => ranker.lane(values, words, self.keep, walk.within),
            }
            if let Some(picked) = &mut picked {
                let start = lane * picked.steps()[0];
                for (value, &word) in picked.slice()[start..].iter_mut().zip(&words[..self.keep]) {
                    *value = values[ranker.index(word)];
                }
            }
        }
    }

    /// Copies the elements that the first words of each lane stand for.
    ///
    /// # Safety
    /// [`order`](Self::order) has filled `lanes` of the words. The walk made the tiles, `from` for
    /// whole lanes and `to` for what is kept.
    unsafe fn pick<A: Copy>(
        &self,
        words: &mut Tile<W>,
        lanes: usize,
        from: &mut Tile<A>,
        to: &mut Tile<A>,
    ) {
        let steps = [words.steps(), from.steps(), to.steps()];
        let place = |tile: usize, lane, at| lane * steps[tile][0] + at * steps[tile][1];
        let (by_rows, ranker) = (self.walk.strategy == Strategy::Network, self.ranker);
        let (words, from, to) = (&*words.slice(), from.pointer(), to.pointer());
        // SAFETY: the caller's duty; a kept word's index is on the lane.
        let copy = |lane: usize, at: usize| unsafe {
            let index = ranker.index(words[place(0, lane, at)]);
            to.add(place(2, lane, at)).write(from.add(place(1, lane, index)).read());
        };
        if by_rows {
            (0..self.keep).for_each(|at| (0..lanes).for_each(|lane| copy(lane, at)));
        } else {
            (0..lanes).for_each(|lane| (0..self.keep).for_each(|at| copy(lane, at)));
        }
    }
}

/// # Safety
/// `input` is the first element of a view of `T` with the plan's layout, and the sink has its shape.
pub(super) unsafe fn argsort<T: Number, S: Sink<Value: Integer> + Sync>(
    plan: &SortPlan,
    input: Address,
    order: SortOrder,
    sink: S,
    threads: Threads<'_>,
) -> Result<S::Done> {
    /// # Safety
    /// As for `argsort`.
    unsafe fn run<T: Number, S: Sink<Value: Integer> + Sync, W: Word>(
        plan: &SortPlan,
        input: Address,
        order: SortOrder,
        results: &Results<S>,
        threads: Threads<'_>,
    ) -> Result<()> {
        let ordering = Ordering::<T, W>::new(plan, input, order, [results.layout(); 2], threads);
        let ranker = ordering.ranker;
        // SAFETY: the caller's duty; the strips cover the lanes once.
        unsafe {
            let emit = results.emitter(move |word| ranker.index(word).cast());
            ordering.walk.run(results.bytes(), || ordering.room(), &|room, ports| {
                ordering.order(room, ports, None);
                ports.scatter(1, &emit, &mut room.words, 0);
            })
        }
    }

    let results = Results::new(sink)?;
    // SAFETY: the caller's duty; `run` writes every position.
    unsafe {
        if !plan.input.is_empty() {
            with_word!(plan, run::<T, S>(plan, input, order, &results, threads))?;
        }
        Ok(results.finish())
    }
}

/// # Safety
/// `input` is as for [`argsort`]. Both sinks have its shape, with the same extent along the axis,
/// and that no greater than the input's.
pub(super) unsafe fn top_k<T, V, I>(
    plan: &SortPlan,
    input: Address,
    order: SortOrder,
    (values, indices): (V, I),
    threads: Threads<'_>,
) -> Result<(V::Done, I::Done)>
where
    T: Number,
    V: Sink<Value = T> + Sync,
    I: Sink<Value: Integer> + Sync,
{
    /// # Safety
    /// As for `top_k`.
    unsafe fn run<T: Number, V: Sink<Value = T> + Sync, I: Sink<Value: Integer> + Sync, W: Word>(
        plan: &SortPlan,
        input: Address,
        order: SortOrder,
        (values, indices): &(Results<V>, Results<I>),
        threads: Threads<'_>,
    ) -> Result<()> {
        let outputs = [values.layout(), indices.layout()];
        let ordering = Ordering::<T, W>::new(plan, input, order, outputs, threads);
        let ranker = ordering.ranker;
        let room = || Ok((ordering.room()?, ordering.walk.tile(ordering.keep)?));
        // SAFETY: the caller's duty; the strips cover the lanes once.
        unsafe {
            let emit_values = values.emitter(|value| value);
            let emit_indices = indices.emitter(move |word| ranker.index(word).cast());
            ordering.walk.run(0, room, &|(room, picked), ports| {
                ordering.order(room, ports, Some(picked));
                ports.scatter(1, &emit_values, picked, 0);
                ports.scatter(2, &emit_indices, &mut room.words, 0);
            })
        }
    }

    let results = (Results::new(values)?, Results::new(indices)?);
    // SAFETY: the caller's duty; `run` writes every position.
    unsafe {
        if !results.0.layout().is_empty() {
            with_word!(plan, run::<T, V, I>(plan, input, order, &results, threads))?;
        }
        Ok((results.0.finish(), results.1.finish()))
    }
}

/// # Safety
/// Both sinks are plain views of initialised elements, with no uninitialised byte. The keys have
/// the plan's layout, and the values its shape.
pub(super) unsafe fn sort_by_keys<T, K, V>(
    plan: &SortPlan,
    order: SortOrder,
    (keys, values): (K, V),
    threads: Threads<'_>,
) -> Result<()>
where
    T: Number,
    K: Sink<Value = T> + Sync,
    V: Sink<Value: Copy + Send> + Sync,
{
    /// # Safety
    /// As for `sort_by_keys`.
    unsafe fn run<
        T: Number,
        K: Sink<Value = T> + Sync,
        V: Sink<Value: Copy + Send> + Sync,
        W: Word,
    >(
        plan: &SortPlan,
        order: SortOrder,
        (keys, values): (K, V),
        threads: Threads<'_>,
    ) -> Result<()> {
        let first_key = Address::of(keys.lend().wrapping_offset(keys.layout().offset()));
        let first_value = Address::of(values.lend().wrapping_offset(values.layout().offset()));
        let (keys, values) = (Results::new(keys)?, Results::new(values)?);
        let outputs = [keys.layout(), values.layout()];
        let ordering = Ordering::<T, W>::new(plan, first_key, order, outputs, threads);
        let (walk, len) = (&ordering.walk, plan.len);
        let room = || Ok((ordering.room()?, walk.tile(len)?, [walk.tile(len)?, walk.tile(len)?]));
        // SAFETY: the caller's duty. The strips cover the lanes once, and each is read before it
        // is written.
        unsafe {
            let (emit_keys, emit_values) = (keys.emitter(|key| key), values.emitter(|it| it));
            walk.run(0, room, &|(room, sorted_keys, [staged, sorted_values]), ports| {
                ordering.order(room, ports, Some(sorted_keys));
                ports.gather(2, first_value, staged.pointer(), staged.packing);
                ordering.pick(&mut room.words, ports.lanes(), staged, sorted_values);
                ports.scatter(1, &emit_keys, sorted_keys, 0);
                ports.scatter(2, &emit_values, sorted_values, 0);
            })
        }
    }

    if plan.input.is_empty() {
        return Ok(());
    }
    // SAFETY: the caller's duty.
    unsafe { with_word!(plan, run::<T, K, V>(plan, order, (keys, values), threads)) }
}
