//! Lists with one number for each axis.

use core::{fmt, ops::Deref};

use smallvec::SmallVec;

use crate::{LayoutError, MAX_RANK, Result, axes::sealed::Integer};

/// Lists up to this rank stay off the heap.
pub const INLINE_RANK: usize = 8;

/// One value for each axis.
pub type PerAxis<T> = SmallVec<[T; INLINE_RANK]>;

/// Builds a list from its entries.
// Unlike `collect` and `from_slice`, this has a fixed trip count, so the entries stay in
// registers.
#[inline(always)]
pub fn per_axis<T: Copy + Default>(rank: usize, mut entry: impl FnMut(usize) -> T) -> PerAxis<T> {
    if rank > INLINE_RANK {
        return SmallVec::from_vec((0..rank).map(entry).collect());
    }
    let mut inline = [T::default(); INLINE_RANK];
    for (axis, slot) in inline.iter_mut().enumerate() {
        if axis < rank {
            *slot = entry(axis);
        }
    }
    SmallVec::from_buf_and_len(inline, rank)
}

/// A list to fill in place, which takes less code than [`per_axis`].
#[inline(always)]
pub fn zeros<T: Copy + Default>(rank: usize) -> PerAxis<T> {
    if rank > INLINE_RANK {
        return SmallVec::from_vec(alloc::vec![T::default(); rank]);
    }
    SmallVec::from_buf_and_len([T::default(); INLINE_RANK], rank)
}

/// The number of elements of a shape that keeps a layout's invariants 1 and 2.
#[inline(always)]
pub fn element_count(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        return Err(LayoutError::RankTooLarge { rank: shape.len() });
    }
    let (mut product, mut empty) = (1_usize, false);
    for &extent in shape {
        product = product.saturating_mul(extent.max(1));
        empty |= extent == 0;
    }
    if product > isize::MAX as usize {
        return Err(LayoutError::TooManyElements { shape: shape.to_vec() });
    }
    Ok(if empty { 0 } else { product })
}

/// Prints a list as `(1,2,3)`.
#[derive(Debug)]
pub struct Tuple<'a, T>(pub &'a [T]);

impl<T: fmt::Display> fmt::Display for Tuple<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(")?;
        for (position, item) in self.0.iter().enumerate() {
            write!(f, "{}{item}", if position == 0 { "" } else { "," })?;
        }
        f.write_str(")")
    }
}

macro_rules! axis_list {
    ($(#[$doc:meta])* $name:ident of $item:ty) => {
        $(#[$doc])*
        #[derive(Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) PerAxis<$item>);

        impl Clone for $name {
            #[inline(always)]
            fn clone(&self) -> Self {
                Self::from(&**self)
            }
        }

        impl Deref for $name {
            type Target = [$item];
            #[inline(always)]
            fn deref(&self) -> &[$item] {
                &self.0
            }
        }

        impl AsRef<[$item]> for $name {
            #[inline]
            fn as_ref(&self) -> &[$item] {
                self
            }
        }

        impl From<&[$item]> for $name {
            #[inline(always)]
            fn from(items: &[$item]) -> Self {
                Self(per_axis(items.len(), |axis| items[axis]))
            }
        }

        impl<const RANK: usize> From<[$item; RANK]> for $name {
            fn from(items: [$item; RANK]) -> Self {
                Self::from(&items[..])
            }
        }

        impl FromIterator<$item> for $name {
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> Self {
                Self(items.into_iter().collect())
            }
        }

        impl<const RANK: usize> PartialEq<[$item; RANK]> for $name {
            fn eq(&self, other: &[$item; RANK]) -> bool {
                **self == *other
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                Tuple(self).fmt(f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    };
}

axis_list! {
    /// The extent of each axis. It dereferences to `[usize]`.
    Shape of usize
}

axis_list! {
    /// The distance in elements between neighbours along each axis. It dereferences to `[isize]`.
    Strides of isize
}

/// An extent for [`reshape`](crate::Layout::reshape): `i32`, `i64`, `isize` or `usize`. The one to infer is -1, or
/// [`Shape::INFER`] among `usize`s.
pub trait Extent: Integer {}

impl<I: Integer> Extent for I {}

/// A shape as callers write it: an array, slice or `Vec` of `usize`, or a [`Shape`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of `usize` extents",
    note = "write an array such as `[2, 3]`, or a slice of `usize`",
    note = "for signed extents, such as ONNX's `&[i64]`, write `Shape::from_signed(extents)?`"
)]
pub trait Extents: AsRef<[usize]> {}

#[diagnostic::do_not_recommend]
impl<S: AsRef<[usize]>> Extents for S {}

impl Shape {
    /// The extent that [`reshape`](crate::Layout::reshape) is to infer: the `usize` form of -1.
    pub const INFER: usize = usize::MAX;

    /// A shape from signed extents, such as ONNX's and DLPack's. A negative one is an error.
    ///
    /// ```
    /// # use stridewise_layout::Shape;
    /// let dims: &[i64] = &[8, 3];
    /// assert_eq!(Shape::from_signed(dims)?, [8, 3]);
    /// assert!(Shape::from_signed([8, -1]).is_err());
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    pub fn from_signed(extents: impl IntoIterator<Item = impl Extent>) -> Result<Shape> {
        let narrow = |(axis, extent): (usize, i128)| {
            usize::try_from(extent).map_err(|_| LayoutError::BadExtent { axis, extent })
        };
        let extents = extents.into_iter().take(MAX_RANK + 1).map(Integer::widen);
        let shape = extents.enumerate().map(narrow).collect::<Result<Shape>>()?;
        element_count(&shape).map(|_| shape)
    }

    /// The shape that all of `shapes` broadcast to, by NumPy's rule.
    ///
    /// ```
    /// # use stridewise_layout::Shape;
    /// assert_eq!(Shape::common([&[5, 1, 3][..], &[4, 1]])?, [5, 4, 3]);
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    pub fn common(shapes: impl IntoIterator<Item = impl AsRef<[usize]>>) -> Result<Shape> {
        let mut common = Shape::default();
        for shape in shapes {
            common = common.joined(shape.as_ref())?;
        }
        element_count(&common)?;
        Ok(common)
    }

    fn joined(&self, other: &[usize]) -> Result<Shape> {
        let (long, short) =
            if self.len() < other.len() { (other, &**self) } else { (&**self, other) };
        let mut joined = Shape::from(long);
        for (extent, &given) in joined.0.iter_mut().rev().zip(short.iter().rev()) {
            if *extent == 1 {
                *extent = given;
            } else if given != 1 && given != *extent {
                let (first, second) = (self.to_vec(), other.to_vec());
                return Err(LayoutError::NoCommonShape { first, second });
            }
        }
        Ok(joined)
    }
}
