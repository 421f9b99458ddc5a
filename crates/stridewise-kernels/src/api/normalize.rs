//! Softmax and the norms.

use stridewise_access::ViewMut;
use stridewise_layout::{Axes, IntoAxes, plumbing::PerAxis};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    axes::ReduceAxes,
    operand::{Configured, Input, source_of},
    target::{Done, Target},
};
use crate::{
    error::{KernelError, Result},
    leaves::normalize::Recipe,
    number::Number,
    ops::{LayerNorm, LogSoftmax, RmsNorm, Softmax},
    run::{
        address::Source,
        fitting::fitting,
        normalize::{self, FloatKind, Task},
        typed::unchanged,
    },
};

mod sealed {
    use super::*;

    pub trait Kinded {
        const FLOAT_KIND: &'static FloatKind;
    }

    pub trait Described<T> {
        /// With any gains and biases.
        fn recipe(&self) -> (Recipe, [Option<&[T]>; 2]);
    }
}

/// `f32` or `f64`, or with the feature `half` an `f16` or `bf16`, which are computed as `f32`s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float",
    note = "`cast::<f32>()` it first"
)]
pub trait Float: Number + sealed::Kinded {}

macro_rules! floats {
    ($($(#[$condition:meta])? $float:ty: $kind:ident),*) => {$(
        $(#[$condition])?
        impl Float for $float {}

        $(#[$condition])?
        impl sealed::Kinded for $float {
            const FLOAT_KIND: &'static FloatKind = &normalize::$kind;
        }
    )*};
}

floats!(f32: F32, f64: F64, #[cfg(feature = "half")] half::f16: F16, #[cfg(feature = "half")] half::bf16: BF16);

/// An operation of [`ops`](crate::ops) that rescales each lane of `T`s by its own values.
pub trait Normalization<T>: sealed::Described<T> {}

impl<T, N: sealed::Described<T>> Normalization<T> for N {}

impl<T> sealed::Described<T> for Softmax {
    fn recipe(&self) -> (Recipe, [Option<&[T]>; 2]) {
        (Recipe::Softmax, [None; 2])
    }
}

impl<T> sealed::Described<T> for LogSoftmax {
    fn recipe(&self) -> (Recipe, [Option<&[T]>; 2]) {
        (Recipe::LogSoftmax, [None; 2])
    }
}

impl<T> sealed::Described<T> for LayerNorm<'_, T> {
    fn recipe(&self) -> (Recipe, [Option<&[T]>; 2]) {
        (Recipe::Norm { centres: true, epsilon: self.epsilon }, [self.gain, self.bias])
    }
}

impl<T> sealed::Described<T> for RmsNorm<'_, T> {
    fn recipe(&self) -> (Recipe, [Option<&[T]>; 2]) {
        (Recipe::Norm { centres: false, epsilon: self.epsilon }, [self.gain, self.bias])
    }
}

/// Checks an operation against a source of `T`s.
#[inline(always)]
fn task<'t, T: Float>(
    source: &'t Source<'t>,
    operation: &'t impl Normalization<T>,
    axes: impl IntoAxes,
) -> Result<Task<'t>> {
    let ((recipe, affine), axes) = (operation.recipe(), Axes::new(axes, source.layout.rank())?);
    let affine = affine.map(|table| table.map(bytemuck::cast_slice));
    let task = Task { source, axes, kind: T::FLOAT_KIND, recipe, affine, in_place: false };
    check(&task).map(|()| task)
}

fn check(&Task { source, axes, recipe, affine, .. }: &Task<'_>) -> Result<()> {
    let Recipe::Norm { epsilon, .. } = recipe else { return Ok(()) };
    if !(0.0..f64::INFINITY).contains(&epsilon) {
        return Err(KernelError::EpsilonOutOfRange { epsilon: epsilon.to_string() });
    }
    let extents = || axes.iter().map(|axis| source.layout.shape()[axis]);
    for (operand, table) in ["gain", "bias"].into_iter().zip(affine) {
        match table.map(|bytes| bytes.len() / source.width) {
            Some(found) if found != extents().fold(1, usize::saturating_mul) => {
                return Err(KernelError::AffineLength {
                    operand,
                    found,
                    lane: extents().collect(),
                });
            }
            _ => {}
        }
    }
    Ok(())
}

#[inline(always)]
pub(super) fn normalize<T: Float, D: Target<T, Sink: Sync>>(
    input: &impl Input<Element = T>,
    operation: &impl Normalization<T>,
    axes: impl IntoAxes,
    target: D,
) -> Result<Done<D, T>> {
    let layout_room = &mut None;
    let source = &input.erased(layout_room);
    let (task, sink) = (task(source, operation, axes)?, target.sink(source.layout.shape())?);
    // SAFETY: the sink has the source's shape and type, and every position is then written.
    unsafe {
        unchanged(&sink, |outlet| task.run(outlet))?;
        Ok(sink.finish())
    }
}

pub(super) fn normalize_in_place<T: Float>(
    target: Configured<'_, ViewMut<'_, T>>,
    operation: &impl Normalization<T>,
    axes: impl IntoAxes,
) -> Result<()> {
    let sink = Output::<T>::into_sink(target.view);
    // SAFETY: the source and the outlet are one mutable view of `T`.
    unsafe {
        let source = &source_of(&sink).on(target.threads, target.machine);
        let task = Task { in_place: true, ..task(source, operation, axes)? };
        unchanged(&sink, |outlet| task.run(outlet))
    }
}

pub(super) fn log_sum_exp<T: Float, U: Number, D: Target<U, Sink: Sync>>(
    input: &impl Input<Element = T>,
    axes: impl ReduceAxes,
    target: D,
) -> Result<Done<D, U>> {
    let layout_room = &mut None;
    let source = &input.erased(layout_room);
    let choice = axes.choose(source.layout.rank())?;
    let sink = target.sink(choice.result_shape(source.layout.shape(), &mut PerAxis::new()))?;
    let recipe = Recipe::LogSumExp { skips_nan: choice.skips_nan };
    let task = Task {
        source,
        axes: choice.axes,
        kind: T::FLOAT_KIND,
        recipe,
        affine: [None; 2],
        in_place: false,
    };
    // SAFETY: the sink has the shape of the results, which are `T::Real`s, and all are then written.
    unsafe {
        fitting::<T::Real, _>(&sink, |outlet| {
            if source.layout.is_empty() {
                let nothing: T::Real = f32::NEG_INFINITY.cast();
                outlet.fill(source.machine().isa(), (&raw const nothing).cast());
            }
            task.run(outlet)
        })?;
        Ok(sink.finish())
    }
}
