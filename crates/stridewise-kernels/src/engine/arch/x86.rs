//! x86-64: SSE2, AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::mem::transmute;

use fearless_simd::{
    Avx2, Avx512, Bytes, Level, SimdBase, SimdFloat, SimdFrom, SimdInto, Sse2, f32x8, f32x16,
    f64x4, u8x32, u8x64,
};

use super::blocks::{Blocks, Narrow};
use super::level::SimdLevel;
use super::unaligned;
use super::vectors::{Vectors, by_compressing};
use super::widths::{HalfLine, WholeLine};

/// Whether the target has stores that bypass the cache.
pub(crate) const HAS_STREAMING_STORES: bool = true;

/// Whether [`SimdLevel::Portable`] has a byte shuffle.
pub(crate) const PORTABLE_SHUFFLES: bool = false;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    Sse2(Sse2),
    Avx2(Avx2),
    Avx512(Avx512, Avx2),
}

/// Evaluates `$work` with `$simd` as the token of an [`Isa`], compiled once for each instruction
/// set. Whatever it calls in its loops must be `#[inline(always)]`. AVX-512 runs as AVX2 unless
/// `widest` is asked for: elsewhere it would add only code. What it uses is moved in, since a
/// store might change what is behind a reference, and a loop that fears that is not vectorised.
macro_rules! with_simd {
    ($isa:expr, widest, |$simd:ident| $work:expr) => {
        match $isa {
            $crate::engine::arch::Isa::Avx512($simd, _) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                move || $work,
            ),
            narrower => $crate::engine::arch::with_simd!(narrower, |$simd| $work),
        }
    };
    ($isa:expr, |$simd:ident| $work:expr) => {
        match $isa {
            $crate::engine::arch::Isa::Sse2($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                move || $work,
            ),
            $crate::engine::arch::Isa::Avx2($simd)
            | $crate::engine::arch::Isa::Avx512(_, $simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                move || $work,
            ),
        }
    };
}
pub(crate) use with_simd;

impl Isa {
    /// `wanted` if the processor has it, or else the baseline.
    #[inline]
    pub fn new(wanted: SimdLevel) -> Isa {
        let best = Level::new();
        match (wanted, best.as_avx512(), best.as_avx2()) {
            (SimdLevel::Avx512, Some(avx512), Some(avx2)) => Isa::Avx512(avx512, avx2),
            (SimdLevel::Avx2, _, Some(avx2)) => Isa::Avx2(avx2),
            _ => Isa::Sse2(best.as_sse2().expect("x86-64 has SSE2")),
        }
    }

    /// [`Vectors::IS_OLDEST`] of its token.
    #[inline]
    pub fn is_oldest(self) -> bool {
        matches!(self, Isa::Sse2(_))
    }

    pub fn level(self) -> SimdLevel {
        match self {
            Isa::Sse2(_) => SimdLevel::Portable,
            Isa::Avx2(_) => SimdLevel::Avx2,
            Isa::Avx512(..) => SimdLevel::Avx512,
        }
    }

    /// Calls `work`, compiled for this instruction set if it is marked `#[inline(always)]`.
    // Not through `vectorize`: only as parameters of the outermost function do the slices tell
    // the compiler that their stores cannot change what `work` has captured.
    #[inline(always)]
    pub fn on_slices<T, U>(
        self,
        first: &mut [T],
        second: &mut [U],
        work: impl FnOnce(&mut [T], &mut [U]),
    ) {
        /// # Safety
        /// The processor has these features.
        #[target_feature(enable = "avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,movbe,popcnt")]
        fn avx512<T, U>(first: &mut [T], second: &mut [U], work: impl FnOnce(&mut [T], &mut [U])) {
            work(first, second);
        }
        match self {
            // SAFETY: the token proves Ice Lake's features, which include these.
            Isa::Avx512(..) => unsafe { avx512(first, second, work) },
            _ => self.on_slices_narrower(first, second, work),
        }
    }

