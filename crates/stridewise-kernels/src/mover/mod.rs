//! The tile mover: copies a rectangle of elements from one arrangement to another.
//!
//! It knows widths, not types. Every kernel brings its awkward operands into scratch through it.

mod packed;
mod padded;
mod scalar;
mod shuffle;
mod steps;
mod transpose;

use std::{fmt, ops::Range};

pub(crate) use scalar::copy_run;
use shuffle::Shuffle;
pub(crate) use steps::{Grid, Steps, Table};

use crate::{SimdLevel, arch::Isa};

/// A rectangle to move, in the orientation that a mover's method works in.
#[derive(Clone)]
struct Piece<'m> {
    source: *const u8,
    from: &'m Grid<'m>,
    target: *mut u8,
    to: &'m Grid<'m>,
    rows: Range<usize>,
    columns: Range<usize>,
    width: usize,
    /// The columns that make one element of `width` bytes.
    unit: usize,
}

impl Piece<'_> {
    #[inline(always)]
    fn source_at(&self, row: usize, column: usize) -> *const u8 {
        self.source
            .wrapping_offset(self.from.rows.at(row))
            .wrapping_offset(self.from.columns.at(column))
    }

    #[inline(always)]
    fn target_at(&self, row: usize, column: usize) -> *mut u8 {
        self.target
            .wrapping_offset(self.to.rows.at(row))
            .wrapping_offset(self.to.columns.at(column))
    }
}

#[allow(clippy::large_enum_variant, reason = "a copy must not allocate")]
enum Method {
    /// Both sides are dense along a row.
    Runs,
    /// The source is dense down the columns, and the target along the rows.
    Transpose,
    /// The same, for elements that do not divide a block.
    Padded,
    /// The same, for a source that must be packed to be dense.
    Packed,
    /// There are few rows, and a few vectors hold a repeating pattern of whole columns.
    Shuffle(Shuffle),
    /// Both sides are dense along a row for this many columns at a time.
    Stretches(usize),
    /// Element by element along each row.
    Scalar,
}

/// A way to move tiles between two grids, chosen once for all of them.
pub(crate) struct Mover<'t> {
    from: Grid<'t>,
    to: Grid<'t>,
    width: usize,
    /// Whether the grids above have rows and columns exchanged.
    turned: bool,
    method: Method,
}

impl<'t> Mover<'t> {
    /// Prepares for tiles of up to `rows` by `columns` elements of `width` bytes.
    pub fn new(
        from: Grid<'t>,
        to: Grid<'t>,
        [rows, columns]: [usize; 2],
        width: usize,
        level: SimdLevel,
    ) -> Self {
        let mover = |turned: bool, method| match turned {
            true => Mover { from: from.transposed(), to: to.transposed(), width, turned, method },
            false => Mover { from, to, width, turned, method },
        };
        let both_ways = [
            (false, from, to, rows, columns),
            (true, from.transposed(), to.transposed(), columns, rows),
        ];
        for (turned, from, to, rows, columns) in both_ways {
            if columns > 1 && from.columns.is_dense(width) && to.columns.is_dense(width) {
                return mover(turned, Method::Runs);
            }
            if transpose::suits(&from, &to, [rows, columns], width) {
                return mover(turned, Method::Transpose);
            }
            if padded::suits(&from, &to, [rows, columns], width, level) {
                return mover(turned, Method::Padded);
            }
        }
        for (turned, from, to, rows, columns) in both_ways {
            if let Some(shuffle) = Shuffle::new(&from, &to, [rows, columns], width, level) {
                return mover(turned, Method::Shuffle(shuffle));
            }
        }
        for (turned, from, to, ..) in both_ways {
            if let Some(unit) = scalar::shared_stretch(&from.columns, &to.columns, width) {
                return mover(turned, Method::Stretches(unit));
            }
        }
        for (turned, from, to, rows, columns) in both_ways {
            if packed::suits(&from, &to, [rows, columns], width) {
                return mover(turned, Method::Packed);
            }
        }
        mover(scalar::prefers_turning(&from, &to, [rows, columns]), Method::Scalar)
    }

    /// Like [`new`](Self::new), but with next to no planning, for a mover that is used once.
    #[inline]
    pub fn scalar(from: Grid<'t>, to: Grid<'t>, size: [usize; 2], width: usize) -> Self {
        let turned = scalar::prefers_turning(&from, &to, size);
        let (from, to) = if turned { (from.transposed(), to.transposed()) } else { (from, to) };
        Mover { from, to, width, turned, method: Method::Scalar }
    }

    /// Moves the elements of `rows` and `0..columns`. The pointers are those of element (0, 0),
    /// which need not exist.
    ///
    /// # Safety
    /// - The rectangle is within the size given to [`new`](Self::new).
    /// - Its source elements are readable and hold no uninitialised byte.
    /// - Its target elements are writable, and overlap neither each other nor the source.
    #[inline]
    pub unsafe fn run(
        &self,
        isa: Isa,
        source: *const u8,
        target: *mut u8,
        rows: Range<usize>,
        columns: usize,
    ) {
        let (rows, columns) = if self.turned { (0..columns, rows) } else { (rows, 0..columns) };
        let piece = Piece {
            source,
            from: &self.from,
            target,
            to: &self.to,
            rows,
            columns,
            width: self.width,
            unit: 1,
        };
        // SAFETY: the caller's duty; `new` checked what each method needs of the grids.
        unsafe {
            match &self.method {
                Method::Runs => scalar::runs(isa, &piece),
                Method::Transpose => transpose::run(isa, &piece),
                Method::Padded => padded::run(isa, &piece),
                Method::Packed => packed::run(isa, &piece),
                Method::Shuffle(shuffle) => shuffle.run(isa, &piece),
                Method::Stretches(unit) => scalar::stretches(isa, &piece, *unit),
                Method::Scalar => scalar::elements(isa, &piece),
            }
        }
    }
}

impl fmt::Display for Mover<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.method {
            Method::Runs => "runs",
            Method::Transpose => "transpose",
            Method::Padded => "padded transpose",
            Method::Packed => "packed transpose",
            Method::Shuffle(_) => "shuffle",
            Method::Stretches(_) => "stretches",
            Method::Scalar => "scalar",
        })
    }
}
