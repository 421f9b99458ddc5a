//! Converting between `f16` and `f32` in bulk, where the processor can.

use std::mem::MaybeUninit;

use super::Isa;

#[cfg(target_arch = "x86_64")]
impl Isa {
    /// Fills the front of `floats` from as many `f16`s, and says how far it got.
    ///
    /// # Safety
    /// There is an `f16` for each float, at any alignment.
    pub(crate) unsafe fn widen_f16(
        self,
        halves: *const u16,
        floats: &mut [MaybeUninit<f32>],
    ) -> usize {
        use std::arch::x86_64::_mm256_cvtph_ps;

        let Isa::Avx2(simd) = self.narrower() else { return 0 };
        let groups = floats.as_chunks_mut::<8>().0;
        let done = 8 * groups.len();
        fearless_simd::Simd::vectorize(
            simd,
            #[inline(always)]
            move || {
                for (at, group) in groups.iter_mut().enumerate() {
                    // SAFETY: the caller vouches for eight `f16`s, and the token proves F16C.
                    let floats = unsafe {
                        _mm256_cvtph_ps(super::unaligned::read(halves.add(8 * at).cast()))
                    };
                    *group = bytemuck::cast::<_, [f32; 8]>(floats).map(MaybeUninit::new);
                }
            },
        );
        done
    }

    /// Rounds the front of `floats` to nearest even, and says how far it got.
    pub(crate) fn narrow_f16(self, floats: &[f32], halves: &mut [MaybeUninit<u16>]) -> usize {
        use std::arch::x86_64::{_MM_FROUND_TO_NEAREST_INT, _mm256_cvtps_ph};

        let Isa::Avx2(simd) = self.narrower() else { return 0 };
        let pairs = halves.as_chunks_mut::<8>().0.iter_mut().zip(floats.as_chunks::<8>().0);
        let done = 8 * pairs.len();
        fearless_simd::Simd::vectorize(
            simd,
            #[inline(always)]
            move || {
                for (halves, &floats) in pairs {
                    // SAFETY: the token proves F16C.
                    let rounded = unsafe {
                        _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bytemuck::cast(floats))
                    };
                    *halves = bytemuck::cast::<_, [u16; 8]>(rounded).map(MaybeUninit::new);
                }
            },
        );
        done
    }

    fn narrower(self) -> Isa {
        if let Isa::Avx512(_, avx2) = self { Isa::Avx2(avx2) } else { self }
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
impl Isa {
    /// Fills the front of `floats` from as many `f16`s, and says how far it got.
    ///
    /// # Safety
    /// There is an `f16` for each float, at any alignment.
    pub(crate) unsafe fn widen_f16(
        self,
        halves: *const u16,
        floats: &mut [MaybeUninit<f32>],
    ) -> usize {
        let groups = floats.as_chunks_mut::<8>().0;
        for (at, group) in groups.iter_mut().enumerate() {
            // SAFETY: the caller vouches for eight `f16`s.
            let halves = unsafe { super::unaligned::read(halves.add(8 * at).cast()) };
            *group = super::widen_eight(halves).map(MaybeUninit::new);
        }
        8 * groups.len()
    }

    /// Rounds the front of `floats` to nearest even, and says how far it got.
    pub(crate) fn narrow_f16(self, floats: &[f32], halves: &mut [MaybeUninit<u16>]) -> usize {
        let pairs = halves.as_chunks_mut::<8>().0.iter_mut().zip(floats.as_chunks::<8>().0);
        let done = 8 * pairs.len();
        pairs.for_each(|(halves, &floats)| {
            *halves = super::narrow_eight(floats).map(MaybeUninit::new)
        });
        done
    }
}

/// The callers' own loops do it all.
#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon"))))]
impl Isa {
    /// # Safety
    /// There are no duties here.
    pub(crate) unsafe fn widen_f16(self, _: *const u16, _: &mut [MaybeUninit<f32>]) -> usize {
        0
    }

    pub(crate) fn narrow_f16(self, _: &[f32], _: &mut [MaybeUninit<u16>]) -> usize {
        0
    }
}
