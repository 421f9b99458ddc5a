//! The panics of `[]`, kept out of the way of the loops that index.

use stridewise_layout::Layout;

/// Takes the numbers by value, so that a hot loop need not keep them in memory.
#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn out_of_range(index: impl core::fmt::Debug, bounds: impl core::fmt::Debug) -> ! {
    panic!("index {index:?} is out of range for extent {bounds:?}")
}

/// Rebuilds the arrays on the cold path. Passed as they are, the hot loop would store them.
#[inline(always)]
#[track_caller]
pub(crate) fn outside<const RANK: usize>(coords: [usize; RANK], shape: [usize; RANK]) -> ! {
    out_of_range(coords.map(|index| index as u64), shape.map(|extent| extent as u64))
}

#[cold]
#[inline(never)]
#[track_caller]
fn wrong_rank(found: usize, rank: usize) -> ! {
    panic!("an index of {found} coordinates is out of range for rank {rank}")
}

/// The offset of the element at `coords`. It panics if there is none.
#[inline(always)]
#[track_caller]
pub(crate) fn offset_or_panic<const RANK: usize>(layout: &Layout, coords: [usize; RANK]) -> isize {
    let Some((shape, strides)) = layout.of_rank::<RANK>() else { wrong_rank(RANK, layout.rank()) };
    let mut offset = layout.offset();
    for axis in 0..RANK {
        if coords[axis] >= shape[axis] {
            outside(coords, shape);
        }
        offset = offset.wrapping_add(strides[axis].wrapping_mul(coords[axis] as isize));
    }
    offset
}
