//! A built-in reduction of one type, as the table that the driver runs.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::columns::PART_BYTES;
use super::fold::{Dealt, Fold, TileFold, TileTotals, TotalGroups};
use super::plain::Plain;
use super::short_rows::ShortRows;
use super::slide::Slide;
use super::vector::VectorFold;
use super::vectorised::Vectorised;
use crate::engine::{Isa, LINE, Loader, Number, PerKind, Prefetch, Tile, with_simd};

/// What a loader converts at a time.
const LOADED_BYTES: usize = 16 << 10;

/// The rows of that, if lanes are columns: enough to pay for widening their parts.
const LOADED_ROWS: usize = 16;

/// An `i16` holds the sum of this many `u8`s.
pub(crate) const FEW_BYTES: usize = 128;

/// A reduction of [`ops`](crate::ops) whose leaves are compiled in this crate.
pub trait BuiltIn {
    const NAME: &'static str;
    const LEAVES: PerKind<Reducer>;
    /// The leaves of floats that leave out NaNs. They give the same type of result.
    const SKIPPING: PerKind<Reducer>;
    /// The leaves for integers that are beyond [`LEAVES`](Self::LEAVES). They give an `Exact` in place
    /// of the first number of a result.
    const WIDE: Option<PerKind<Reducer>> = None;
    /// Whether it needs each value's index, so that the axes are walked in logical order.
    const INDEXED: bool = false;

    /// A lane of this many integers `T` or more needs the [`WIDE`](Self::WIDE) leaves, for a result of
    /// type `U`.
    fn wide_from<T: Number, U: Number>() -> u64 {
        u64::MAX
    }

    /// See [`Variance::ddof`](crate::ops::Variance::ddof).
    fn ddof(&self) -> usize {
        0
    }
}

/// One that makes a number of numbers.
pub trait NumberReduction: BuiltIn {
    /// What its leaf for `T` gives.
    type Exact<T: Number>: Number;
    /// What it allocates.
    type Result<T: Number>: Number;

    /// Its leaf for lanes of up to [`FEW_BYTES`] `u8`s, which gives `i16`s.
    const OF_FEW_BYTES: Option<&'static Reducer> = None;

    /// Whether those are sums that must yet be divided by the count.
    const IS_MEAN: bool = false;

    /// Whether its leaves give `f64`s that are rounded even for integers.
    const ESTIMATES: bool = false;
}

/// The values in each result, and the degrees of freedom that a variance takes off that.
#[derive(Clone, Copy)]
pub(crate) struct Divisor {
    pub count: usize,
    pub ddof: usize,
}

/// How a total becomes a result.
pub(super) trait Finish: Copy + Sync {
    type Total: Pod;
    type Result: Pod;

    fn finish(&self, total: Self::Total, divisor: Divisor) -> Self::Result;
}

/// A [`Finish`] with its types erased.
trait TileFinish: Sync {
    fn finish_all(&self, isa: Isa, totals: &[u8], results: &mut [u8], divisor: Divisor);
}

impl<F: Finish> TileFinish for F {
    fn finish_all(&self, isa: Isa, totals: &[u8], results: &mut [u8], divisor: Divisor) {
        let this = *self;
        let pairs = cast_slice_mut(results).iter_mut().zip(cast_slice(totals));
        with_simd!(isa, |_simd| for (result, &total) in pairs {
            *result = this.finish(total, divisor);
        });
    }
}

/// A reducer whose totals are `f32`s.
pub(crate) struct NarrowReducer {
    pub reducer: Reducer,
    /// Makes the reducer's results as `f32`s, which they are exactly, and says whether all are sure.
    pub finish: fn(Isa, &[u8], &mut [u8], Divisor) -> bool,
}

/// Values go through the loader, if any, to the fold. Totals go through the finish, if any.
#[derive(Clone, Copy)]
pub struct Reducer {
    loader: Option<Loader>,
    fold: &'static dyn TileFold,
    finish: Option<&'static dyn TileFinish>,
    /// What moving windows need.
    pub(crate) slide: &'static dyn Slide,
    /// Whether that takes a row in vectors.
    pub(crate) slides_in_vectors: bool,
    /// A quicker reducer for windows that take few roundings. See `narrow.rs`.
    pub(crate) narrow: Option<&'static NarrowReducer>,
    /// A quicker way to the same results, for the usual types of points, pixels and pools. See
    /// `short_rows.rs`.
    pub(crate) short_rows: Option<ShortRows>,
    pub(crate) total_bytes: usize,
    pub(crate) result_bytes: usize,
    /// The result of no values, if there is one.
    pub(crate) empty: Option<&'static [u8]>,
    /// The reducers that redo the results which this one may have got wrong. See `rescue.rs`.
    pub(crate) retries: &'static [Reducer],
}

