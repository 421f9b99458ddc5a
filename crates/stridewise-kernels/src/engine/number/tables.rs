//! Choosing a built-in leaf by the type of a number.
//!
//! Each leaf is a `static`, so it is compiled here and not in the user's crate. The list of them is
//! a constant, so a program links only the entries that it names.

use super::traits::{Kind, Number};

/// One leaf for each [`Kind`].
pub(crate) type PerKind<Leaf> = [&'static Leaf; Kind::COUNT];

/// The leaf for `T`. Call it in a `const` block.
pub(crate) const fn of_kind<T: Number, Leaf>(leaves: PerKind<Leaf>) -> &'static Leaf {
    leaves[T::KIND as usize]
}

/// A [`PerKind`] of `$leaf`, a constant expression in which `$T` is each number in turn. In a table for
/// only `integers` or `floats`, the others stand for `i64` or `f64`, so that nothing is compiled for them.
macro_rules! per_kind {
    ($Leaf:ty, integers, |$T:ident| $leaf:expr) => {
        per_kind!($Leaf, $T, $leaf; u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, i64, i64,
            #[cfg(feature = "half")] i64, #[cfg(feature = "half")] i64)
    };
    ($Leaf:ty, floats, |$T:ident| $leaf:expr) => {
        per_kind!($Leaf, $T, $leaf; f64, f64, f64, f64, f64, f64, f64, f64, f64, f64, f32, f64,
            #[cfg(feature = "half")] half::f16, #[cfg(feature = "half")] half::bf16)
    };
    ($Leaf:ty, |$T:ident| $leaf:expr) => {
        per_kind!($Leaf, $T, $leaf; u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, f32, f64,
            #[cfg(feature = "half")] half::f16, #[cfg(feature = "half")] half::bf16)
    };
    ($Leaf:ty, $T:ident, $leaf:expr; $($(#[$condition:meta])? $number:ty),*) => {
        [$($(#[$condition])? {
            type $T = $number;
            static LEAF: $Leaf = $leaf;
            &LEAF
        }),*]
    };
}
pub(crate) use per_kind;
