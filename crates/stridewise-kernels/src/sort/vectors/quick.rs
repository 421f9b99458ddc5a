//! Quicksort and quickselect of one lane, with vector partitions, down to windows that fit the registers.

use fearless_simd::SimdBase;

use stridewise_index::plumbing::share;

use super::partition::partition;
use super::window;
use super::window::WINDOW_ROWS;
use super::word::{Wanted, Word};
use crate::engine::{Isa, Job, Vectors, with_simd};

/// Puts the `wanted` positions of a lane in order. No word ends up on the wrong side of one.
#[inline(never)]
pub(crate) fn sort_lane<W: Word>(isa: Isa, words: &mut [W], wanted: &Wanted<'_>) {
    // SAFETY: the job has no duties.
    unsafe { isa.run(Quick { words, wanted }) }
}

/// Moves the words below `pivot` to the front, and counts them.
pub(crate) fn split_lane<W: Word>(isa: Isa, words: &mut [W], pivot: W) -> usize {
    with_simd!(isa, widest, |simd| split(simd, words, pivot))
}

/// A function of its own, so that both its callers share one copy.
#[inline(always)]
fn split<S: Vectors, W: Word>(simd: S, words: &mut [W], pivot: W) -> usize {
    simd.vectorize(
        #[inline(always)]
        || partition(simd, words, pivot),
    )
}

struct Quick<'q, W> {
    words: &'q mut [W],
    wanted: &'q Wanted<'q>,
}

/// A range that is left to sort, and bounds on its words.
#[derive(Clone, Copy)]
struct Part<W> {
    start: usize,
    end: usize,
    least: W,
    greatest: W,
    /// The partitions left before its pivots count as hostile.
    patience: u32,
}

impl<W: Word> Job for Quick<'_, W> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        let Quick { words, wanted } = self;
        let patience = 2 * (words.len() | 1).ilog2();
        let whole =
            Part { start: 0, end: words.len(), least: W::LEAST, greatest: W::GREATEST, patience };
        let mut waiting = smallvec::SmallVec::<[Part<W>; 64]>::new();
        waiting.push(whole);
        while let Some(part @ Part { start, end, least, greatest, .. }) = waiting.pop() {
            if end - start < 2 || least == greatest || !wanted(start..end) {
                continue;
            }
            if const { S::SHUFFLES } && end - start <= WINDOW_ROWS * W::Vector::<S>::LEN {
                window::sort(simd, words, start, end);
                continue;
            }
            let range = &mut words[start..end];
            if part.patience == 0 || (!S::SHUFFLES && range.len() < 64) {
                range.sort_unstable();
                continue;
            }
            // A pivot equal to the least word splits off all its copies, which are then done.
            let (one, pivot) = (
                W::from(true),
                if range.len() < SAMPLED_LEN { ninther(range) } else { middle_of_sample(range) },
            );
            let pivot = if pivot == least { pivot + one } else { pivot };
            let (middle, patience) = (start + split(simd, range, pivot), part.patience - 1);
            waiting.push(Part { start: middle, least: pivot, patience, ..part });
            waiting.push(Part { end: middle, greatest: pivot - one, patience, ..part });
        }
    }
}

/// From this length, a better pivot saves more passes than its sample costs.
const SAMPLED_LEN: usize = 8192;

/// The median of nine [`ninther`]s, each of its own part.
#[inline(never)]
fn middle_of_sample<W: Word>(words: &[W]) -> W {
    let mut sample: [W; 9] =
        std::array::from_fn(|part| ninther(&words[share(words.len(), part, 9)]));
    for end in 1..sample.len() {
        for at in (0..end).rev() {
            (sample[at], sample[at + 1]) =
                (Ord::min(sample[at], sample[at + 1]), Ord::max(sample[at], sample[at + 1]));
        }
    }
    sample[4]
}

/// The median of three medians of three words, from places that do not follow a round period.
#[inline(always)]
fn ninther<W: Word>(words: &[W]) -> W {
    let median = |a: W, b: W, c: W| Ord::max(Ord::min(a, b), Ord::min(Ord::max(a, b), c));
    let at = |ninth: usize| words[(words.len() - 2) / 18 * (2 * ninth + 1) + ninth % 3];
    let third = |first: usize| median(at(first), at(first + 3), at(first + 6));
    median(third(0), third(1), third(2))
}
