//! A case's buffers as the Rust peers see them.

use ndarray::{ArrayView, ArrayViewMut, Dimension, ShapeBuilder};
use stridewise::Layout;

use crate::data::{Source, Target, Value};

/// Runs `$body` with `$D` as ndarray's fixed-rank type if the rank is listed, which is faster.
macro_rules! with_rank {
    ($rank:expr, [$($fixed:literal)*], $D:ident => $body:expr) => {
        match $rank {
            $($fixed => {
                type $D = ndarray::Dim<[usize; $fixed]>;
                $body
            })*
            _ => {
                type $D = ndarray::IxDyn;
                $body
            }
        }
    };
}
pub(crate) use with_rank;

#[inline(always)]
pub fn dim<D: Dimension>(items: impl ExactSizeIterator<Item = usize>) -> D {
    let mut dim = D::zeros(items.len());
    items.enumerate().for_each(|(axis, item)| dim[axis] = item);
    dim
}

#[inline(always)]
pub fn ndarray_view<T: Value, D: Dimension>(
    source: &Source<T>,
) -> anyhow::Result<ArrayView<'_, T, D>> {
    let layout: &Layout = std::hint::black_box(&source.layout);
    let shape = dim::<D>(layout.shape().iter().copied());
    if source.is_dense() {
        return Ok(ArrayView::from_shape(shape, source.buffer())?);
    }
    let strides = dim::<D>(layout.strides().iter().map(|&stride| stride as usize));
    let lowest = layout.span().map_or(0, |span| *span.start() as usize);
    Ok(ArrayView::from_shape(shape.strides(strides), &source.buffer()[lowest..])?)
}

#[inline(always)]
pub fn ndarray_target<T: bytemuck::Pod, D: Dimension>(
    target: &mut Target<T>,
) -> anyhow::Result<ArrayViewMut<'_, T, D>> {
    let (buffer, shape) = target.parts();
    Ok(ArrayViewMut::from_shape(dim::<D>(shape.iter().copied()), buffer)?)
}

#[cfg(feature = "peers")]
pub use slow_to_compile::*;

#[cfg(feature = "peers")]
mod slow_to_compile {
    use strided_basic::{StridedView, StridedViewMut};

    use super::*;

    #[inline(always)]
    pub fn strided_view<T: Value>(source: &Source<T>) -> anyhow::Result<StridedView<'_, T>> {
        let layout = std::hint::black_box(&source.layout);
        Ok(StridedView::new(source.buffer(), layout.shape(), layout.strides(), layout.offset())?)
    }

    #[inline(always)]
    pub fn strided_target<'t, T: Value>(
        target: &'t mut Target<T>,
        dense: &Layout,
    ) -> anyhow::Result<StridedViewMut<'t, T>> {
        Ok(StridedViewMut::new(target.buffer(), dense.shape(), dense.strides(), 0)?)
    }
}
