//! Scanning one tile.

use std::array;

use crate::{
    arch::{Isa, prefetch_ahead},
    mover::Rows,
    tuning::SCAN_PIECE_LEN,
};

/// Fewer lanes than this are quicker with their carries in registers than in vectors in memory.
const VECTOR_LANES: usize = 16;

/// The arithmetic of a scan.
pub(crate) trait Scanner: Sync {
    type Value: Copy;
    type Carry: Copy;
    /// Whether a few neighbouring lanes are scanned together, which takes four loops more.
    const INTERLEAVES: bool = size_of::<Self::Carry>() <= 8;
    /// Whether its loops prefetch, and use the widest vectors.
    const IS_TUNED: bool = false;

    fn lift(&self, value: Self::Value) -> Self::Carry;

    fn combine(&self, earlier: Self::Carry, later: Self::Carry) -> Self::Carry;

    /// Scans each row of a tile.
    #[inline(always)]
    fn along(&self, rows: Rows<'_, Self::Value>, sweep: &mut Sweep<'_, Self::Carry>) {
        let lanes = sweep.carries.iter_mut().zip(sweep.results.chunks_mut(sweep.pitch));
        for (lane, (carry, results)) in lanes.enumerate() {
            *carry = one_by_one(self, (!sweep.fresh).then_some(*carry), rows.row(lane), results);
        }
        add_bases(self, [rows.count(), rows.len()], sweep);
    }
}

/// Where a tile's results go.
pub(crate) struct Sweep<'s, C> {
    pub isa: Isa,
    /// Whether the tile's lanes are its columns, or else its rows.
    pub across: bool,
    /// Each lane's last result, less its base. If `fresh`, there is none yet.
    pub carries: &'s mut [C],
    pub fresh: bool,
    /// What came before each lane, if it was scanned apart.
    pub bases: Option<&'s [C]>,
    /// A row for each of the tile's, `pitch` apart.
    pub results: &'s mut [C],
    pub pitch: usize,
}

/// Writes a result for each of `values`, which follow `carry`, and returns the last.
#[inline(always)]
pub(super) fn one_by_one<S: Scanner + ?Sized>(
    scanner: &S,
    carry: Option<S::Carry>,
    values: &[S::Value],
    results: &mut [S::Carry],
) -> S::Carry {
    let first = scanner.lift(values[0]);
    let mut carry = carry.map_or(first, |carry| scanner.combine(carry, first));
    results[0] = carry;
    for (&value, result) in values[1..].iter().zip(&mut results[1..]) {
        carry = scanner.combine(carry, scanner.lift(value));
        *result = carry;
    }
    carry
}

pub(crate) fn scan_tile<S: Scanner>(
    scanner: &S,
    rows: Rows<'_, S::Value>,
    mut sweep: Sweep<'_, S::Carry>,
) {
    if !sweep.across {
        scanner.along(rows, &mut sweep);
    } else if rows.len() >= VECTOR_LANES {
        across_many(scanner, rows, &mut sweep);
        add_bases(scanner, [rows.count(), rows.len()], &mut sweep);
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

fn across_many<S: Scanner>(scanner: &S, rows: Rows<'_, S::Value>, sweep: &mut Sweep<'_, S::Carry>) {
    let (carries, results) = (&mut sweep.carries[..rows.len()], &mut *sweep.results);
    if sweep.fresh {
        carries
            .iter_mut()
            .zip(rows.row(0))
            .for_each(|(carry, &value)| *carry = scanner.lift(value));
        results[..rows.len()].copy_from_slice(carries);
    }
    let (first, pitch) = (usize::from(sweep.fresh), sweep.pitch);
    on_results::<S>(
        sweep.isa,
        carries,
        #[inline(always)]
        move |carries| {
            for row in first..rows.count() {
                let (values, results) = (rows.row(row), &mut results[row * pitch..]);
                if const { !S::IS_TUNED } {
                    step(scanner, values, carries, results);
                    continue;
                }
                for (number, piece) in values.chunks(SCAN_PIECE_LEN).enumerate() {
                    let done = number * SCAN_PIECE_LEN;
                    prefetch_ahead(piece, rows.ahead());
                    step(scanner, piece, &mut carries[done..], &mut results[done..]);
                }
            }
        },
    );
}

/// Runs a loop that is compiled for each instruction set that is worth it to `S`.
#[inline(always)]
fn on_results<S: Scanner + ?Sized>(
    isa: Isa,
    results: &mut [S::Carry],
    work: impl FnOnce(&mut [S::Carry]),
) {
    if const { S::IS_TUNED } {
        isa.on_slice(results, work)
    } else {
        isa.on_slice_narrower(results, work)
    }
}

/// Takes each of some lanes one value further.
#[inline(always)]
fn step<S: Scanner>(
    scanner: &S,
    values: &[S::Value],
    carries: &mut [S::Carry],
    results: &mut [S::Carry],
) {
    for ((carry, result), &value) in carries.iter_mut().zip(results).zip(values) {
        *carry = scanner.combine(*carry, scanner.lift(value));
        *result = *carry;
    }
}

/// Scans `LANES` columns from `first`, and returns how many that is.
#[inline(never)]
fn across_few<S: Scanner, const LANES: usize>(
    scanner: &S,
    rows: Rows<'_, S::Value>,
    sweep: &mut Sweep<'_, S::Carry>,
    first: usize,
) -> usize {
    let kept = sweep.carries[first..].first_chunk_mut::<LANES>().expect("the lanes exist");
    let bases = sweep.bases.and_then(|bases| bases[first..].first_chunk::<LANES>().copied());
    let (mut carries, mut starts) = (*kept, sweep.fresh);
    let mut step = |values: &[S::Value], results: &mut [S::Carry]| {
        carries = array::from_fn(|lane| match scanner.lift(values[lane]) {
            value if starts => value,
            value => scanner.combine(carries[lane], value),
        });
        let offset =
            |bases: [_; LANES]| array::from_fn(|lane| scanner.combine(bases[lane], carries[lane]));
        results[..LANES].copy_from_slice(&bases.map_or(carries, offset));
        starts = false;
    };
    if let Some(values) = rows.flat().filter(|_| [rows.len(), sweep.pitch] == [LANES; 2]) {
        let pairs = values.chunks_exact(LANES).zip(sweep.results.chunks_exact_mut(LANES));
        pairs.for_each(|(values, results)| step(values, results));
    } else {
        for (row, results) in
            sweep.results[first..].chunks_mut(sweep.pitch).take(rows.count()).enumerate()
        {
            step(&rows.row(row)[first..][..LANES], results);
        }
    }
    *kept = carries;
    LANES
}

#[inline(never)]
pub(super) fn add_bases<S: Scanner + ?Sized>(
    scanner: &S,
    [rows, len]: [usize; 2],
    sweep: &mut Sweep<'_, S::Carry>,
) {
    let Some(bases) = sweep.bases else { return };
    for (row, results) in sweep.results.chunks_mut(sweep.pitch).take(rows).enumerate() {
        if const { S::IS_TUNED } && sweep.across {
            sweep.isa.on_slice(
                results,
                #[inline(always)]
                |results| add_each(scanner, bases, results),
            );
        } else if sweep.across {
            add_each(scanner, bases, results);
        } else {
            let base = bases[row];
            for result in &mut results[..len] {
                *result = scanner.combine(base, *result);
            }
        }
    }
}

#[inline(always)]
fn add_each<S: Scanner + ?Sized>(scanner: &S, bases: &[S::Carry], results: &mut [S::Carry]) {
    for (result, &base) in results.iter_mut().zip(bases) {
        *result = scanner.combine(base, *result);
    }
}
