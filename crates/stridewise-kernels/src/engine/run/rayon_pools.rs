//! Running a kernel's parts on rayon's pools.

use std::error::Error;
use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::pool::Pool;
use crate::engine::arch::fork_depth;

/// The pool that the caller is a thread of, or else the global one.
struct Nearest;

impl Pool for Nearest {
    fn size(&self) -> usize {
        rayon::current_num_threads()
    }

    /// By `join`, because a scope would allocate.
    fn spread(&self, count: usize, worker: &(dyn Fn() + Sync)) {
        if count > 1 {
            let half = count / 2;
            rayon::join(|| self.spread(half, worker), || self.spread(count - half, worker));
        } else {
            worker();
        }
    }
}

impl Pool for ThreadPool {
    fn size(&self) -> usize {
        self.current_num_threads()
    }

    fn spread(&self, count: usize, worker: &(dyn Fn() + Sync)) {
        self.install(|| Nearest.spread(count, worker));
    }
}

/// [`Nearest`], unless that is a global pool whose threads stayed behind in a parent process.
pub(crate) struct CurrentPool;

impl CurrentPool {
    /// `None` leaves the work to the calling thread.
    fn choose() -> Option<&'static dyn Pool> {
        /// One for each depth, so that no process finds a pool or a lock of an ancestor's.
        static AFTER_FORKS: [OnceLock<Option<&dyn Pool>>; 8] = [const { OnceLock::new() }; _];

        match fork_depth().checked_sub(1) {
            Some(depth) if rayon::current_thread_index().is_none() => {
                *AFTER_FORKS.get(depth)?.get_or_init(Self::start)
            }
            _ => Some(&Nearest),
        }
    }

    /// Rayon cannot start its global pool twice, nor tell which process started it.
    fn start() -> Option<&'static dyn Pool> {
        match ThreadPoolBuilder::new().build_global() {
            Ok(()) => Some(&Nearest),
            // An error with a cause is the system's refusal of a thread.
            Err(error) if error.source().is_some() => None,
            Err(_) => {
                let pool = ThreadPoolBuilder::new().num_threads(Nearest.size()).build().ok()?;
                Some(Box::leak(Box::new(pool)))
            }
        }
    }
}

impl Pool for CurrentPool {
    fn size(&self) -> usize {
        Self::choose().map_or(1, Pool::size)
    }

    fn spread(&self, count: usize, worker: &(dyn Fn() + Sync)) {
        if let Some(pool) = Self::choose() {
            pool.spread(count, worker);
        }
    }
}