    /// Like [`on_slices`](Self::on_slices), for work to which AVX-512 would add only code.
    #[inline(always)]
    pub fn on_slices_narrower<T, U>(
        self,
        first: &mut [T],
        second: &mut [U],
        work: impl FnOnce(&mut [T], &mut [U]),
    ) {
        #[inline(never)]
        fn sse2<T, U>(first: &mut [T], second: &mut [U], work: impl FnOnce(&mut [T], &mut [U])) {
            work(first, second);
        }
        /// # Safety
        /// The processor has these features.
        #[target_feature(enable = "avx2,bmi1,bmi2,f16c,fma,lzcnt,movbe,popcnt")]
        fn avx2<T, U>(first: &mut [T], second: &mut [U], work: impl FnOnce(&mut [T], &mut [U])) {
            work(first, second);
        }
        match self {
            Isa::Sse2(_) => sse2(first, second, work),
            // SAFETY: either token proves x86-64-v3, which has these features.
            Isa::Avx2(_) | Isa::Avx512(..) => unsafe { avx2(first, second, work) },
        }
    }
}

/// Starts to load a line into L2. The address may be anything.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    // SAFETY: x86-64 has SSE, and a prefetch never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
}

/// Like [`prefetch`], but into L1.
#[inline(always)]
pub(crate) fn prefetch_near(address: *const u8) {
    // SAFETY: x86-64 has SSE, and a prefetch never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

/// Orders this thread's streaming stores before whatever it does next.
#[inline]
pub(crate) fn fence() {
    if !cfg!(miri) {
        // SAFETY: x86-64 has SSE.
        unsafe { _mm_sfence() }
    }
}

macro_rules! vectors {
    ($token:ty, $folds:ty, $wide:ty = $make:expr, $stream:ident of $vector:ty $(, $($more:item)*)?) => {
        impl Vectors for $token {
            type Wide = $wide;
            type Folds = $folds;
            const SHUFFLES: bool = size_of::<$vector>() > 16;
            const IS_OLDEST: bool = !Self::SHUFFLES;

            #[inline(always)]
            fn wide(self) -> $wide {
                $make(self)
            }

            $($($more)*)?

            #[inline(always)]
            unsafe fn stream(self, to: *mut u8, line: [u8; 64]) {
                // SAFETY: the caller's duty; the token proves the instruction; any bytes are a vector.
                unsafe {
                    // Miri cannot run a streaming store, or its fence.
                    if cfg!(miri) {
                        return to.cast::<[u8; 64]>().write(line);
                    }
                    let vectors: [$vector; 64 / size_of::<$vector>()] = transmute(line);
                    for (index, vector) in vectors.into_iter().enumerate() {
                        $stream(to.cast::<$vector>().add(index), vector);
                    }
                }
            }
        }
    };
}

vectors!(Sse2, HalfLine, Narrow<Sse2> = Narrow, _mm_stream_si128 of __m128i);
vectors!(Avx2, HalfLine, TwoBlocks = |_| TwoBlocks(()), _mm256_stream_si256 of __m256i,
    #[inline(always)]
    fn lesser<V: SimdFloat<Self, ByteVector = u8x32<Self>>>(self, a: V, b: V) -> V {
        let (a, b) = (a.to_bytes(), b.to_bytes());
        // SAFETY: `self` proves AVX2.
        V::from_bytes(unsafe {
            match size_of::<V::Element>() {
                4 => _mm256_castps_si256(_mm256_min_ps(floats(a), floats(b))),
                _ => _mm256_castpd_si256(_mm256_min_pd(doubles(a), doubles(b))),
            }
        }.simd_into(self))
    }

    #[inline(always)]
    fn where_beaten<V: SimdFloat<Self, ByteVector = u8x32<Self>>>(
        self,
        [best, values]: [V; 2],
        then: V,
        or_else: V,
    ) -> V {
        let (best, values) = (best.to_bytes(), values.to_bytes());
        let (then, or_else) = (then.to_bytes(), or_else.to_bytes());
        // SAFETY: `self` proves AVX2.
        V::from_bytes(unsafe {
            if size_of::<V::Element>() == 4 {
                let (best, values) = (floats(best), floats(values));
                let is_nan = _mm256_cmp_ps::<_CMP_UNORD_Q>(best, best);
                let stays = _mm256_or_ps(_mm256_cmp_ps::<_CMP_LE_OQ>(values, best), is_nan);
                _mm256_castps_si256(_mm256_blendv_ps(floats(then), floats(or_else), stays))
            } else {
                let (best, values) = (doubles(best), doubles(values));
                let is_nan = _mm256_cmp_pd::<_CMP_UNORD_Q>(best, best);
                let stays = _mm256_or_pd(_mm256_cmp_pd::<_CMP_LE_OQ>(values, best), is_nan);
                _mm256_castpd_si256(_mm256_blendv_pd(doubles(then), doubles(or_else), stays))
            }
        }.simd_into(self))
    }

    #[inline(always)]
    fn widen_f16(self, bits: &[u16]) -> Option<u8x32<Self>> {
        assert!(bits.len() == 8);
        // SAFETY: there are that many, and `self` proves x86-64-v3, which has F16C.
        let floats = unsafe { _mm256_cvtph_ps(unaligned::read(bits.as_ptr().cast())) };
        Some(f32x8::simd_from(self, floats).to_bytes())
    }

    /// One permutation from a table, where two compressions would take three.
    #[inline(always)]
    fn chosen_first<V: SimdBase<Self, ByteVector = Self::u8s>>(self, vector: V, chosen: u64) -> V {
        static FOUR_LANES: [i32; 16] = chosen_first_orders();
        static EIGHT_LANES: [i32; 256] = chosen_first_orders();
        let order = match const { V::LEN } {
            4 => FOUR_LANES[chosen as usize % 16],
            8 => EIGHT_LANES[chosen as usize % 256],
            _ => return by_compressing(self, vector, chosen),
        };
        // SAFETY: `self` proves AVX2.
        let moved = unsafe {
            let shifts = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
            let order = _mm256_srlv_epi32(_mm256_set1_epi32(order), shifts);
            _mm256_permutevar8x32_epi32(vector.to_bytes().into(), order)
        };
        V::from_bytes(moved.simd_into(self))
    }
);
vectors!(Avx512, WholeLine, TwoBlocks = |_| TwoBlocks(()), _mm512_stream_si512 of __m512i,
    #[inline(always)]
    fn widen_f16(self, bits: &[u16]) -> Option<u8x64<Self>> {
        assert!(bits.len() == 16);
        // SAFETY: there are that many, and `self` proves AVX-512.
        let floats = unsafe { _mm512_cvtph_ps(unaligned::read(bits.as_ptr().cast())) };
        Some(f32x16::simd_from(self, floats).to_bytes())
    }
);

#[inline(always)]
fn floats(bytes: u8x32<Avx2>) -> __m256 {
    f32x8::from_bytes(bytes).into()
}

#[inline(always)]
fn doubles(bytes: u8x32<Avx2>) -> __m256d {
    f64x4::from_bytes(bytes).into()
}

/// For each choice of lanes, the source of each 32-bit word of the result, four bits apiece.
const fn chosen_first_orders<const CHOICES: usize>() -> [i32; CHOICES] {
    let words_per_lane = 8 / CHOICES.ilog2();
    let (mut orders, mut chosen) = ([0; CHOICES], 0);
    while chosen < CHOICES {
        let (mut next, mut word) = ([chosen.count_ones() * words_per_lane, 0], 0);
        while word < 8 {
            let side = (chosen >> (word / words_per_lane)) & 1;
            orders[chosen] |= (word << (4 * next[side])) as i32;
            (next[side], word) = (next[side] + 1, word + 1);
        }
        chosen += 1;
    }
    orders
}

/// 256-bit vectors. A value proves AVX2.
#[derive(Clone, Copy)]
pub(crate) struct TwoBlocks(());

impl Blocks for TwoBlocks {
    type Vector = __m256i;
    const BLOCKS: usize = 2;

    #[inline(always)]
    fn splat(self, block: [u8; 16]) -> __m256i {
        bytemuck::cast([block; 2])
    }

    #[inline(always)]
    unsafe fn gather(self, block: impl Fn(usize) -> *const u8) -> __m256i {
        // SAFETY: the caller's duty, and `self` proves AVX2.
        unsafe {
            _mm256_set_m128i(unaligned::read(block(1).cast()), unaligned::read(block(0).cast()))
        }
    }

    #[inline(always)]
    unsafe fn scatter(self, block: impl Fn(usize) -> *mut u8, vector: __m256i) {
        // SAFETY: the caller's duty, and `self` proves AVX2.
        unsafe {
            unaligned::write(block(0).cast(), _mm256_castsi256_si128(vector));
            unaligned::write(block(1).cast(), _mm256_extracti128_si256::<1>(vector));
        }
    }

    #[inline(always)]
    fn zip<const WIDTH: usize>(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            match WIDTH {
                1 => [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)],
                2 => [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)],
                4 => [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)],
                _ => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
            }
        }
    }

    #[inline(always)]
    fn pick(self, into: __m256i, vector: __m256i, indices: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_or_si256(into, _mm256_shuffle_epi8(vector, indices)) }
    }
}
