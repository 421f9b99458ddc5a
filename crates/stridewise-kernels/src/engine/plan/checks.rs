//! The checks that all plans share.

use std::any::type_name;

use stridewise_access::AccessError;
use stridewise_layout::plumbing::per_axis;
use stridewise_layout::{Layout, Shape};
use stridewise_output::OutputError;

use crate::engine::number::Integer;
use crate::error::{KernelError, Result};

/// Checks that an operand has the shape and strides that a plan was made for.
pub(crate) fn check_planned(operand: &'static str, planned: &Layout, found: &Layout) -> Result<()> {
    let strides = planned.strides().iter().zip(found.strides());
    let same = planned.shape().iter().eq(found.shape())
        && (planned.is_empty()
            || strides.zip(planned.shape()).all(|((a, b), &extent)| a == b || extent == 1));
    if same {
        return Ok(());
    }
    let (planned, found) = (planned.to_string(), found.to_string());
    Err(KernelError::PlanLayout { operand, planned, found })
}

/// Checks that a layout could be that of a view of `width`-byte elements, so that a planner can
/// count in bytes.
pub(crate) fn check_plannable(layout: &Layout, width: usize) -> Result<()> {
    let Some((low, high)) = layout.span().map(|span| span.into_inner()) else { return Ok(()) };
    let bytes = high.abs_diff(low).checked_add(1).and_then(|len| len.checked_mul(width.max(1)));
    match bytes {
        Some(bytes) if bytes <= isize::MAX as usize => Ok(()),
        _ => Err(AccessError::SpanTooLarge { low, high, width }.into()),
    }
}

/// Checks the shape of the layout that a plan is to write.
pub(crate) fn check_shape(output: &Layout, expected: &[usize]) -> Result<()> {
    if output.shape() == expected {
        return Ok(());
    }
    Err(OutputError::ShapeMismatch { found: output.shape().to_vec(), expected: expected.to_vec() }
        .into())
}

#[inline]
pub(crate) fn check_width(planned: usize, found: usize) -> Result<()> {
    if found == planned { Ok(()) } else { Err(KernelError::PlanWidth { planned, found }) }
}

/// `shape` with another extent along `axis`.
pub(crate) fn with_extent(shape: &[usize], axis: usize, extent: usize) -> Shape {
    let extent = |at: usize| if at == axis { extent } else { shape[at] };
    Shape::from(&per_axis(shape.len(), extent)[..])
}

/// Checks that `I` can hold every index of an axis.
#[inline]
pub(crate) fn check_index_type<I: Integer>(extent: usize) -> Result<()> {
    match I::try_from(extent.saturating_sub(1)) {
        Ok(_) => Ok(()),
        Err(_) => Err(KernelError::IndexTooNarrow { extent, index_type: type_name::<I>() }),
    }
}
