//! A pass over lanes that lie either way in scratch.
//!
//! A *strip* is a series of vectors. If lanes lie along rows, it is one lane. Otherwise it has a lane
//! in each slot.

use std::mem::MaybeUninit;

use bytemuck::{Zeroable, cast_slice};
use fearless_simd::{Select, SimdBase, SimdFloat, SimdFloatElement, SimdMask, f32x16, f64x8};

use crate::engine::{Isa, LINE, Lines, Number, Rows, Steps, Vectors, prefetch, with_simd};

/// The floats that a sheet holds.
pub(super) trait Real: Number + SimdFloatElement + stridewise_math::Real {
    type Line<S: Vectors>: SimdFloat<S, Element = Self>;
    const SLOTS: usize = LINE / size_of::<Self>();
    const IS_NARROW: bool = size_of::<Self>() == 4;
}

impl Real for f32 {
    type Line<S: Vectors> = f32x16<S>;
}

impl Real for f64 {
    type Line<S: Vectors> = f64x8<S>;
}

/// The rows of notes that a recipe keeps, each with a number for every lane.
pub(crate) const NOTE_ROWS: usize = 4;

/// How the lanes lie.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outline {
    pub lanes: usize,
    pub len: usize,
    /// Whether a row is a lane, or else has a value of each.
    pub along: bool,
    /// The numbers from one row to the next: whole lines.
    pub pitch: usize,
}

/// Where the rows of the next sheet come from, to prefetch them.
#[derive(Clone, Copy)]
pub(crate) struct Ahead<'a> {
    pub first: *const u8,
    pub rows: Steps<'a>,
    /// The bytes of the input that make a vector.
    pub vector_bytes: usize,
}

impl Ahead<'_> {
    /// For an input that is in the cache already.
    pub fn nothing(cached: *const u8) -> Self {
        Ahead { first: cached, rows: Steps::even(0), vector_bytes: 0 }
    }
}

/// What a pass does with each vector. It has `NOTES` numbers for each lane, and makes `TOTALS`.
pub(super) trait SheetPass<F: Real, const NOTES: usize, const TOTALS: usize>: Copy {
    /// Whether the values are replaced. A pass that does so and makes no total is the last.
    const WRITES: bool;
    /// Whether a total is the greatest of its terms, or else their sum.
    const IS_GREATEST: bool = false;
    /// Whether it has the time to fetch the next sheet.
    const PREFETCHES: bool = false;

    /// The new values, and a term of each total.
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        notes: [F::Line<S>; NOTES],
        place: VectorPlace,
    ) -> (F::Line<S>, [F::Line<S>; TOTALS]);
}

/// Which vector of its strip one is.
#[derive(Clone, Copy)]
pub(super) struct VectorPlace {
    number: usize,
    along: bool,
}

impl VectorPlace {
    /// For each slot, the entry of a table at its index in its lane.
    #[inline(always)]
    pub fn pick<S: Vectors, F: Real>(self, simd: S, table: &[F]) -> F::Line<S> {
        match self.along {
            true => {
                let lines = bytemuck::cast_slice::<F, u8>(table).as_chunks::<LINE>().0;
                simd.load(bytemuck::cast_slice(&lines[self.number]))
            }
            false => SimdBase::splat(simd, table[self.number]),
        }
    }
}

/// The terms that are added one by one. The sums of such blocks are added with compensation.
const BLOCK: usize = 16;

pub(super) struct Sheet<'s, F> {
    pub isa: Isa,
    pub outline: Outline,
    pub values: &'s mut [F],
    /// The lanes where they lie, until a pass has written the sheet. They are along rows, and fill a
    /// vector. Only a last vector that is not whole is in the sheet meanwhile.
    pub unread: Option<Rows<'s, F>>,
    pub ahead: Ahead<'s>,
    /// Where the last pass leaves the lanes, which are along rows, one after another. That pass takes it.
    pub output: Option<&'s mut [MaybeUninit<u8>]>,
}

impl<F: Real> Sheet<'_, F> {
    /// One lane, for the rare cases that need no speed.
    pub fn lane(&mut self, lane: usize) -> impl Iterator<Item = &mut F> {
        let Outline { lanes, len, along, pitch } = self.outline;
        if let Some(rows) = self.unread.take() {
            (0..lanes).for_each(|lane| {
                self.values[lane * pitch..][..len].copy_from_slice(rows.row(lane))
            });
        }
        let (first, step) = if along { (lane * pitch, 1) } else { (lane, pitch) };
        self.values[first..].iter_mut().step_by(step).take(len)
    }

    /// Fills the rest of each lane's last vector, with a value that the next pass will not notice.
    /// It comes before the first pass.
    #[inline]
    pub fn pad(&mut self, filler: impl Fn(usize) -> F) {
        let (outline, values, unread) = (self.outline, &mut *self.values, self.unread);
        if outline.along && outline.len % F::SLOTS > 0 {
            with_simd!(self.isa, widest, |simd| pad(simd, outline, values, unread, filler));
        }
    }

    /// Runs a pass. Its `notes` and `totals` are whole lines, with a number for each lane.
    #[inline]
    pub fn pass<P: SheetPass<F, NOTES, TOTALS>, const NOTES: usize, const TOTALS: usize>(
        &mut self,
        pass: P,
        notes: [&[F]; NOTES],
        totals: [&mut [F]; TOTALS],
    ) {
        let sheet = &mut *self;
        with_simd!(sheet.isa, widest, |simd| sweep(simd, pass, sheet, notes, totals));
        if P::WRITES {
            self.unread = None;
        }
    }
}

