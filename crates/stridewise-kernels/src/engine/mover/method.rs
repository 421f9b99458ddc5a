//! Choosing how tiles are moved.

use std::fmt;
use std::ops::Range;

use super::piece::MovedPiece;
use super::short::ShortLines;
use super::shuffle::Shuffle;
use super::steps::{Grid, Spacing};
use super::{packed, padded, scalar, transpose};
use crate::engine::arch::{Isa, SimdLevel};

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a small copy must not allocate")]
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
    /// A transpose whose one side is too long for that, and too short for a block.
    Short(ShortLines),
    /// Both sides are dense along a row for this many columns at a time.
    Stretches(usize),
    /// Element by element along each row.
    Scalar,
}

/// A way to move tiles between two grids, chosen once for all of them.
#[derive(Clone, Debug)]
pub(crate) struct Mover {
    /// The rows and the columns of each side.
    from: [Spacing; 2],
    to: [Spacing; 2],
    width: usize,
    /// Whether the grids above have rows and columns exchanged.
    turned: bool,
    method: Method,
}

impl Mover {
    /// Prepares for tiles of up to `rows` by `columns` elements of `width` bytes.
    pub fn new(
        from: Grid<'_>,
        to: Grid<'_>,
        [rows, columns]: [usize; 2],
        width: usize,
        level: SimdLevel,
    ) -> Self {
        // No choice tells longer sides apart, and the bytes of a broadcast one could overflow.
        let [rows, columns] = [rows, columns].map(|side| side.min(1 << 20));
        let mover = |turned, method| Mover::with(from, to, width, turned, method);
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
        for (turned, from, to, rows, columns) in both_ways {
            if let Some(lines) = ShortLines::new(&from, &to, [rows, columns], width) {
                return mover(turned, Method::Short(lines));
            }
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
    pub fn scalar(from: Grid<'_>, to: Grid<'_>, size: [usize; 2], width: usize) -> Self {
        Mover::with(from, to, width, scalar::prefers_turning(&from, &to, size), Method::Scalar)
    }

    #[inline]
    fn with(from: Grid<'_>, to: Grid<'_>, width: usize, turned: bool, method: Method) -> Self {
        let kept = |grid: Grid<'_>| {
            let Grid { rows, columns } = if turned { grid.transposed() } else { grid };
            [rows.into(), columns.into()]
        };
        Mover { from: kept(from), to: kept(to), width, turned, method }
    }

    /// Moves the elements of `rows` and `0..columns`. The pointers are those of element (0, 0),
    /// which need not exist.
    ///
    /// # Safety
    /// - The rectangle is within the size given to [`new`](Self::new).
    /// - Its source elements are readable and hold no uninitialised byte.
    /// - Its target elements are writable, and overlap neither each other nor the source.
    pub unsafe fn run(
        &self,
        isa: Isa,
        source: *const u8,
        target: *mut u8,
        rows: Range<usize>,
        columns: usize,
    ) {
        let (rows, columns) = if self.turned { (0..columns, rows) } else { (rows, 0..columns) };
        let piece = MovedPiece {
            source,
            from: &Grid::of(&self.from),
            target,
            to: &Grid::of(&self.to),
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
                Method::Short(lines) => lines.run(isa, &piece),
                Method::Stretches(unit) => scalar::stretches(isa, &piece, *unit),
                Method::Scalar => scalar::elements(isa, &piece),
            }
        }
    }
}

impl fmt::Display for Mover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.method {
            Method::Runs => "runs",
            Method::Transpose => "transpose",
            Method::Padded => "padded transpose",
            Method::Packed => "packed transpose",
            Method::Shuffle(_) => "shuffle",
            Method::Short(_) => "short transpose",
            Method::Stretches(_) => "stretches",
            Method::Scalar => "scalar",
        })
    }
}
