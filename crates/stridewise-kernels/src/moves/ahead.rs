//! Fetching the pieces that come next while the last ones are streamed out.
//!
//! Fetched in one burst, they would make the reads and the writes take turns on the memory bus.

use crate::{arch, tuning::LINE};

/// Evenly spaced runs of memory, which need not exist.
#[derive(Clone, Copy)]
struct Runs {
    first: *const u8,
    step: isize,
    count: usize,
    bytes: usize,
}

/// A short queue of memory to fetch.
pub(super) struct Ahead {
    queue: [Runs; 8],
    /// The entries still to fetch are `front..back`, less `done` bytes of the first run.
    front: usize,
    back: usize,
    done: usize,
}

impl Ahead {
    pub fn new() -> Ahead {
        let nothing = Runs { first: std::ptr::null(), step: 0, count: 0, bytes: 0 };
        Ahead { queue: [nothing; _], front: 0, back: 0, done: 0 }
    }

    /// Queues `count` runs of `bytes`, which start `step` apart. Neither number is 0.
    #[inline]
    pub fn want(&mut self, first: *const u8, step: isize, count: usize, bytes: usize) {
        if self.back == self.queue.len() {
            self.finish();
        }
        self.queue[self.back] = match usize::try_from(step) {
            Ok(pitch) if pitch <= bytes + LINE => {
                Runs { first, step, count: 1, bytes: (count - 1) * pitch + bytes }
            }
            _ => Runs { first, step, count, bytes },
        };
        self.back += 1;
    }

    /// Fetches the next `bytes` of the queue, or as many as there are.
    #[inline(always)]
    pub fn fetch(&mut self, mut bytes: usize) {
        while bytes > 0 && self.front < self.back {
            let runs = &mut self.queue[self.front];
            let now = bytes.min(runs.bytes - self.done);
            arch::prefetch_bytes(runs.first.wrapping_add(self.done), now);
            (bytes, self.done) = (bytes - now, self.done + now);
            if self.done == runs.bytes {
                (runs.first, self.done) = (runs.first.wrapping_offset(runs.step), 0);
                runs.count -= 1;
                self.front += usize::from(runs.count == 0);
            }
        }
    }

    /// Fetches all that is left.
    pub fn finish(&mut self) {
        self.fetch(usize::MAX);
        (self.front, self.back) = (0, 0);
    }
}
