//! A reduction's arithmetic, as its driver calls it.

use super::closures::ClosureFold;
use crate::engine::{Address, Isa, LINE, Needs, Region, Tile};
use crate::reduce::leaves::{
    Divisor, Reducer, TileTotals, TotalGroups, any_needs_retry, retry_for,
};

#[derive(Clone, Copy)]
pub(crate) enum AnyReducer<'l> {
    /// With its `ddof`.
    BuiltIn(&'static Reducer, usize),
    Closures(&'l dyn ClosureFold),
}

/// Where a tile's totals are, and what it is to its lanes. See [`TileTotals`].
#[derive(Clone, Copy)]
pub(super) struct ReduceStep {
    pub isa: Isa,
    pub across: bool,
    pub totals: Region,
    pub fresh: bool,
    pub whole: bool,
    pub first: usize,
    pub step: usize,
    pub spare: Region,
}

impl<'l> AnyReducer<'l> {
    #[inline]
    pub(super) fn total_bytes(self) -> usize {
        match self {
            AnyReducer::BuiltIn(reducer, _) => reducer.total_bytes,
            AnyReducer::Closures(fold) => fold.total().size(),
        }
    }

    /// The size of a total, in any pass.
    #[inline]
    pub(super) fn most_total_bytes(self) -> usize {
        match self {
            AnyReducer::BuiltIn(reducer, _) => {
                reducer.retries.first().map_or(0, |it| it.total_bytes).max(reducer.total_bytes)
            }
            AnyReducer::Closures(fold) => fold.total().size(),
        }
    }

    /// The bytes of a batch's totals, of its spare room, and of two lots of results.
    #[inline]
    pub(super) fn regions(self, totals: usize, results: usize) -> [usize; 4] {
        let (spare, result) = match self {
            AnyReducer::BuiltIn(reducer, _) => (Reducer::spare_bytes(totals), reducer.result_bytes),
            AnyReducer::Closures(fold) => (fold.spare_bytes(), 0),
        };
        [totals * self.most_total_bytes(), spare, results * result, results * result]
    }

    #[inline]
    pub(super) fn needs(self, regions: &[usize]) -> Needs<'_> {
        let (align, leaves_padding) = if let AnyReducer::Closures(fold) = self {
            (fold.total().align(), true)
        } else {
            (LINE, false)
        };
        Needs { align, leaves_padding, ..Needs::of(regions) }
    }

    /// # Safety
    /// The tile holds the leaf's values. The regions are this thread's, and have the sizes that
    /// [`regions`](Self::regions) gave. Unless `fresh`, each lane has a total already.
    #[inline]
    pub(super) unsafe fn absorb(self, tile: &Tile<'_>, step: ReduceStep) {
        let ReduceStep { isa, across, fresh, whole, first, .. } = step;
        let totals =
            step.totals.front(self.total_bytes() * if across { tile.len() } else { tile.rows() });
        // SAFETY: the regions are apart, and only closures leave padding there.
        unsafe {
            match self {
                AnyReducer::BuiltIn(reducer, _) => {
                    let (totals, spare) = (totals.bytes(), step.spare.bytes());
                    reducer.absorb(
                        tile,
                        across,
                        TileTotals { isa, totals, fresh, whole, first, step: step.step, spare },
                    );
                }
                AnyReducer::Closures(fold) if across => {
                    fold.across(isa, tile, totals.start(), fresh)
                }
                AnyReducer::Closures(fold) => {
                    fold.along(isa, tile, totals.start(), fresh, step.spare.start())
                }
            }
        }
    }

    /// Folds the columns of blocks of `rows × period` that follow each other in a `run`.
    ///
    /// # Safety
    /// As for [`absorb`](Self::absorb).
    pub(super) unsafe fn absorb_blocks(
        self,
        run: &Tile<'_>,
        size @ [rows, period]: [usize; 2],
        step: ReduceStep,
    ) {
        let ReduceStep { isa, fresh, whole, first, .. } = step;
        let totals = step.totals.front(self.total_bytes() * (run.len() / rows));
        // SAFETY: as in `absorb`, and each block has totals of its own.
        unsafe {
            match self {
                AnyReducer::BuiltIn(reducer, _) => {
                    let (totals, spare) = (totals.bytes(), step.spare.bytes());
                    let pass =
                        TileTotals { isa, totals, fresh, whole, first, step: step.step, spare };
                    reducer.absorb_blocks(run, size, pass);
                }
                AnyReducer::Closures(fold) => {
                    let (tile, bytes) = (run.staggered(rows, period), self.total_bytes());
                    for lane in (0..run.len() / rows).step_by(period) {
                        let block = tile.part(0..rows, lane * rows..lane * rows + period);
                        fold.across(isa, &block, totals.after(lane * bytes).start(), fresh);
                    }
                }
            }
        }
    }

    /// Leaves one total for each result, at the front.
    ///
    /// # Safety
    /// The region is this thread's, and starts with `count` totals, which are whole blocks.
    pub(super) unsafe fn join(self, isa: Isa, totals: Region, count: usize, groups: TotalGroups) {
        let totals = totals.front(count * self.total_bytes());
        // SAFETY: only closures leave padding there, and the caller vouches for the rest.
        unsafe {
            match self {
                _ if groups.count == 1 => {}
                AnyReducer::BuiltIn(reducer, _) => reducer.join(isa, totals.bytes(), groups),
                AnyReducer::Closures(fold) => fold.join(totals.start(), count, groups),
            }
        }
    }

    /// Returns where the results of `lanes` lanes of `count` values are, having redone any that may be
    /// wrong. `reduce` says where it leaves their totals, for this leaf or for a retry.
    ///
    /// # Safety
    /// Those totals and the `rooms` are this thread's, and each room holds the results.
    #[inline(always)]
    pub(super) unsafe fn settle<E>(
        self,
        isa: Isa,
        [lanes, count]: [usize; 2],
        rooms: [Region; 2],
        reduce: &mut impl FnMut(AnyReducer<'_>) -> Result<Region, E>,
    ) -> Result<*const u8, E> {
        let totals = reduce(self)?;
        let (reducer, ddof) = match self {
            AnyReducer::BuiltIn(reducer, ddof) => (reducer, ddof),
            AnyReducer::Closures(fold) => {
                // SAFETY: there is a total for each lane.
                unsafe { fold.begin(totals.start(), lanes, false) };
                return Ok(totals.start());
            }
        };
        let divisor = Divisor { count, ddof };
        // SAFETY: a built-in leaf leaves no padding, and the results are not borrowed during a retry.
        unsafe {
            let results = reducer.finish(isa, totals.bytes(), rooms[0].bytes(), lanes, divisor);
            let (is_sure, bytes) =
                (reducer.retries.is_empty() || !any_needs_retry(isa, results), results.len());
            let results = if results.as_ptr() == totals.start() { totals } else { rooms[0] };
            if is_sure {
                return Ok(results.start());
            }
            // The retries will overwrite the totals.
            results.start().copy_to(rooms[0].start(), bytes);
            retry(reducer, isa, [rooms[0].front(bytes), rooms[1]], divisor, reduce)?;
        }
        Ok(rooms[0].start())
    }
}

/// # Safety
/// As for [`AnyReducer::settle`], and the first room is exactly the results.
#[cold]
unsafe fn retry<E>(
    reducer: &'static Reducer,
    isa: Isa,
    [results, room]: [Region; 2],
    divisor: Divisor,
    reduce: &mut dyn FnMut(AnyReducer<'_>) -> Result<Region, E>,
) -> Result<(), E> {
    let (width, retries) = (reducer.result_bytes, reducer.retries.len());
    for (number, careful) in reducer.retries.iter().enumerate() {
        let is_its = |result: &[u8]| retry_for(result, retries) == Some(number);
        // SAFETY: the three regions are apart, and `reduce` uses only that of the totals.
        unsafe {
            let results = results.bytes();
            if results.chunks_exact(width).any(is_its) {
                let totals = reduce(AnyReducer::BuiltIn(careful, divisor.ddof))?.bytes();
                let redone =
                    careful.finish(isa, totals, room.bytes(), results.len() / width, divisor);
                let pairs = bytemuck::cast_slice_mut::<u8, u64>(results)
                    .chunks_exact_mut(width / 8)
                    .zip(bytemuck::cast_slice::<u8, u64>(redone).chunks_exact(width / 8));
                for (result, redone) in pairs.filter(|pair| is_its(bytemuck::cast_slice(pair.0))) {
                    result.iter_mut().zip(redone).for_each(|(word, &redone)| *word = redone);
                }
            }
        }
    }
    Ok(())
}

/// What a reduction is, besides its leaf.
#[derive(Clone, Copy)]
pub(crate) struct Operation<'o> {
    pub name: &'static str,
    /// Whether it needs each value's index.
    pub indexed: bool,
    pub leaf: AnyReducer<'o>,
    /// The result of no values, in place of the leaf's.
    pub of_nothing: Option<Address>,
}
