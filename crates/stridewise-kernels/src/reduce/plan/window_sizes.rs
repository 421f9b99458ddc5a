//! How much of moving windows is worked on at a time.

use super::order::{
    DOWN_LINE_LEN, LINE_BYTES, LINE_POSITIONS, LINE_WINDOWS, SLAB_POSITIONS, WHOLE_LINE_LEN,
    WINDOW_LANES,
};
use super::window_roles::WindowRoles;
use crate::engine::{Loops, Window};

/// The scratch that a reducer takes, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TotalSizes {
    /// For each total that a window down keeps: its own, and those of the retries.
    pub kept: usize,
    /// For each total of a band: the rooms that it passes through, and its share of the results.
    pub in_band: usize,
}

impl TotalSizes {
    /// What a plan allows for. It is made again for more.
    pub const USUAL: TotalSizes = TotalSizes { kept: 24, in_band: 128 };
}

/// The fewest positions of a line, so that little of it is also in the next.
pub(super) fn least_positions(roles: &WindowRoles) -> usize {
    let along = roles.along();
    if roles.axes.len() > 1 {
        return along.positions(slab_results(along));
    }
    let usual = if roles.down.len() > 1 { LINE_POSITIONS } else { WHOLE_LINE_LEN };
    ((along.len() - 1).saturating_mul(LINE_WINDOWS) + 1)
        .min(along.len().saturating_mul(2).max(usual))
        .min(along.positions(along.results.extent))
}

/// The most results that a slab has along one of its axes.
pub(super) fn slab_results(axis: &Window) -> usize {
    let fresh = SLAB_POSITIONS.saturating_sub(axis.len()).min(axis.len().saturating_mul(3));
    evenly(axis.results.extent, fresh.max(axis.len()) / axis.step + 1, 1)
}

/// The most lines of a slab.
pub(super) fn slab_depth(roles: &WindowRoles) -> usize {
    roles.axes[1..].iter().map(|it| it.positions(slab_results(it))).fold(1, usize::saturating_mul)
}

/// The most slabs of a band, results along each line, and lanes. A slab should have at most `most` totals.
pub(super) fn band_size(
    roles: &WindowRoles,
    (lanes, are_spliced): (Loops, bool),
    most: usize,
    width: usize,
) -> [usize; 3] {
    let (along, least, band) = (roles.along(), least_positions(roles), LINE_BYTES / width.max(1));
    let (depth, has_along) = (slab_depth(roles), !roles.taps.is_empty());
    let line = if has_along { band } else { DOWN_LINE_LEN }.min(most / depth).max(WINDOW_LANES);
    let is_dense =
        has_along && (lanes.strides[1], along.values.strides[1]) == (1, lanes.extent as isize);
    let fewest = (WHOLE_LINE_LEN / depth / least).clamp(1, WINDOW_LANES);
    let breadth = match are_spliced
        || (is_dense && lanes.extent <= WHOLE_LINE_LEN.min(most / depth) / least)
    {
        true => lanes.extent,
        false => evenly(lanes.extent, (line / least).max(fewest), fewest.div_ceil(2)),
    };
    let fitting = ((line / breadth).max(least) - along.len()) / along.step + 1;
    let results = evenly(along.results.extent, fitting, 1);
    let is_whole = results == along.results.extent && breadth == lanes.extent && depth == 1;
    let lines = if is_whole { line.min(band) / (along.positions(results) * breadth) } else { 1 };
    [lines.max(1), results, breadth]
}

/// The size of pieces of `whole` that are about even, and are about `most` at most.
fn evenly(whole: usize, most: usize, multiple: usize) -> usize {
    whole.div_ceil(whole.div_ceil(most)).next_multiple_of(multiple).min(whole)
}