impl std::fmt::Debug for Reducer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reducer").finish_non_exhaustive()
    }
}

impl Reducer {
    const fn new<F: Fold>(fold: &'static dyn TileFold, slide: &'static F) -> Reducer {
        let bytes = size_of::<F::Total>();
        Reducer {
            loader: None,
            fold,
            finish: None,
            slide,
            slides_in_vectors: F::SLIDES_IN_VECTORS,
            narrow: None,
            short_rows: None,
            total_bytes: bytes,
            result_bytes: bytes,
            empty: None,
            retries: &[],
        }
    }

    pub(super) const fn plain<F: Fold>(fold: &'static Plain<F>) -> Reducer {
        Reducer::new(fold, &fold.0)
    }

    pub(super) const fn vectors<F: VectorFold<K>, const K: usize>(
        fold: &'static Vectorised<F, K>,
    ) -> Reducer {
        Reducer::new(fold, &fold.0)
    }

    pub(super) const fn with_short_rows(self, fold: ShortRows) -> Reducer {
        Reducer { short_rows: Some(fold), ..self }
    }

    pub(super) const fn with_narrow(self, narrow: &'static NarrowReducer) -> Reducer {
        Reducer { narrow: Some(narrow), ..self }
    }

    pub(super) const fn loading(self, loader: Option<Loader>) -> Reducer {
        // The shortcuts read the input as it lies, so they suit only the fold's own type.
        let short_rows = if loader.is_some() { None } else { self.short_rows };
        let narrow = if loader.is_some() { None } else { self.narrow };
        Reducer { loader, narrow, short_rows, ..self }
    }

    pub(super) const fn finishing<F: Finish>(self, finish: &'static F) -> Reducer {
        assert!(size_of::<F::Total>() == self.total_bytes);
        Reducer { finish: Some(finish), result_bytes: size_of::<F::Result>(), ..self }
    }

    pub(super) const fn with_empty<R: bytemuck::NoUninit>(self, result: &'static R) -> Reducer {
        assert!(size_of::<R>() == self.result_bytes);
        Reducer { empty: Some(bytemuck::must_cast_slice(std::slice::from_ref(result))), ..self }
    }

    pub(super) const fn retrying(self, retries: &'static [Reducer]) -> Reducer {
        Reducer { retries, ..self }
    }

    /// What a [`TileTotals`] over up to `columns` needs, with or without a retry.
    #[inline]
    pub(crate) const fn spare_bytes(columns: usize) -> usize {
        LOADED_BYTES + (columns + 2 * LINE) * PART_BYTES
    }

    /// Folds each column of the tile into its total, or else each row.
    #[inline]
    pub(crate) fn absorb(&self, tile: &Tile<'_>, across: bool, pass: TileTotals<'_>) {
        match &self.loader {
            Some(loader) => self.absorb_loaded(loader, tile, across, pass),
            None if across => self.fold.across(tile, tile.len(), pass),
            None => self.fold.along(tile, pass),
        }
    }

    /// Folds the columns of blocks that follow each other in a `run`, which is a single row.
    pub(crate) fn absorb_blocks(
        &self,
        run: &Tile<'_>,
        [rows, period]: [usize; 2],
        pass: TileTotals<'_>,
    ) {
        let Some(loader) = &self.loader else {
            return self.fold.across(&run.staggered(rows, period), period, pass);
        };
        let (block, fitting) = (rows * period, LOADED_BYTES / loader.width / (rows * period));
        let (lot, spare) = (fitting.max(1), pass.spare);
        for (number, totals) in pass.totals.chunks_mut(lot * period * self.total_bytes).enumerate()
        {
            let part =
                run.part(0..1, number * lot * block..run.len().min((number + 1) * lot * block));
            if fitting == 0 {
                let pass = TileTotals { totals, spare: &mut *spare, ..pass };
                self.absorb_loaded(loader, &part.folded(period), true, pass);
            } else {
                let (room, spare) = spare.split_at_mut(LOADED_BYTES);
                let loaded = loader.load(pass.isa, &part, room).staggered(rows, period);
                self.fold.across(
                    &loaded,
                    period,
                    TileTotals { totals, spare, whole: false, ..pass },
                );
            }
        }
    }

    /// Whether it folds values as they lie. [`lift`](Self::lift) then takes several layers, and several rows.
    pub(crate) fn has_no_loader(&self) -> bool {
        self.loader.is_none()
    }

