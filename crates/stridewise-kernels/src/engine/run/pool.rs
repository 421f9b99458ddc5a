//! What a kernel asks of a pool of threads.

/// Somewhere to run work. It is called through a pointer, so a program that asks for no threads
/// does not link rayon.
pub(crate) trait Pool: Sync {
    /// How many threads it has, if it knows.
    fn size(&self) -> usize {
        usize::MAX
    }

    /// Calls `worker` on `count` threads, and waits for them.
    fn spread(&self, count: usize, worker: &(dyn Fn() + Sync));
}

impl<F: Fn(usize, &(dyn Fn() + Sync)) + Sync> Pool for F {
    fn spread(&self, count: usize, worker: &(dyn Fn() + Sync)) {
        self(count, worker);
    }
}
