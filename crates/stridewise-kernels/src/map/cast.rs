//! Converting between number types.

use std::marker::PhantomData;

use crate::{Number, engine::values::Formula};

pub(crate) struct Cast<T, U>(pub PhantomData<fn(T) -> U>);

impl<T: Number, U: Number> Formula<2> for Cast<T, U> {
    type Value = U;
    const WIDTHS: [usize; 2] = [0, size_of::<T>()];
    const BULK: bool = T::IS_F16 != U::IS_F16;

    #[inline(always)]
    unsafe fn at(&self, [_, input]: [*const u8; 2], index: usize) -> U {
        // SAFETY: the caller's duty.
        unsafe { input.cast::<T>().add(index).read() }.cast()
    }

    /// The processor converts only between `f16` and `f32`, so other types go by way of `f32`.
    #[cfg(feature = "half")]
    #[inline]
    unsafe fn bulk(
        &self,
        isa: crate::arch::Isa,
        [_, input]: [*const u8; 2],
        values: &mut [std::mem::MaybeUninit<U>],
    ) {
        use half::{f16, slice::HalfFloatSliceExt};

        // SAFETY: the caller's duty.
        let input = unsafe { std::slice::from_raw_parts(input.cast::<T>(), values.len()) };
        let floats = &mut [0.0; crate::tuning::BULK_LEN][..input.len()];
        if T::IS_F16 {
            bytemuck::cast_slice::<T, f16>(input).convert_to_f32_slice(floats);
            isa.visit(values, |index, value| _ = value.write(floats[index].cast()));
        } else {
            isa.visit(floats, |index, float| {
                *float = crate::number::halves::to_odd_f32(input[index])
            });
            let halves = &mut [f16::ZERO; crate::tuning::BULK_LEN][..input.len()];
            halves.convert_from_f32_slice(floats);
            values.write_copy_of_slice(bytemuck::cast_slice(halves));
        }
    }
}
