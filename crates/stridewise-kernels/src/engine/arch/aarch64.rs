//! The routines that 64-bit Arm has of its own.

/// Starts to load a line into L2. The address may be anything.
#[inline(always)]
pub(crate) fn prefetch(_address: *const u8) {
    #[cfg(not(miri))]
    // SAFETY: a prefetch never faults, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

/// Like [`prefetch`], but into L1.
#[inline(always)]
pub(crate) fn prefetch_near(_address: *const u8) {
    #[cfg(not(miri))]
    // SAFETY: a prefetch never faults, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

/// The `f32`s that some `f16`s are.
#[cfg(target_feature = "neon")]
#[inline(always)]
pub(crate) fn widen_eight(halves: [u16; 8]) -> [f32; 8] {
    use std::arch::aarch64::{
        float16x8_t, float32x4_t, vcvt_f32_f16, vcvt_high_f32_f16, vget_low_f16,
    };
    use std::mem::transmute;

    // SAFETY: NEON is enabled, and any bits are a vector or a float.
    unsafe {
        let halves = transmute::<[u16; 8], float16x8_t>(halves);
        transmute::<[float32x4_t; 2], _>([
            vcvt_f32_f16(vget_low_f16(halves)),
            vcvt_high_f32_f16(halves),
        ])
    }
}

/// The nearest `f16`s, with ties to even.
#[cfg(all(target_feature = "neon", feature = "half"))]
#[inline(always)]
pub(crate) fn narrow_eight(floats: [f32; 8]) -> [u16; 8] {
    use std::arch::aarch64::{float16x8_t, float32x4_t, vcvt_f16_f32, vcvt_high_f16_f32};
    use std::mem::transmute;

    // SAFETY: NEON is enabled, and any bits are a vector or an integer.
    unsafe {
        let [low, high] = transmute::<[f32; 8], [float32x4_t; 2]>(floats);
        transmute::<float16x8_t, _>(vcvt_high_f16_f32(vcvt_f16_f32(low), high))
    }
}
