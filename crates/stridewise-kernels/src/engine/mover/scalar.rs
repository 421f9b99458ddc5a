//! Moves with no cross-element shuffle: runs of bytes, and one element at a time.

use std::mem::MaybeUninit;
use std::ptr;

use super::piece::MovedPiece;
use super::steps::{Grid, Steps};
use crate::engine::arch::{Isa, Job, LINE, Vectors, unaligned};
use crate::engine::tuning::PAGE;

/// A shorter line does not reach its vector loop.
pub(super) const LEAST_LINE: usize = 16;

/// Whether [`simple`] has a vector loop for a line whose elements are `step` bytes apart.
pub(super) fn vectorises(step: isize, width: usize) -> bool {
    let width = width as isize;
    [-1, 2, -2, 3].map(|it| it * width).contains(&step) || (step == 4 * width && width < 4)
}

/// Whether the inner loop should run down the columns rather than along the rows.
pub(super) fn prefers_turning(from: &Grid<'_>, to: &Grid<'_>, [rows, columns]: [usize; 2]) -> bool {
    // A loop this long hides its own overhead; then the order in memory decides.
    const LONG: usize = 12;
    if rows.min(columns) < LONG {
        return rows > columns;
    }
    let distance =
        |from: Steps<'_>, to: Steps<'_>| (to.step.unsigned_abs(), from.step.unsigned_abs());
    distance(from.rows, to.rows) < distance(from.columns, to.columns)
}

/// Moves each row as one element.
///
/// # Safety
/// The duties of [`Mover::run`](super::Mover::run), and both sides are dense along the rows.
pub(super) unsafe fn runs(isa: Isa, piece: &MovedPiece<'_>) {
    let skipped = piece.columns.start * piece.width;
    let line = MovedPiece {
        source: piece.source.wrapping_add(skipped),
        from: &piece.from.transposed(),
        target: piece.target.wrapping_add(skipped),
        to: &piece.to.transposed(),
        rows: 0..1,
        columns: piece.rows.clone(),
        width: piece.columns.len() * piece.width,
        unit: 1,
    };
    // SAFETY: the same bytes, as one row of wide elements.
    unsafe { elements(isa, &line) }
}

/// How many entries at a time are dense on both sides, if that is several.
pub(super) fn shared_stretch(from: &Steps<'_>, to: &Steps<'_>, width: usize) -> Option<usize> {
    from.common_stretch(to).filter(|_| [from.step, to.step] == [width as isize; 2])
}

/// Moves each stretch of `unit` columns as one element.
///
/// # Safety
/// The duties of [`Mover::run`](super::Mover::run), and `unit` is the columns' [`shared_stretch`].
pub(super) unsafe fn stretches(isa: Isa, piece: &MovedPiece<'_>, unit: usize) {
    let whole = piece.columns.start.is_multiple_of(unit) && piece.columns.end.is_multiple_of(unit);
    let unit = if whole { unit } else { 1 };
    // SAFETY: the same bytes, as wide elements.
    unsafe { elements(isa, &MovedPiece { width: unit * piece.width, unit, ..piece.clone() }) }
}

/// Moves a piece too thin for its mover's method, along its longer side.
///
/// # Safety
/// The duties of [`Mover::run`](super::Mover::run).
#[inline(never)]
pub(super) unsafe fn edge(isa: Isa, piece: &MovedPiece<'_>) {
    let (from, to) = (&piece.from.transposed(), &piece.to.transposed());
    let turned =
        MovedPiece { from, to, rows: piece.columns.clone(), columns: piece.rows.clone(), ..*piece };
    // SAFETY: the caller's duty; both pieces hold the same elements.
    unsafe { elements(isa, if piece.rows.len() > piece.columns.len() { &turned } else { piece }) }
}

/// # Safety
/// The duties of [`Mover::run`](super::Mover::run).
#[inline(never)]
pub(super) unsafe fn elements(isa: Isa, piece: &MovedPiece<'_>) {
    // SAFETY: the caller's duty.
    unsafe { isa.run_narrower(piece) }
}

