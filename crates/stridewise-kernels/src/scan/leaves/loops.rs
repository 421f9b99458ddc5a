//! Scanning one tile.

use crate::engine::{Isa, Rows, prefetch_near};

/// Fewer lanes than this are quicker with their carries in registers than in vectors in memory.
pub(crate) const VECTOR_LANES: usize = 16;

/// The arithmetic of a scan.
pub(crate) trait Scanner: Sync {
    type Value: Copy;
    type Carry: Copy;
    type Result: Copy;
    /// Whether a few neighbouring lanes are scanned together, which takes four loops more.
    const INTERLEAVES: bool = size_of::<Self::Carry>() <= 8;
    /// Whether its loops prefetch, unless they are for a few columns with gaps.
    const PREFETCHES: bool = false;

    fn lift(&self, value: Self::Value) -> Self::Carry;

    fn combine(&self, earlier: Self::Carry, later: Self::Carry) -> Self::Carry;

    fn lower(&self, carry: Self::Carry) -> Self::Result;

    /// The result of `carry` in a lane that follows `base`.
    #[inline(always)]
    fn result(&self, base: Option<Self::Carry>, carry: Self::Carry) -> Self::Result {
        self.lower(match base {
            Some(base) => self.combine(base, carry),
            None => carry,
        })
    }

    /// Scans each row of a tile.
    #[inline(always)]
    fn along(&self, rows: Rows<'_, Self::Value>, sweep: &mut SweepOf<'_, Self>) {
        each_row(self, rows, sweep);
    }

    /// Scans each column of a tile that has at least [`VECTOR_LANES`].
    #[inline(always)]
    fn across(&self, rows: Rows<'_, Self::Value>, sweep: &mut SweepOf<'_, Self>) {
        across_many(self, rows, sweep);
    }
}

/// Where a tile's results go.
pub(crate) struct Sweep<'s, C, R> {
    pub isa: Isa,
    /// Whether the tile's lanes are its columns, or else its rows.
    pub across: bool,
    /// If they are columns, they start again after this many rows. Unless that is all of them, the
    /// tile is `fresh`, and its rows and their results follow each other.
    pub height: usize,
    /// Each lane's last result, less its base. If `fresh`, there is none yet.
    pub carries: &'s mut [C],
    pub fresh: bool,
    /// What came before each lane, if it was scanned apart.
    pub bases: Option<&'s [C]>,
    /// A row for each of the tile's, `pitch` apart.
    pub results: &'s mut [R],
    pub pitch: usize,
}

pub(super) type SweepOf<'s, S> = Sweep<'s, <S as Scanner>::Carry, <S as Scanner>::Result>;

#[inline(always)]
pub(super) fn each_row<S: Scanner + ?Sized>(
    scanner: &S,
    rows: Rows<'_, S::Value>,
    sweep: &mut SweepOf<'_, S>,
) {
    let Sweep { fresh, bases, pitch, .. } = *sweep;
    let lanes = sweep.carries.iter_mut().zip(sweep.results.chunks_mut(pitch));
    for (lane, (carry, results)) in lanes.enumerate() {
        let (base, last) = (bases.map(|it| it[lane]), (!fresh).then_some(*carry));
        *carry = one_by_one(scanner, base, last, rows.row(lane), results);
    }
}

/// Writes a result for each of `values`, which follow `carry`, and returns the last carry.
#[inline(always)]
pub(super) fn one_by_one<S: Scanner + ?Sized>(
    scanner: &S,
    base: Option<S::Carry>,
    carry: Option<S::Carry>,
    values: &[S::Value],
    results: &mut [S::Result],
) -> S::Carry {
    let first = scanner.lift(values[0]);
    let mut carry = carry.map_or(first, |carry| scanner.combine(carry, first));
    results[0] = scanner.result(base, carry);
    for (&value, result) in values[1..].iter().zip(&mut results[1..]) {
        carry = scanner.combine(carry, scanner.lift(value));
        *result = scanner.result(base, carry);
    }
    carry
}

