//! Rows of memory that safe code may read: what a driver hands to a leaf.

use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use bytemuck::Pod;

use super::steps::Steps;
use crate::engine::arch::prefetch_bytes;
use crate::engine::tuning::CACHED_AHEAD_BYTES;

/// What is worth prefetching while a tile is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Prefetch {
    Nothing,
    /// The same place in whatever is this many bytes further on.
    Ahead(isize),
    /// What comes next in the tile, and then the next tile, which is this many bytes further on.
    Onwards(isize),
}

/// Rows of neighbouring elements, whose type is known only by its width.
// Invariant: for `'t`, each of `rows` has `len × width` initialised bytes at
// `first + starts.at(row)`, which nothing writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile<'t> {
    first: *const u8,
    starts: Steps<'t>,
    skipped: usize,
    rows: usize,
    len: usize,
    width: usize,
    pub prefetch: Prefetch,
}

impl<'t> Tile<'t> {
    /// # Safety
    /// For `'t`, each row has `len × width` initialised bytes, which nothing writes, at its place
    /// in `starts`. That counts in bytes from `first`, and in whole elements.
    #[inline(always)]
    pub unsafe fn new(
        first: *const u8,
        starts: Steps<'t>,
        [rows, len]: [usize; 2],
        width: usize,
    ) -> Self {
        Tile { first, starts, skipped: 0, rows, len, width, prefetch: Prefetch::Nothing }
    }

    /// Rows that follow each other.
    #[inline]
    pub fn packed(bytes: &'t [u8], [rows, len]: [usize; 2], width: usize) -> Self {
        let pitch = len.saturating_mul(width);
        assert!(pitch.saturating_mul(rows) <= bytes.len());
        // SAFETY: the rows are inside the slice, which is borrowed for `'t`.
        unsafe { Tile::new(bytes.as_ptr(), Steps::even(pitch as isize), [rows, len], width) }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The elements in a row.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Where an element is, to prefetch it.
    #[inline(always)]
    pub fn address(&self, row: usize, column: usize) -> *const u8 {
        self.first
            .wrapping_offset(self.starts.at(self.skipped + row))
            .wrapping_add(column * self.width)
    }

    /// Asks for those of some columns of some rows that exist, if the tile lies far away.
    pub fn prefetch_part(&self, rows: Range<usize>, columns: Range<usize>) {
        if let Prefetch::Onwards(_) = self.prefetch {
            let bytes = (columns.end.min(self.len) - columns.start) * self.width;
            (rows.start..rows.end.min(self.rows))
                .for_each(|row| prefetch_bytes(self.address(row, columns.start), bytes));
        }
    }

    /// Some columns of some rows.
    #[inline]
    pub fn part(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.len);
        let first = self.first.wrapping_add(columns.start * self.width);
        let skipped = self.skipped + rows.start;
        Tile { first, skipped, rows: rows.len(), len: columns.len(), ..*self }
    }