impl Job for &MovedPiece<'_> {
    type Output = ();

    /// # Safety
    /// The duties of [`Mover::run`](super::Mover::run).
    #[inline(always)]
    unsafe fn run<S: Vectors>(self, _: S) {
        let width = self.width;
        // SAFETY: the caller's duty; each arm moves exactly `width` bytes an element.
        unsafe {
            match width {
                0 => {}
                1 => simple::<S, u8>(self),
                2 => simple::<S, u16>(self),
                4 => simple::<S, u32>(self),
                8 => simple::<S, u64>(self),
                _ if S::IS_OLDEST => any_width(self),
                16 => each(
                    self,
                    #[inline(always)]
                    |from, to| copy::<[u8; 16]>(from, to),
                ),
                3 => each(
                    self,
                    #[inline(always)]
                    |from, to| ends::<2>(from, to, 3),
                ),
                5..8 => each(
                    self,
                    #[inline(always)]
                    |from, to| ends::<4>(from, to, width),
                ),
                9..16 => each(
                    self,
                    #[inline(always)]
                    |from, to| ends::<8>(from, to, width),
                ),
                17..=32 => each(
                    self,
                    #[inline(always)]
                    |from, to| ends::<16>(from, to, width),
                ),
                33..=64 => each(
                    self,
                    #[inline(always)]
                    |from, to| ends::<32>(from, to, width),
                ),
                65..=128 => each(
                    self,
                    #[inline(always)]
                    |from, to| ends::<64>(from, to, width),
                ),
                129..=256 => each(
                    self,
                    #[inline(always)]
                    |from, to| ends::<128>(from, to, width),
                ),
                _ => any_width(self),
            }
        }
    }
}

/// # Safety
/// The duties of [`Mover::run`](super::Mover::run).
#[inline(always)]
unsafe fn any_width(piece: &MovedPiece<'_>) {
    let width = piece.width;
    each(
        piece,
        #[inline(always)]
        // SAFETY: the caller's duty.
        |from, to| unsafe { copy_run(from, to, width) },
    );
}

/// # Safety
/// `from` is readable and `to` writable for a `T`, at any alignment.
#[inline(always)]
unsafe fn copy<T>(from: *const u8, to: *mut u8) {
    // SAFETY: the caller's duty.
    unsafe { unaligned::write(to.cast(), unaligned::read(from.cast::<MaybeUninit<T>>())) }
}

/// Like `ptr::copy_nonoverlapping`. The C library copies long runs with a string instruction, which
/// Zen 3 runs ten times slower if the target is just past the source within a page. That is where
/// an allocator puts the second of two buffers of a round size.
///
/// # Safety
/// `from` is readable and `to` writable for `bytes`, and they do not overlap.
#[inline(always)]
pub(crate) unsafe fn copy_run(from: *const u8, to: *mut u8, bytes: usize) {
    /// It takes vectors for this many.
    const PIECE: usize = PAGE / 2;
    let lead = to.addr().wrapping_sub(from.addr()) % PAGE;
    // SAFETY: the caller's duty; each piece is inside the run.
    unsafe {
        if bytes <= PIECE || !(1..LINE / 2).contains(&lead) {
            return ptr::copy_nonoverlapping(from, to, bytes);
        }
        // Downwards, so that no load seems to depend on the store before it.
        for start in (0..bytes.div_ceil(PIECE)).rev().map(|piece| piece * PIECE) {
            ptr::copy_nonoverlapping(from.add(start), to.add(start), PIECE.min(bytes - start));
        }
    }
}

/// Moves `width` bytes as their first and their last `HALF`, which may overlap.
///
/// # Safety
/// `width` is from `HALF` to twice that; `from` is readable and `to` writable for as many bytes.
#[inline(always)]
unsafe fn ends<const HALF: usize>(from: *const u8, to: *mut u8, width: usize) {
    // SAFETY: the caller's duty.
    unsafe {
        ptr::copy_nonoverlapping(from, to, HALF);
        ptr::copy_nonoverlapping(from.add(width - HALF), to.add(width - HALF), HALF);
    }
}

