//! The walk that take and scatter share: one operand is visited in order, and the other where the
//! indices point.

use std::{fmt, ops::Range, ptr};

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::{Layout, plumbing::Tuple};

use super::indices::Indices;
use crate::{KernelError, Result, tuning::TABLE_LEN};

/// Loops over entries: elements, or whole rows that share an index.
#[derive(Clone, Debug)]
pub(super) struct Lookup {
    /// The elements in an entry. They are neighbours in both operands.
    pub block: usize,
    plain: LoopNest<1>,
    /// The indexed operand, without its picked axis, and the indices.
    indexed: LoopNest<2>,
}

impl Lookup {
    /// The operands of `nest` are the plain one, the indexed one and the indices.
    pub fn new(nest: &LoopNest<3>) -> Lookup {
        let (block, loops) = match nest.loops() {
            [outer @ .., Loop { extent, strides: [1, 1, 0] }] => (*extent, outer),
            loops => (1, loops),
        };
        let [plain, indexed, indices] = nest.bases();
        let first = |each: &Loop<3>| Loop { extent: each.extent, strides: [each.strides[0]] };
        let rest =
            |&Loop { extent, strides: [_, strides @ ..] }: &Loop<3>| Loop { extent, strides };
        Lookup {
            block,
            plain: LoopNest::from_loops(loops.iter().map(first), [plain]),
            indexed: LoopNest::from_loops(loops.iter().map(rest), [indexed, indices]),
        }
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.plain.len()
    }

    /// The plain operand's stride from one entry of a run to the next.
    pub fn step(&self) -> isize {
        self.plain.inner().strides[0]
    }

    /// Calls `visit` for runs that cover `entries`, in order. It gets the plain operand's offset,
    /// the indexed one's for each entry of the run and for some after it, and the run's length.
    ///
    /// # Safety
    /// The indices are still borrowed, and are the ones that the nest was made for.
    pub unsafe fn for_each_run(
        &self,
        indices: &Indices,
        entries: Range<usize>,
        visit: &mut dyn FnMut(isize, &[isize], usize),
    ) {
        let mut table = [0; TABLE_LEN];
        for start in entries.clone().step_by(TABLE_LEN) {
            let batch = start..entries.end.min(start + TABLE_LEN);
            let offsets = &mut table[..batch.len()];
            // SAFETY: the caller's duty.
            unsafe { indices.offsets(&self.indexed, batch.clone(), offsets) };
            let mut rest = &*offsets;
            self.plain.offsets().within(batch).for_each_run(|run| {
                visit(run.offsets[0], rest, run.len);
                rest = &rest[run.len..];
            });
        }
    }
}

impl fmt::Display for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at a time, for {}", self.block, Tuple(self.indexed.loops()))
    }
}

/// The error for indices that do not line up with the view that they index.
pub(super) fn mismatch(view: &Layout, axis: usize, indices: &Layout) -> KernelError {
    let (indices, shape) = (indices.shape().to_vec(), view.shape().to_vec());
    KernelError::IndexShapeMismatch { indices, shape, axis }
}

/// Checks that there is one axis of indices for each of the view's.
pub(super) fn check_rank(view: &Layout, axis: usize, indices: &Layout) -> Result<()> {
    if indices.rank() == view.rank() { Ok(()) } else { Err(mismatch(view, axis, indices)) }
}

/// Copies `size` bytes from the first of each pair to the second, in order, in a loop that is made
/// for that size.
///
/// # Safety
/// Each first is readable and each second writable for `size` bytes, and a pair does not overlap.
#[inline(always)]
pub(super) unsafe fn copy_each(size: usize, pairs: impl Iterator<Item = (*const u8, *mut u8)>) {
    /// Copies the first and the last `HALF` bytes, which may be the same ones.
    ///
    /// # Safety
    /// As for [`copy_each`], and `size` is from `HALF` to twice that.
    #[inline(always)]
    unsafe fn ends<const HALF: usize>(
        size: usize,
        pairs: impl Iterator<Item = (*const u8, *mut u8)>,
    ) {
        for (from, to) in pairs {
            // SAFETY: the caller's duty.
            unsafe {
                ptr::copy_nonoverlapping(from, to, HALF);
                if size > HALF {
                    ptr::copy_nonoverlapping(from.add(size - HALF), to.add(size - HALF), HALF);
                }
            }
        }
    }
    // SAFETY: the caller's duty; each arm copies exactly `size` bytes.
    unsafe {
        match size {
            1 => ends::<1>(1, pairs),
            2 => ends::<2>(2, pairs),
            3 => ends::<2>(3, pairs),
            4 => ends::<4>(4, pairs),
            5..8 => ends::<4>(size, pairs),
            8 => ends::<8>(8, pairs),
            9..=16 => ends::<8>(size, pairs),
            17..=32 => ends::<16>(size, pairs),
            33..=64 => ends::<32>(size, pairs),
            65..=128 => ends::<64>(size, pairs),
            _ => pairs.for_each(|(from, to)| ptr::copy_nonoverlapping(from, to, size)),
        }
    }
}
