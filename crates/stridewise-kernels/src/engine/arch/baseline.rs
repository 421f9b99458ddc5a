//! Targets with nothing to detect: NEON, WebAssembly's SIMD, and plain Rust.

use fearless_simd::Simd;

use super::blocks::Narrow;
use super::level::SimdLevel;
use super::vectors::Vectors;

/// Whether the target has stores that bypass the cache. Arm cores notice whole-line writes by
/// themselves, so outputs are written directly.
pub(crate) const HAS_STREAMING_STORES: bool = false;

/// Whether [`SimdLevel::Portable`] has a byte shuffle.
pub(crate) const PORTABLE_SHUFFLES: bool = cfg!(target_feature = "simd128");

const HAS_NEON: bool = cfg!(all(target_arch = "aarch64", target_feature = "neon"));

/// The vectors that every processor of the target has. There are no others to detect, so a job is
/// compiled once, and the levels differ only in what is planned for them.
#[inline(always)]
pub(crate) fn baseline() -> impl Simd {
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

/// Evaluates `$work` with `$simd` as the token of the target's vectors.
macro_rules! with_simd {
    ($isa:expr, $(widest,)? |$simd:ident| $work:expr) => {{
        let (_, $simd): ($crate::engine::arch::Isa, _) = ($isa, $crate::engine::arch::baseline());
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            move || $work,
        )
    }};
}
pub(crate) use with_simd;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Isa(SimdLevel);

impl Isa {
    /// `wanted` if the processor has it, or else the baseline.
    #[inline]
    pub fn new(wanted: SimdLevel) -> Isa {
        Isa(if HAS_NEON && wanted == SimdLevel::Neon { wanted } else { SimdLevel::Portable })
    }

    /// [`Vectors::IS_OLDEST`] of its token.
    #[inline]
    pub fn is_oldest(self) -> bool {
        false
    }

    pub fn level(self) -> SimdLevel {
        self.0
    }

    /// Calls `work`. Not inlined, so that the slices are known to alias nothing.
    #[inline(never)]
    pub fn on_slices<T, U>(
        self,
        first: &mut [T],
        second: &mut [U],
        work: impl FnOnce(&mut [T], &mut [U]),
    ) {
        work(first, second);
    }

    /// There is nothing narrower.
    #[inline(always)]
    pub fn on_slices_narrower<T, U>(
        self,
        first: &mut [T],
        second: &mut [U],
        work: impl FnOnce(&mut [T], &mut [U]),
    ) {
        self.on_slices(first, second, work);
    }
}

/// Ordinary stores need no fence.
#[inline(always)]
pub(crate) fn fence() {}

impl<S: Simd> Vectors for S {
    type Wide = Narrow<S>;
    type Folds = super::widths::HalfLine;

    #[inline(always)]
    fn wide(self) -> Narrow<S> {
        Narrow(self)
    }

    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    #[inline(always)]
    fn widen_f16(self, bits: &[u16]) -> Option<fearless_simd::u8x32<S>> {
        let floats = super::widen_eight(*bits.first_chunk().expect("there is a vector's worth"));
        Some(self.load(bytemuck::cast_slice(&floats)))
    }

    /// An ordinary store. Only a plan that was made for another processor comes here.
    #[inline(always)]
    unsafe fn stream(self, to: *mut u8, line: [u8; 64]) {
        // SAFETY: the caller's duty.
        unsafe { to.cast::<[u8; 64]>().write(line) }
    }
}