/// Elements that fit a register. Constant source steps let the compiler vectorise.
///
/// # Safety
/// The duties of [`Mover::run`](super::Mover::run), for elements the size of `T`.
#[inline(always)]
unsafe fn simple<S: Vectors, T: Copy>(piece: &MovedPiece<'_>) {
    let width = size_of::<T>() as isize;
    let dense = piece.to.columns.is_dense(piece.width) && piece.columns.len() >= LEAST_LINE;
    // SAFETY: the caller's duty; each arm has the source's step.
    unsafe {
        match piece.from.columns.even_step().filter(|_| dense && !S::IS_OLDEST) {
            Some(0) => lines::<T, 0>(piece),
            Some(step) if step == -width => lines::<T, -1>(piece),
            Some(step) if step == 2 * width => lines::<T, 2>(piece),
            Some(step) if step == -2 * width && width < 8 => lines::<T, -2>(piece),
            Some(step) if step == 3 * width && width < 8 => lines::<T, 3>(piece),
            Some(step) if step == 4 * width && width < 4 => lines::<T, 4>(piece),
            _ => {
                let mut rest = piece.clone();
                while !S::IS_OLDEST && rest.rows.len() >= 4 {
                    abreast::<T, 4>(&rest);
                    rest.rows.start += 4;
                }
                if !S::IS_OLDEST && rest.rows.len() >= 2 {
                    abreast::<T, 2>(&rest);
                    rest.rows.start += 2;
                }
                each(
                    &rest,
                    #[inline(always)]
                    |from, to| copy::<T>(from, to),
                );
            }
        }
    }
}

/// # Safety
/// As for [`simple`]. Along a row the target is dense and the source moves `STEP` elements.
#[inline(always)]
unsafe fn lines<T: Copy, const STEP: isize>(piece: &MovedPiece<'_>) {
    let (first, len) = (piece.columns.start, piece.columns.len());
    for row in piece.rows.clone() {
        let (from, to) =
            (piece.source_at(row, first).cast::<T>(), piece.target_at(row, first).cast::<T>());
        // SAFETY: these are the row's elements.
        unsafe {
            let repeated = unaligned::read(from);
            for index in 0..len {
                // Only loads that go upwards vectorise across gaps.
                let index = if STEP < -1 { len - 1 - index } else { index };
                let value = if STEP == 0 {
                    repeated
                } else {
                    unaligned::read(from.offset(index as isize * STEP))
                };
                unaligned::write(to.add(index), value);
            }
        }
    }
}

/// Moves the first `ROWS` rows together, so that they share the work of finding each column.
///
/// # Safety
/// As for [`simple`], and the piece has that many rows.
#[inline(always)]
unsafe fn abreast<T, const ROWS: usize>(piece: &MovedPiece<'_>) {
    let (from, to) = (*piece.from, *piece.to);
    let mut rows = [(piece.source, piece.target); ROWS];
    for (row, (source, target)) in piece.rows.clone().zip(&mut rows) {
        (*source, *target) =
            (source.wrapping_offset(from.rows.at(row)), target.wrapping_offset(to.rows.at(row)));
    }
    let (mut column, end, unit) = (piece.columns.start, piece.columns.end, piece.unit);
    while column < end {
        let (read, written) = (from.columns.at(column), to.columns.at(column));
        for (source, target) in rows {
            // SAFETY: the caller's duty.
            unsafe { copy::<T>(source.wrapping_offset(read), target.wrapping_offset(written)) };
        }
        column += unit;
    }
}

/// Calls `transfer` with the source and target of each element.
#[inline(always)]
fn each(piece: &MovedPiece<'_>, transfer: impl Fn(*const u8, *mut u8)) {
    // Copies, or each store would make the compiler load them again.
    let MovedPiece { source, from: &from, target, to: &to, rows, columns, unit, .. } =
        piece.clone();
    for row in rows {
        let source = source.wrapping_offset(from.rows.at(row));
        let target = target.wrapping_offset(to.rows.at(row));
        if let (Some(read), Some(written)) = (from.columns.even_step(), to.columns.even_step()) {
            for column in columns.start as isize..columns.end as isize {
                transfer(
                    source.wrapping_offset(column * read),
                    target.wrapping_offset(column * written),
                );
            }
        } else {
            let mut column = columns.start;
            while column < columns.end {
                transfer(
                    source.wrapping_offset(from.columns.at(column)),
                    target.wrapping_offset(to.columns.at(column)),
                );
                column += unit;
            }
        }
    }
}