pub(crate) fn scan_tile<S: Scanner>(
    scanner: &S,
    rows: Rows<'_, S::Value>,
    mut sweep: SweepOf<'_, S>,
) {
    if !sweep.across {
        scanner.along(rows, &mut sweep);
    } else if rows.len() >= VECTOR_LANES && rows.count() <= sweep.height {
        scanner.across(rows, &mut sweep);
    } else if const { !S::INTERLEAVES } {
        (0..rows.len()).for_each(|lane| _ = across_few::<S, 1>(scanner, rows, &mut sweep, lane));
    } else {
        let mut lane = 0;
        while lane < rows.len() {
            lane += match rows.len() - lane {
                4.. => across_few::<S, 4>(scanner, rows, &mut sweep, lane),
                3 => across_few::<S, 3>(scanner, rows, &mut sweep, lane),
                2 => across_few::<S, 2>(scanner, rows, &mut sweep, lane),
                _ => across_few::<S, 1>(scanner, rows, &mut sweep, lane),
            };
        }
    }
}

fn across_many<S: Scanner + ?Sized>(
    scanner: &S,
    rows: Rows<'_, S::Value>,
    sweep: &mut SweepOf<'_, S>,
) {
    let Sweep { isa, fresh, bases, pitch, .. } = *sweep;
    let results = &mut *sweep.results;
    isa.on_slice_narrower(
        &mut sweep.carries[..rows.len()],
        #[inline(always)]
        move |carries| {
            for row in 0..rows.count() {
                let (starts, results) = (fresh && row == 0, &mut results[row * pitch..]);
                let lanes = carries.iter_mut().zip(results).zip(rows.row(row));
                if let Some(bases) = bases {
                    for (((carry, result), &value), &base) in lanes.zip(bases) {
                        *carry = advance(scanner, starts, *carry, value);
                        *result = scanner.result(Some(base), *carry);
                    }
                } else {
                    for ((carry, result), &value) in lanes {
                        *carry = advance(scanner, starts, *carry, value);
                        *result = scanner.lower(*carry);
                    }
                }
            }
        },
    );
}

/// Takes a lane one value further, or `starts` it with that.
#[inline(always)]
fn advance<S: Scanner + ?Sized>(
    scanner: &S,
    starts: bool,
    carry: S::Carry,
    value: S::Value,
) -> S::Carry {
    let value = scanner.lift(value);
    if starts { value } else { scanner.combine(carry, value) }
}

/// Scans `LANES` columns from `first`, and returns how many that is.
#[inline(never)]
fn across_few<S: Scanner, const LANES: usize>(
    scanner: &S,
    rows: Rows<'_, S::Value>,
    sweep: &mut SweepOf<'_, S>,
    first: usize,
) -> usize {
    let kept = sweep.carries[first..].first_chunk_mut::<LANES>().expect("the lanes exist");
    let bases = sweep.bases.and_then(|bases| bases[first..].first_chunk::<LANES>().copied());
    let (mut carries, ahead) = (*kept, rows.ahead());
    let (len, block) = (rows.len(), rows.len() * sweep.height);
    // The arithmetic is only a few instructions, so rows that follow each other are one slice.
    let flat = rows.flat().filter(|_| sweep.pitch == len);
    for lot in 0..if flat.is_some() { 1 } else { rows.count() } {
        let values = &flat.unwrap_or_else(|| rows.row(lot))[first..];
        let results = &mut sweep.results[lot * sweep.pitch + first..][..values.len()];
        let mut at = 0;
        while at < values.len() {
            let end = values.len().min(at + block);
            let starts = sweep.fresh && lot == 0;
            advance_few(
                scanner,
                starts,
                bases,
                &mut carries,
                &values[at..],
                &mut results[at..],
                ahead,
            );
            at += len;
            while at < end {
                advance_few(
                    scanner,
                    false,
                    bases,
                    &mut carries,
                    &values[at..],
                    &mut results[at..],
                    ahead,
                );
                at += len;
            }
        }
    }
    *kept = carries;
    LANES
}

/// [`advance`] for the first few of a row.
#[inline(always)]
fn advance_few<S: Scanner, const LANES: usize>(
    scanner: &S,
    starts: bool,
    bases: Option<[S::Carry; LANES]>,
    carries: &mut [S::Carry; LANES],
    values: &[S::Value],
    results: &mut [S::Result],
    ahead: isize,
) {
    prefetch_near(values.as_ptr().cast::<u8>().wrapping_offset(ahead));
    for (carry, &value) in carries.iter_mut().zip(&values[..LANES]) {
        *carry = advance(scanner, starts, *carry, value);
    }
    for (lane, result) in results[..LANES].iter_mut().enumerate() {
        *result = scanner.result(bases.map(|bases| bases[lane]), carries[lane]);
    }
}
