//! Copying a rectangle with no plan.

use super::method::Mover;
use super::plain::{Stride, copy_plane};
use super::steps::{Grid, Steps};
use crate::engine::arch::Isa;

/// Chooses a method, if the rectangle is large enough to pay for that.
///
/// # Safety
/// The duties of [`copy_plane`], and no element has an uninitialised byte.
#[inline]
pub(crate) unsafe fn copy_rectangle(
    source: *const u8,
    target: *mut u8,
    [rows, columns]: [Stride; 2],
    width: usize,
    isa: Isa,
) {
    /// Fewer elements are copied before a method could be chosen.
    const MOVED_LEN: usize = 96;
    /// The same where one side is so short that the method would be a pattern, which takes long to find.
    const SHUFFLED_LEN: usize = 768;
    // SAFETY: both copy exactly the plane.
    unsafe {
        if rows.count * columns.count
            < if rows.count.min(columns.count) < 4 { SHUFFLED_LEN } else { MOVED_LEN }
            || [columns.from, columns.to] == [width as isize; 2]
        {
            return copy_plane(source, target, [rows, columns], width);
        }
        let from = Grid { rows: Steps::even(rows.from), columns: Steps::even(columns.from) };
        let to = Grid { rows: Steps::even(rows.to), columns: Steps::even(columns.to) };
        let mover = Mover::new(from, to, [rows.count, columns.count], width, isa.level());
        mover.run(isa, source, target, 0..rows.count, columns.count);
    }
}
