//! How each type of float is normalised.

use crate::engine::Isa;
use crate::normalize::leaves::{IN_F32, IN_F64, Normalize};

/// Fills the last slice from the first, or its front.
type Convert = fn(Isa, &[u8], &mut [u8]);

#[derive(Debug)]
pub struct FloatKind {
    pub(super) leaf: &'static Normalize,
    /// The size of the numbers that the leaf works in.
    pub(super) width: usize,
    /// To those numbers and back, unless they are the elements.
    pub(super) converts: Option<[Convert; 2]>,
}

pub(crate) static F32: FloatKind = FloatKind { leaf: &IN_F32, width: 4, converts: None };
pub(crate) static F64: FloatKind = FloatKind { leaf: &IN_F64, width: 8, converts: None };
#[cfg(feature = "half")]
pub(crate) static F16: FloatKind = FloatKind::of_halves::<half::f16>();
#[cfg(feature = "half")]
pub(crate) static BF16: FloatKind = FloatKind::of_halves::<half::bf16>();

#[cfg(feature = "half")]
impl FloatKind {
    const fn of_halves<T: crate::engine::number::Number>() -> FloatKind {
        use crate::engine::run::halves::{narrow_all, widen_all};
        FloatKind { leaf: &IN_F32, width: 4, converts: Some([widen_all::<T>, narrow_all::<T>]) }
    }
}

impl FloatKind {
    pub(super) fn element_width(&self) -> usize {
        if self.converts.is_some() { 2 } else { self.width }
    }
}
