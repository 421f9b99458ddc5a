//! The same bytes as elements of another type.

use alloc::string::ToString;

use bytemuck::{AnyBitPattern, NoUninit};
use stridewise_layout::{Layout, plumbing::PerAxis};

use crate::{AccessError, Result, Tensor, View, ViewMut};

/// The layout, from its first element, of `to`-byte elements on exactly the bytes that `layout` has
/// of `from`-byte ones. It is a view's, so its strides fit in bytes.
fn resized(layout: &Layout, from: usize, to: usize) -> Result<Layout> {
    let refusal = |reason| {
        Err(AccessError::CannotReinterpret { layout: layout.to_string(), from, to, reason })
    };
    if from == to {
        return Ok(layout.with_offset(0)?);
    }
    if from == 0 || to == 0 {
        return refusal("one of the types has no bytes");
    }
    let (mut shape, canonical) = (PerAxis::from(layout.shape()), layout.canonical());
    let mut strides = PerAxis::from_iter(canonical.strides().iter().map(|it| it * from as isize));
    let (Some(extent), Some(stride)) = (shape.last_mut(), strides.last_mut()) else {
        return refusal("there is no last axis to grow or shrink");
    };
    if *extent > 1 && *stride != from as isize && !layout.is_empty() {
        return refusal("the last axis is not contiguous");
    }
    let bytes = *extent as u128 * from as u128;
    if !bytes.is_multiple_of(to as u128) {
        return refusal("the last axis does not hold a whole number of them");
    }
    // An extent that saturates is then refused.
    (*extent, *stride) = ((bytes / to as u128).try_into().unwrap_or(usize::MAX), to as isize);
    Ok(Layout::from_byte_strides(shape, strides, 0, to)?)
}

fn check_joins(layout: &Layout, from: usize, to: usize) -> Result<()> {
    if layout.shape().last().and_then(|extent| extent.checked_mul(from)) == Some(to) {
        return Ok(());
    }
    let reason = "the last axis does not hold exactly one of them";
    Err(AccessError::CannotReinterpret { layout: layout.to_string(), from, to, reason })
}

/// The forms of `reinterpret` that add and drop an axis, written once.
macro_rules! reshaping {
    ($receiver:ty => $view:ty, $($bounds:tt)*) => {
        /// Each element as a new last axis of `U`s: `[T; N]`, a pixel or a complex number as its
        /// parts.
        pub fn split_elements<U: $($bounds)*>(self: $receiver) -> Result<$view> {
            self.insert_axis(-1)?.reinterpret()
        }

        /// The whole last axis as one `U`: the inverse of [`split_elements`](Self::split_elements).
        pub fn join_elements<U: $($bounds)*>(self: $receiver) -> Result<$view> {
            check_joins(&self.layout, size_of::<T>(), size_of::<U>())?;
            self.reinterpret()?.remove_axis(-1)
        }
    };
}

impl<'a, T: NoUninit> View<'a, T> {
    /// The same bytes as `U`s, as NumPy's `view`. If the width changes, so does the extent of the
    /// last axis, which must be contiguous.
    ///
    /// Data that is not aligned for `U`, and strides that are no whole number of `U`s, are errors.
    ///
    /// ```
    /// use stridewise_access::View;
    ///
    /// let bytes = View::row_major(&[1_u8, 2, 3, 4, 5, 6], [1, 6])?;
    /// let pixels = bytes.reinterpret::<[u8; 3]>()?;
    /// assert_eq!(pixels[[0, 1]], [4, 5, 6]);
    /// assert_eq!(pixels.split_elements::<u8>()?.shape(), [1, 2, 3]);
    /// assert_eq!(bytes.join_elements::<[u8; 6]>()?.shape(), [1]);
    /// # Ok::<(), stridewise_access::AccessError>(())
    /// ```
    pub fn reinterpret<U: AnyBitPattern>(&self) -> Result<View<'a, U>> {
        let layout = resized(&self.layout, size_of::<T>(), size_of::<U>())?;
        // SAFETY: the layout has just this view's bytes, which are initialised and make valid `U`s.
        // Neither type can change behind a shared borrow.
        unsafe { View::from_raw_parts(self.first_ptr().cast(), layout) }
    }

    reshaping!(&Self => View<'a, U>, AnyBitPattern);
}

impl<'a, T: NoUninit + AnyBitPattern> ViewMut<'a, T> {
    /// The same bytes as `U`s, by the rules for a [`View`].
    pub fn reinterpret<U: NoUninit + AnyBitPattern>(mut self) -> Result<ViewMut<'a, U>> {
        let layout = resized(&self.layout, size_of::<T>(), size_of::<U>())?;
        // SAFETY: the layout has just the bytes of this view, which is consumed. The bytes of either
        // type are all initialised, and make a valid value of the other.
        unsafe { ViewMut::from_raw_parts(self.first_ptr_mut().cast(), layout) }
    }

    reshaping!(Self => ViewMut<'a, U>, NoUninit + AnyBitPattern);
}

impl<T: NoUninit> Tensor<T> {
    /// The same bytes as `U`s, by the rules for a [`View`].
    pub fn reinterpret<U: AnyBitPattern>(&self) -> Result<View<'_, U>> {
        self.view().reinterpret()
    }

    reshaping!(&Self => View<'_, U>, AnyBitPattern);
}