    /// Some rows, whose places are listed in `room`.
    #[inline]
    pub fn listed<'r>(&self, rows: Range<usize>, room: &'r mut [isize]) -> Tile<'r>
    where
        't: 'r,
    {
        assert!(rows.end <= self.rows);
        let table = &mut room[..rows.len()];
        for (start, row) in table.iter_mut().zip(rows) {
            *start = self.starts.at(self.skipped + row);
        }
        Tile { starts: Steps::listed(table), skipped: 0, rows: table.len(), ..*self }
    }

    /// A single row, cut into rows of `len`. A last one that is shorter is left out.
    #[inline]
    pub fn folded(&self, len: usize) -> Self {
        assert!(self.rows == 1);
        let first = self.first.wrapping_offset(self.starts.at(self.skipped));
        let starts = Steps::even((len * self.width) as isize);
        Tile { first, starts, skipped: 0, rows: self.len / len, len, ..*self }
    }

    /// A single row as `rows` that overlap, each starting `step` elements after the last.
    #[inline]
    pub fn staggered(&self, rows: usize, step: usize) -> Self {
        let lag = rows.saturating_sub(1).saturating_mul(step);
        assert!(self.rows == 1 && lag <= self.len);
        let first = self.first.wrapping_offset(self.starts.at(self.skipped));
        let starts = Steps::even(step.wrapping_mul(self.width) as isize);
        Tile { first, starts, skipped: 0, rows, len: self.len - lag, ..*self }
    }

    /// Panics unless `T` has the elements' width.
    #[inline(always)]
    pub fn of<T: Pod>(&self) -> Rows<'t, T> {
        // SAFETY: any initialised bytes are a `T`.
        unsafe { self.assume() }
    }

    /// Like [`of`](Self::of), for any type.
    ///
    /// # Safety
    /// The elements are valid `T`s.
    #[inline(always)]
    pub unsafe fn assume<T>(&self) -> Rows<'t, T> {
        assert!(size_of::<T>() == self.width && place_for::<T>(self.first).is_aligned());
        Rows { tile: *self, element: PhantomData }
    }
}

/// An address as a place for `T`s. Scratch is aligned by the size of its elements, which for a size
/// of 0 tells nothing; but then any aligned address will do.
#[inline(always)]
pub(crate) fn place_for<T>(address: *const u8) -> *mut T {
    if size_of::<T>() == 0 { std::ptr::dangling_mut() } else { address.cast_mut().cast() }
}

/// A [`Tile`] with its type.
pub(crate) struct Rows<'t, T> {
    tile: Tile<'t>,
    element: PhantomData<&'t [T]>,
}

impl<T> Clone for Rows<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Rows<'_, T> {}

impl<'t, T> Rows<'t, T> {
    /// The bytes from each place to the one to prefetch. Even a tile in the cache gains from a few lines.
    #[inline(always)]
    pub fn ahead(&self) -> isize {
        if let Prefetch::Ahead(bytes) = self.tile.prefetch { bytes } else { CACHED_AHEAD_BYTES }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.tile.rows
    }

    /// The elements in a row.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.tile.len
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'t [T] {
        let Tile { first, starts, skipped, rows, len, .. } = self.tile;
        assert!(row < rows);
        let start = first.wrapping_offset(starts.at(skipped.wrapping_add(row)));
        // SAFETY: by the tile's invariant, and the checks of the type when this was made. Rows are
        // whole elements apart, so each is aligned as the first is.
        unsafe { slice::from_raw_parts(place_for(start), len) }
    }

    /// `len` columns from `first` of each row, with little work for each. Panics unless the rows are
    /// [listed](Tile::listed).
    #[inline(always)]
    pub fn down(&self, first: usize, len: usize) -> impl Iterator<Item = &'t [T]> + use<'t, T> {
        let Tile { starts, skipped, rows, .. } = self.tile;
        assert!(len <= self.tile.len && first <= self.tile.len - len);
        let top = self.tile.first.wrapping_add(first * size_of::<T>());
        let table = &starts.table().expect("the rows are listed")[skipped..][..rows];
        // SAFETY: as in `row`, for columns that were just checked. No element is at address 0.
        table.iter().map(move |&start| unsafe {
            let start = place_for::<T>(top.wrapping_offset(start));
            // Otherwise a loop over these would test each address, as if it could be a `None`.
            std::hint::assert_unchecked(!start.is_null());
            slice::from_raw_parts(start, len)
        })
    }

    /// All the rows as one slice, if they follow each other.
    #[inline(always)]
    pub fn flat(&self) -> Option<&'t [T]> {
        let Tile { first, starts, skipped, rows, len, width, .. } = self.tile;
        (rows > 0 && starts.is_dense(len * width)).then(|| {
            let start = first.wrapping_offset(starts.at(skipped));
            // SAFETY: as in `row`: the slice is exactly the rows.
            unsafe { slice::from_raw_parts(place_for(start), rows * len) }
        })
    }
}
