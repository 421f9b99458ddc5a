//! Which threads a kernel may use, and how its parts reach them.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use stridewise_index::plumbing::share;

use super::pool::Pool;
#[cfg(feature = "rayon")]
use super::rayon_pools::CurrentPool;
use crate::engine::tuning::PARTS_PER_THREAD;
use crate::error::Result;

/// The threads that a kernel may use. Small jobs use fewer; results never depend on it.
#[derive(Clone, Copy)]
pub struct Threads<'a> {
    pool: Option<&'a dyn Pool>,
    cap: usize,
}

impl<'a> Threads<'a> {
    /// Only the calling thread.
    pub const ONE: Threads<'static> = Threads { pool: None, cap: 1 };

    /// The rayon pool that the kernel is called from, or else the global one.
    ///
    /// The child of a `fork` has none of its parent's threads. If the global pool may be the
    /// parent's, the child's kernels share a new pool of the same size.
    #[cfg(feature = "rayon")]
    pub const CURRENT_POOL: Threads<'static> =
        Threads { pool: Some(&CurrentPool), cap: usize::MAX };

    /// A given rayon pool. As for any use of one, it must have been built in this process, and not
    /// before a `fork`.
    #[cfg(feature = "rayon")]
    pub fn pool(pool: &'a rayon::ThreadPool) -> Self {
        Threads { pool: Some(pool), cap: usize::MAX }
    }

    /// A pool of your own, of `count` threads.
    ///
    /// The plan is split into independent parts. `spread(n, work)` should call `work` on `n`
    /// threads and wait for them; each call takes parts until none is left. Whatever it leaves
    /// undone runs on the calling thread.
    ///
    /// ```
    /// use stridewise_kernels::{Kernels, Tensor, Threads};
    ///
    /// let scoped = |count: usize, work: &(dyn Fn() + Sync)| {
    ///     std::thread::scope(|scope| (0..count).for_each(|_| drop(scope.spawn(work))));
    /// };
    /// let image = Tensor::full([2000, 3000], 7_u8)?;
    /// let turned = image.view().transpose().with_threads(Threads::own(2, &scoped)).to_tensor()?;
    /// assert_eq!(turned[[2999, 0]], 7);
    /// # Ok::<(), stridewise_kernels::KernelError>(())
    /// ```
    pub fn own(count: usize, spread: &'a (impl Fn(usize, &(dyn Fn() + Sync)) + Sync)) -> Self {
        Threads { pool: Some(spread), cap: count.max(1) }
    }

    /// The same pool, using at most `cap` of its threads.
    #[inline]
    #[must_use]
    pub fn at_most(self, cap: usize) -> Self {
        Threads { cap: self.cap.min(cap.max(1)), ..self }
    }

    /// How many threads will run. With a cap of 1 it does not start rayon's global pool.
    #[inline]
    pub(crate) fn count(&self) -> usize {
        match self.pool {
            Some(pool) if self.cap > 1 => self.cap.min(pool.size()),
            _ => self.cap,
        }
    }

    /// Calls `work` on disjoint ranges that cover `0..len`, and returns once all have returned.
    pub(crate) fn divide(&self, len: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
        self.divide_among(self.count().min(len), len, &|_, range| work(range));
    }

    /// Calls `work` on each of `0..len`. A range stops at its first failure, and one of those is returned.
    pub(crate) fn try_each(
        &self,
        len: usize,
        work: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<()> {
        let failure = OnceLock::new();
        self.divide(len, &|mut some| {
            _ = some.try_for_each(work).map_err(|error| failure.set(error))
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// Like [`divide`](Self::divide). `work` also gets its worker's number, which is below `workers`
    /// and which no other thread has meanwhile.
    #[inline]
    pub(crate) fn divide_among(
        &self,
        workers: usize,
        len: usize,
        work: &(dyn Fn(usize, Range<usize>) + Sync),
    ) {
        match workers {
            0 => {}
            1 => work(0, 0..len),
            _ => self.spread(workers, len, work),
        }
    }

    fn spread(&self, workers: usize, len: usize, work: &(dyn Fn(usize, Range<usize>) + Sync)) {
        let parts = len.min(workers.saturating_mul(PARTS_PER_THREAD));
        let [numbered, taken, finished] = [0; 3].map(AtomicUsize::new);
        let take = |counter: &AtomicUsize, limit: usize| {
            let step = |next| (next < limit).then(|| next + 1);
            counter.fetch_update(Ordering::Relaxed, Ordering::Relaxed, step).ok()
        };
        let worker = || {
            // A user's pool may start more than it was asked to. Those with a number leave no part.
            let Some(number) = take(&numbered, workers) else { return };
            while let Some(part) = take(&taken, parts) {
                work(number, share(len, part, parts));
                finished.fetch_add(1, Ordering::Release);
            }
        };
        if let Some(pool) = self.pool {
            pool.spread(workers, &worker);
        }
        worker();
        // Callers go on to treat the output as initialised, so a swallowed panic must resurface.
        assert_eq!(finished.load(Ordering::Acquire), parts, "a part of the kernel panicked");
    }
}

impl Default for Threads<'_> {
    fn default() -> Self {
        Threads::ONE
    }
}

impl fmt::Debug for Threads<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Threads").field("cap", &self.cap).finish_non_exhaustive()
    }
}
