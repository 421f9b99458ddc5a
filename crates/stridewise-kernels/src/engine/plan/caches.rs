//! What the sizes of the caches mean for a plan.

use crate::engine::arch::{HAS_STREAMING_STORES, SimdLevel};
use crate::engine::machine::Machine;

impl Machine {
    /// The input bytes in one column of a tile: enough to pay for the TLB miss that starts it, and
    /// few enough that a small L2 keeps the prefetched tile.
    #[inline]
    pub(crate) fn input_run_bytes(&self) -> usize {
        if self.l2_bytes < 1 << 20 { 512 } else { 1024 }
    }

    /// Whether a transpose can gain from streaming several neighbouring lines at a time. Zen 3 does, and a plan
    /// knows it by its small L2.
    #[inline]
    pub(crate) fn prefers_wide_strips(&self) -> bool {
        self.l2_bytes < 1 << 20
    }

    /// Whether inputs of this size are worth prefetching a tile ahead.
    #[inline]
    pub(crate) fn prefetches(&self, bytes: usize) -> bool {
        bytes > self.l2_bytes
    }

    /// Whether an output of this size should bypass the cache. Its inputs need room too, and a
    /// server's L3 is shared with many other cores, so only a part of it counts.
    #[inline]
    pub(crate) fn streams(&self, bytes: usize) -> bool {
        let has_stores = match self.simd() {
            SimdLevel::Avx2 | SimdLevel::Avx512 => true,
            SimdLevel::Portable => HAS_STREAMING_STORES,
            SimdLevel::Neon => false,
        };
        has_stores && bytes > (self.l3_bytes / 4).min(8 << 20).max(self.l2_bytes)
    }

    /// The same for an output that is written out of order. Nothing hides its misses, so it must
    /// be surer to stay in the cache.
    #[inline]
    pub(crate) fn streams_scattered(&self, bytes: usize) -> bool {
        bytes > self.l2_bytes && self.streams(bytes.saturating_mul(2))
    }

    /// The same for an output whose input is larger, and will have evicted it by the end.
    #[inline]
    pub(crate) fn streams_beside(&self, bytes: usize, input_bytes: usize) -> bool {
        bytes > self.l2_bytes && self.streams(bytes.max(bytes.midpoint(input_bytes)))
    }

    /// How many threads can pay for their wake-up, tens of microseconds, on this much traffic.
    #[inline]
    pub(crate) fn useful_threads(&self, bytes: usize) -> usize {
        bytes / self.l2_bytes.saturating_mul(2).max(1)
    }
}
