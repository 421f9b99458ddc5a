//! Conversions to and from [`ndarray`] 0.17.
//!
//! Arrays come back with a dynamic rank; ndarray's `into_dimensionality` fixes it.

use ndarray::{
    ArrayBase, ArrayD, ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, Axis, Dimension, IxDyn,
    RawData, ShapeBuilder, StrideShape,
};

use crate::{InteropError, Layout, Tensor, View, ViewMut};

/// Views the elements of an ndarray view. A rank above 64 is an error.
pub fn from_ndarray<T, D: Dimension>(
    array: ArrayView<'_, T, D>,
) -> Result<View<'_, T>, InteropError> {
    let layout = Layout::new(array.shape(), array.strides(), 0)?;
    // SAFETY: the layout reaches just the array's elements, which it borrows for as long.
    Ok(unsafe { View::from_raw_parts(array.as_ptr(), layout) }?)
}

/// Views the elements of a mutable ndarray view. A rank above 64 is an error.
pub fn from_ndarray_mut<T, D: Dimension>(
    mut array: ArrayViewMut<'_, T, D>,
) -> Result<ViewMut<'_, T>, InteropError> {
    let layout = Layout::new(array.shape(), array.strides(), 0)?;
    // SAFETY: the layout reaches just the array's elements, whose borrow passes to the view.
    Ok(unsafe { ViewMut::from_raw_parts(array.as_mut_ptr(), layout) }?)
}

/// An ndarray view of the same elements. Every layout has one.
pub fn to_ndarray<T>(view: View<'_, T>) -> ArrayViewD<'_, T> {
    let (shape, lowest) = ascending(view.layout());
    // SAFETY: from `lowest`, `shape` reaches just the view's elements, or stays put if there is
    // none. A view's pointer is aligned and not null, and its span and length fit `isize`.
    let array = unsafe { ArrayView::from_shape_ptr(shape, view.base_ptr().offset(lowest)) };
    with_directions(array, view.strides())
}

/// A mutable ndarray view of the same elements.
///
/// ndarray takes only [nested](Layout::is_nested) layouts, such as slicing and permuting give.
/// Others are an error, even though no two of their indices share an element.
///
/// ```
/// use stridewise_interop::{Layout, ViewMut, ndarray_0_17::to_ndarray_mut};
///
/// let mut data = [0; 22];
/// to_ndarray_mut(ViewMut::new(&mut data, Layout::new([2], [-3], 3)?)?)?.fill(1);
/// assert_eq!(data[..4], [1, 0, 0, 1]);
/// assert!(to_ndarray_mut(ViewMut::new(&mut data, Layout::new([4, 4], [3, 4], 0)?)?).is_err());
/// # Ok::<(), stridewise_interop::InteropError>(())
/// ```
pub fn to_ndarray_mut<T>(mut view: ViewMut<'_, T>) -> Result<ArrayViewMutD<'_, T>, InteropError> {
    if !view.layout().is_nested() {
        return Err(InteropError::InterleavedAxes { layout: view.layout().to_string() });
    }
    let (shape, lowest) = ascending(view.layout());
    // SAFETY: as in `to_ndarray`; the elements are distinct, and their borrow passes to the array.
    let array = unsafe { ArrayViewMut::from_shape_ptr(shape, view.base_ptr_mut().offset(lowest)) };
    Ok(with_directions(array, view.strides()))
}

/// Hands a tensor's allocation over to an owned array.
pub fn into_ndarray<T>(tensor: Tensor<T>) -> ArrayD<T> {
    ArrayD::from_shape_vec(IxDyn(tensor.shape()), tensor.into_vec())
        .expect("a tensor has as many elements as its shape")
}

/// The layout with every axis running upwards, as ndarray's constructors need it, and the offset
/// at which that starts.
fn ascending(layout: &Layout) -> (StrideShape<IxDyn>, isize) {
    let shape = IxDyn(layout.shape());
    // ndarray does arithmetic on strides that mean nothing, so they must not be wild.
    let Some(span) = layout.span() else { return (shape.into(), 0) };
    let mut strides = IxDyn::zeros(layout.rank());
    for (axis, stride) in layout.canonical().strides().iter().enumerate() {
        strides[axis] = stride.unsigned_abs();
    }
    (shape.strides(strides), *span.start())
}

/// Turns back the axes that [`ascending`] turned round.
fn with_directions<S: RawData>(
    mut array: ArrayBase<S, IxDyn>,
    strides: &[isize],
) -> ArrayBase<S, IxDyn> {
    for axis in (0..strides.len()).filter(|&axis| strides[axis] < 0) {
        array.invert_axis(Axis(axis));
    }
    array
}
