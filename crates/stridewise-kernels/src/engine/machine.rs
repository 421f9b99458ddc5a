//! What a plan may know about the processor.

use std::fmt;
use std::sync::LazyLock;

use super::arch;
use super::arch::{Isa, SimdLevel};

impl SimdLevel {
    /// The levels that this processor can run, slowest first.
    pub fn available() -> impl Iterator<Item = SimdLevel> {
        Self::ALL.into_iter().filter(|&level| Isa::new(level).level() == level)
    }
}

/// A SIMD level and cache sizes. With the layouts, they decide a plan.
///
/// Any plan runs on any processor: a level that it lacks runs as [`SimdLevel::Portable`].
///
/// ```
/// use stridewise_kernels::{Machine, SimdLevel};
///
/// let fixed = Machine::host().with_simd(SimdLevel::Avx2).with_caches(1 << 20, 32 << 20);
/// assert_eq!(fixed.to_string(), "avx2, 1024 KiB L2, 32768 KiB L3");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    simd: SimdLevel,
    pub(crate) l2_bytes: usize,
    pub(crate) l3_bytes: usize,
}

impl Machine {
    /// This processor, detected once. A cache whose size the system does not tell gets a typical one.
    #[inline]
    pub fn host() -> Machine {
        static HOST: LazyLock<Machine> = LazyLock::new(|| Machine {
            simd: SimdLevel::available().last().unwrap_or(SimdLevel::Portable),
            l2_bytes: arch::cache_bytes(2).unwrap_or(1 << 20),
            l3_bytes: arch::cache_bytes(3).unwrap_or(16 << 20),
        });
        *HOST
    }

    /// The same caches with another SIMD level.
    #[must_use]
    pub fn with_simd(self, simd: SimdLevel) -> Machine {
        Machine { simd, ..self }
    }

    /// The same SIMD level with other sizes for one core's L2 cache and the shared L3 cache.
    #[must_use]
    pub fn with_caches(self, l2_bytes: usize, l3_bytes: usize) -> Machine {
        Machine { l2_bytes, l3_bytes, ..self }
    }

    /// The SIMD level.
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    #[inline]
    pub(crate) fn isa(&self) -> Isa {
        Isa::new(self.simd)
    }
}

impl Default for Machine {
    fn default() -> Machine {
        Machine::host()
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {} KiB L2, {} KiB L3", self.simd, self.l2_bytes >> 10, self.l3_bytes >> 10)
    }
}