#[inline(always)]
fn pad<S: Vectors, F: Real>(
    simd: S,
    Outline { lanes, len, pitch, .. }: Outline,
    values: &mut [F],
    unread: Option<Rows<'_, F>>,
    filler: impl Fn(usize) -> F,
) {
    let (used, slots) = (len % F::SLOTS, F::SLOTS);
    let unused = <F::Line<S> as SimdBase<S>>::Mask::from_bitmask(simd, u64::MAX << used);
    for (lane, row) in values.chunks_mut(pitch).take(lanes).enumerate() {
        let (filler, last) = (F::Line::splat(simd, filler(lane)), &mut row[len - used..][..slots]);
        if let Some(rows) = unread {
            filler.store_slice(last);
            simd.load::<F::Line<S>>(&rows.row(lane)[len - slots..])
                .store_slice(&mut row[len - slots..len]);
        } else {
            unused.select(filler, simd.load::<F::Line<S>>(last)).store_slice(last);
        }
    }
}

#[inline(always)]
fn sweep<
    S: Vectors,
    F: Real,
    P: SheetPass<F, NOTES, TOTALS>,
    const NOTES: usize,
    const TOTALS: usize,
>(
    simd: S,
    pass: P,
    sheet: &mut Sheet<'_, F>,
    notes: [&[F]; NOTES],
    mut totals: [&mut [F]; TOTALS],
) {
    let Sheet { outline: Outline { lanes, len, along, pitch }, unread, ahead, .. } = *sheet;
    let (values, slots) = (&mut *sheet.values, F::SLOTS);
    let mut output = sheet.output.take_if(|_| P::WRITES && TOTALS == 0);
    // A last vector that is not whole is a block of its own, since it may lie elsewhere.
    let ([strips, count, whole], [apart, step]) = match along {
        true => ([lanes, len.div_ceil(slots), len / slots], [pitch, slots]),
        false => ([lanes.div_ceil(slots), len, len], [slots, pitch]),
    };
    let zeros = F::Line::splat(simd, Zeroable::zeroed());
    let start =
        if P::IS_GREATEST { F::Line::splat(simd, F::from_f32(f32::NEG_INFINITY)) } else { zeros };
    for strip in 0..strips {
        let mut own = [zeros; NOTES];
        for (own, notes) in own.iter_mut().zip(notes) {
            *own = VectorPlace { number: strip, along: !along }.pick(simd, notes);
        }
        let (mut later, later_step) = match along {
            _ if !P::PREFETCHES => (ahead.first, 0),
            true => {
                (ahead.first.wrapping_offset(ahead.rows.at(strip)), ahead.vector_bytes as isize)
            }
            false => (ahead.first.wrapping_add(strip * ahead.vector_bytes), ahead.rows.step),
        };
        let mut lane = output.as_mut().and_then(|rest| rest.split_off_mut(..len * size_of::<F>()));
        let (source, mut first) = (unread.map(|rows| rows.row(strip)), 0);
        let (mut sums, mut lost) = ([start; TOTALS], [zeros; TOTALS]);
        while first < count {
            let end = if first == whole {
                count
            } else if TOTALS == 0 {
                whole
            } else {
                whole.min(first + BLOCK)
            };
            let mut lines =
                Lines::new(&mut values[strip * apart + first * step..], step, end - first);
            if let Some(source) = source.filter(|_| first < whole) {
                lines.read_from(&source[first * slots..]);
            }
            if let Some(lane) = lane.as_mut().filter(|_| first < whole) {
                lines.write_to(lane);
            }
            let mut block = [start; TOTALS];
            lines.for_each(
                #[inline(always)]
                |old| simd.load::<F::Line<S>>(old),
                #[inline(always)]
                |number, old| {
                    if P::PREFETCHES {
                        prefetch(later);
                        later = later.wrapping_offset(later_step);
                    }
                    let (made, terms) =
                        pass.step::<S>(old, own, VectorPlace { number: first + number, along });
                    for (sum, term) in block.iter_mut().zip(terms) {
                        *sum = if P::IS_GREATEST { sum.max(term) } else { *sum + term };
                    }
                    made
                },
                #[inline(always)]
                |made| P::WRITES.then_some(made.as_slice()),
            );
            for at in 0..TOTALS {
                if first == 0 {
                    sums[at] = block[at];
                } else if P::IS_GREATEST {
                    sums[at] = sums[at].max(block[at]);
                } else {
                    let term = block[at] - lost[at];
                    let sum = sums[at] + term;
                    (sums[at], lost[at]) = (sum, (sum - sums[at]) - term);
                }
            }
            first = end;
        }
        if let Some(lane) = lane.filter(|_| whole < count) {
            let tail = &values[strip * apart..][whole * slots..len];
            lane[whole * LINE..].write_copy_of_slice(cast_slice(tail));
        }
        for (totals, sum) in totals.iter_mut().zip(sums) {
            match along {
                true if P::IS_GREATEST => totals[strip] = sum.reduce_max(),
                true => totals[strip] = sum.reduce_sum(),
                false => sum.store_slice(&mut totals[strip * slots..][..slots]),
            }
        }
    }
}
