//! Every other target: NEON, WebAssembly's SIMD, and plain Rust.

use fearless_simd::Simd;

use super::{Job, Narrow, Vectors};
use crate::SimdLevel;

/// Whether [`SimdLevel::Portable`] has a byte shuffle.
pub(crate) const PORTABLE_SHUFFLES: bool = cfg!(target_feature = "simd128");

const HAS_NEON: bool = cfg!(all(target_arch = "aarch64", target_feature = "neon"));

/// The vectors that every processor of the target has. There are no others to detect, so a job is
/// compiled once, and the levels differ only in what is planned for them.
#[inline(always)]
fn baseline() -> impl Simd {
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    return fearless_simd::Level::baseline().as_neon().expect("NEON is enabled");
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    return fearless_simd::Level::baseline().as_wasm_simd128().expect("simd128 is enabled");
    #[cfg(all(target_arch = "x86", target_feature = "sse2"))]
    return fearless_simd::Level::baseline().as_sse2().expect("SSE2 is enabled");
    #[cfg(not(any(
        all(target_arch = "aarch64", target_feature = "neon"),
        all(target_arch = "wasm32", target_feature = "simd128"),
        all(target_arch = "x86", target_feature = "sse2"),
    )))]
    return fearless_simd::Fallback::new();
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Isa(SimdLevel);

impl Isa {
    /// `wanted` if the processor has it, or else the baseline.
    #[inline]
    pub fn new(wanted: SimdLevel) -> Isa {
        Isa(if HAS_NEON && wanted == SimdLevel::Neon { wanted } else { SimdLevel::Portable })
    }

    pub fn level(self) -> SimdLevel {
        self.0
    }

    /// # Safety
    /// The job's duties.
    #[inline]
    pub(crate) unsafe fn run<J: Job>(self, job: J) -> J::Output {
        let simd = baseline();
        simd.vectorize(
            // SAFETY: the caller's duty.
            #[inline(always)]
            || unsafe { job.run(simd) },
        )
    }

    /// # Safety
    /// The job's duties.
    #[inline]
    pub(crate) unsafe fn run_narrower<J: Job>(self, job: J) -> J::Output {
        // SAFETY: the caller's duty.
        unsafe { self.run(job) }
    }

    /// Calls `work`. Not inlined, so that the slice is known to alias nothing.
    #[inline(never)]
    pub fn on_slice<T>(self, places: &mut [T], work: impl FnOnce(&mut [T])) {
        work(places);
    }
}

/// User code cannot read the cache sizes here.
pub(crate) fn cache_bytes(_level: u8) -> Option<usize> {
    None
}

/// Starts to load a line into L2. The address may be anything.
#[inline(always)]
pub(crate) fn prefetch(_address: *const u8) {
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    // SAFETY: a prefetch never faults, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

/// Like [`prefetch`], but into L1.
#[inline(always)]
pub(crate) fn prefetch_near(_address: *const u8) {
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    // SAFETY: a prefetch never faults, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

/// Ordinary stores need no fence.
#[inline(always)]
pub(crate) fn fence() {}

impl<S: Simd> Vectors for S {
    type Wide = Narrow<S>;

    #[inline(always)]
    fn wide(self) -> Narrow<S> {
        Narrow(self)
    }

    /// An ordinary store: Arm cores notice whole-line writes and stop fetching the lines.
    #[inline(always)]
    unsafe fn stream(self, to: *mut u8, line: [u8; 64]) {
        // SAFETY: the caller's duty.
        unsafe { to.cast::<[u8; 64]>().write(line) }
    }
}
