//! Runs, and folding over those that a walk has left.

use core::mem;

use crate::{Loop, nest::stepped, odometer::Sweeper};

/// Consecutive iterations of a nest's [innermost loop](crate::LoopNest::inner).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run<const N: usize> {
    /// Each operand's offset at the first iteration.
    pub offsets: [isize; N],
    /// The number of iterations.
    pub len: usize,
}

impl<const N: usize> Run<N> {
    pub(crate) const EMPTY: Self = Run { offsets: [0; N], len: 0 };

    #[inline(always)]
    fn fold<B>(
        self,
        strides: [isize; N],
        mut state: B,
        step: &mut impl FnMut(B, [isize; N]) -> B,
    ) -> B {
        for index in 0..self.len {
            state = step(state, stepped(self.offsets, strides, index));
        }
        state
    }

    /// Drops up to `count` iterations from the front, and returns the shortfall.
    #[inline(always)]
    pub(crate) fn skip(&mut self, count: usize, strides: [isize; N]) -> usize {
        let skipped = count.min(self.len);
        *self = Run { offsets: stepped(self.offsets, strides, skipped), len: self.len - skipped };
        count - skipped
    }

    /// Drops up to `count` iterations from the back, and returns the shortfall.
    #[inline]
    pub(crate) fn skip_back(&mut self, count: usize) -> usize {
        let skipped = count.min(self.len);
        self.len -= skipped;
        count - skipped
    }
}

/// What is left of a walk, in the form that is folded.
pub(crate) struct Sweeps<'w, const N: usize> {
    pub head: Run<N>,
    pub rows: usize,
    pub tail: Run<N>,
    pub inner: Loop<N>,
    pub outer: Sweeper<'w, N>,
}

impl<const N: usize> Sweeps<'_, N> {
    #[inline(always)]
    pub fn fold_runs<B>(self, mut state: B, mut step: impl FnMut(B, Run<N>) -> B) -> B {
        let Sweeps { head, mut rows, mut tail, inner, mut outer } = self;
        // The head, each sweep of whole rows and the tail share one call site, so that a large kernel
        // is inlined once.
        let (mut first, mut repeats) = (head, Loop::ONCE);
        loop {
            if first.len == 0 {
                if rows > 0 {
                    let (offsets, sweep) = outer.sweep();
                    first = Run { offsets, len: inner.extent };
                    repeats = Loop { extent: sweep.extent.min(rows), ..sweep };
                    rows -= repeats.extent;
                } else {
                    (first, repeats) = (mem::replace(&mut tail, Run::EMPTY), Loop::ONCE);
                }
                if first.len == 0 {
                    return state;
                }
                if rows > 0 {
                    outer.carry();
                }
            }
            for _ in 0..repeats.extent {
                state = step(state, first);
                first.offsets = stepped(first.offsets, repeats.strides, 1);
            }
            first.len = 0;
        }
    }

    /// `strides` are the innermost loop's.
    #[inline(always)]
    pub fn fold_by<B>(
        self,
        strides: [isize; N],
        state: B,
        mut step: impl FnMut(B, [isize; N]) -> B,
    ) -> B {
        self.fold_runs(
            state,
            #[inline(always)]
            |state, run| run.fold(strides, state, &mut step),
        )
    }

    #[inline(always)]
    pub fn fold<B>(self, state: B, mut step: impl FnMut(B, [isize; N]) -> B) -> B {
        // Constant unit strides let the compiler vectorise, and a single run needs no other loop.
        let Loop { extent: len, strides } = self.inner;
        if strides != [1; N] {
            self.fold_by(strides, state, step)
        } else if (self.head.len, self.rows, self.tail.len) == (0, 1, 0) {
            Run { offsets: self.outer.sweep().0, len }.fold([1; N], state, &mut step)
        } else {
            self.fold_by([1; N], state, step)
        }
    }
}