    /// See [`Slide::lift_all`].
    pub(crate) fn lift(&self, layers: &[Tile<'_>], pass: TileTotals<'_>) {
        let Some(loader) = &self.loader else { return self.slide.lift_all(layers, pass) };
        let (row, piece) = (layers[0], LOADED_BYTES / loader.width);
        assert!(layers.len() == 1 && row.rows() == 1);
        for (number, totals) in pass.totals.chunks_mut(piece * self.total_bytes).enumerate() {
            let part = row.part(0..1, number * piece..row.len().min((number + 1) * piece));
            self.slide.lift_all(
                &[loader.load(pass.isa, &part, pass.spare)],
                TileTotals { totals, spare: &mut [], ..pass },
            );
        }
    }

    fn absorb_loaded(&self, loader: &Loader, tile: &Tile<'_>, across: bool, pass: TileTotals<'_>) {
        let (room, spare) = pass.spare.split_at_mut(LOADED_BYTES);
        let most = LOADED_BYTES / loader.width;
        let breadth = tile.len().min(most / if across { LOADED_ROWS } else { 4 });
        let height = most / breadth / 4 * 4;
        for top in (0..tile.rows()).step_by(height) {
            for left in (0..tile.len()).step_by(breadth) {
                let rows = top..tile.rows().min(top + height);
                let columns = left..tile.len().min(left + breadth);
                let mut part = tile.part(rows.clone(), columns.clone());
                if let Prefetch::Onwards(next) = tile.prefetch {
                    let later = match (columns.end < tile.len(), rows.end < tile.rows()) {
                        (true, _) => tile.address(top, columns.end),
                        (false, true) => tile.address(rows.end, 0),
                        (false, false) => tile.address(0, 0).wrapping_offset(next),
                    };
                    part.prefetch = Prefetch::Ahead(
                        later.addr().wrapping_sub(tile.address(top, left).addr()) as isize,
                    );
                }
                let loaded = loader.load(pass.isa, &part, room);
                let (lanes, done) = if across { (columns, top) } else { (rows, left) };
                let piece = TileTotals {
                    totals: &mut pass.totals[lanes.start * self.total_bytes..]
                        [..lanes.len() * self.total_bytes],
                    fresh: pass.fresh && done == 0,
                    whole: false,
                    first: pass.first + done * pass.step,
                    spare: &mut *spare,
                    ..pass
                };
                if across {
                    self.fold.across(&loaded, loaded.len(), piece)
                } else {
                    self.fold.along(&loaded, piece)
                }
            }
        }
    }

    /// Folds each value into the total of its group. A row of the tile is part of a lane, and loads at once.
    pub(crate) fn deal(&self, isa: Isa, tile: &Tile<'_>, mut dealt: Dealt<'_>, spare: &mut [u8]) {
        for lane in 0..tile.rows() {
            let row = tile.part(lane..lane + 1, 0..tile.len());
            let row = self.loader.map_or(row, |loader| loader.load(isa, &row, spare));
            self.fold.deal(&row, [lane, tile.rows()], &mut dealt);
        }
    }

    /// The same where a row has one value of each lane, and so is of one group. The fold slides in vectors.
    pub(crate) fn deal_rows(&self, isa: Isa, tile: &Tile<'_>, dealt: Dealt<'_>, spare: &mut [u8]) {
        let lot =
            self.loader.map_or(tile.rows(), |loader| LOADED_BYTES / loader.width / tile.len());
        for (number, groups) in dealt.groups.chunks(lot).enumerate() {
            let rows = tile.part(number * lot..number * lot + groups.len(), 0..tile.len());
            let rows = self.loader.map_or(rows, |loader| loader.load(isa, &rows, spare));
            self.slide.deal_rows(
                isa,
                &rows,
                Dealt { groups, totals: dealt.totals, sizes: dealt.sizes, ..dealt },
            );
        }
    }

    /// Leaves one total for each result, at the front.
    pub(crate) fn join(&self, isa: Isa, totals: &mut [u8], groups: TotalGroups) {
        self.fold.join(isa, totals, groups);
    }

    /// The results of some totals: either those themselves, or the start of `room`.
    #[inline]
    pub(crate) fn finish<'r>(
        &self,
        isa: Isa,
        totals: &'r mut [u8],
        room: &'r mut [u8],
        lanes: usize,
        divisor: Divisor,
    ) -> &'r mut [u8] {
        let totals = &mut totals[..lanes * self.total_bytes];
        let Some(finish) = self.finish else { return totals };
        let results = &mut room[..lanes * self.result_bytes];
        finish.finish_all(isa, totals, results, divisor);
        results
    }
}
