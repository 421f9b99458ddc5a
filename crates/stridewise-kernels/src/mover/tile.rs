//! Rows of memory that safe code may read: what a driver hands to a leaf.

use std::{marker::PhantomData, ops::Range, slice};

use bytemuck::Pod;

use super::steps::Steps;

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
    /// From a byte to one that is worth prefetching when it is read, or 0.
    pub ahead: isize,
}

impl<'t> Tile<'t> {
    /// # Safety
    /// For `'t`, each row has `len × width` initialised bytes, which nothing writes, at its place
    /// in `starts`. That counts in bytes from `first`.
    #[inline(always)]
    pub unsafe fn new(
        first: *const u8,
        starts: Steps<'t>,
        [rows, len]: [usize; 2],
        width: usize,
    ) -> Self {
        Tile { first, starts, skipped: 0, rows, len, width, ahead: 0 }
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

    /// Some columns of some rows.
    #[inline]
    pub fn part(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.len);
        let first = self.first.wrapping_add(columns.start * self.width);
        let skipped = self.skipped + rows.start;
        Tile { first, skipped, rows: rows.len(), len: columns.len(), ..*self }
    }

    /// A single row, cut into rows of `len`. A last one that is shorter is left out.
    #[inline]
    pub fn folded(&self, len: usize) -> Self {
        assert!(self.rows == 1);
        let first = self.first.wrapping_offset(self.starts.at(self.skipped));
        let starts = Steps::even((len * self.width) as isize);
        Tile { first, starts, skipped: 0, rows: self.len / len, len, ..*self }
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
        assert!(size_of::<T>() == self.width);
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
#[derive(Clone, Copy)]
pub(crate) struct Rows<'t, T> {
    tile: Tile<'t>,
    element: PhantomData<&'t [T]>,
}

impl<'t, T> Rows<'t, T> {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.tile.rows
    }

    /// The elements in a row.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.tile.len
    }

    /// See [`Tile::ahead`].
    #[inline(always)]
    pub fn ahead(&self) -> isize {
        self.tile.ahead
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'t [T] {
        let Tile { first, starts, skipped, rows, len, .. } = self.tile;
        let start = place_for::<T>(first.wrapping_offset(starts.at(skipped.wrapping_add(row))));
        assert!(row < rows && start.is_aligned());
        // SAFETY: by the tile's invariant, and the check of its type when this was made.
        unsafe { slice::from_raw_parts(start, len) }
    }
}
