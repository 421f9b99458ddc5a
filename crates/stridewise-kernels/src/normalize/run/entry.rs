//! The typed entries of softmax and the norms.

use stridewise_access::ViewMut;
use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Axes, IntoAxes};
use stridewise_output::plumbing::Sink;

use super::driver;
use super::driver::{FloatKind, NormalizeTask};
use crate::engine::{
    Configured, Done, Input, Number, Receiver, ReduceAxes, Source, Target, fitting, in_place,
};
use crate::error::{KernelError, Result};
use crate::normalize::leaves::Recipe;
use crate::normalize::ops::{LayerNorm, LogSoftmax, RmsNorm, Softmax};

/// Seals [`Float`](crate::Float).
pub trait Kinded {
    const FLOAT_KIND: &'static FloatKind;
}

macro_rules! floats {
    ($($(#[$condition:meta])? $float:ty: $kind:ident),*) => {$(
        $(#[$condition])?
        impl Kinded for $float {
            const FLOAT_KIND: &'static FloatKind = &driver::$kind;
        }
    )*};
}

floats!(f32: F32, f64: F64, #[cfg(feature = "half")] half::f16: F16, #[cfg(feature = "half")] half::bf16: BF16);

/// Seals [`Normalization`](crate::Normalization).
pub trait Described<T> {
    /// With any gains and biases.
    fn recipe(&self) -> (Recipe, [Option<&[T]>; 2]);
}

impl<T> Described<T> for Softmax {
    fn recipe(&self) -> (Recipe, [Option<&[T]>; 2]) {
        (Recipe::Softmax, [None; 2])
    }
}

impl<T> Described<T> for LogSoftmax {
    fn recipe(&self) -> (Recipe, [Option<&[T]>; 2]) {
        (Recipe::LogSoftmax, [None; 2])
    }
}

impl<T> Described<T> for LayerNorm<'_, T> {
    fn recipe(&self) -> (Recipe, [Option<&[T]>; 2]) {
        (Recipe::Norm { centres: true, epsilon: self.epsilon }, [self.gain, self.bias])
    }
}

impl<T> Described<T> for RmsNorm<'_, T> {
    fn recipe(&self) -> (Recipe, [Option<&[T]>; 2]) {
        (Recipe::Norm { centres: false, epsilon: self.epsilon }, [self.gain, self.bias])
    }
}

/// Checks an operation against a source of `T`s.
#[inline(always)]
fn task<'t, T: Number + Kinded>(
    source: &'t Source<'t>,
    operation: &'t impl Described<T>,
    axes: impl IntoAxes,
) -> Result<NormalizeTask<'t>> {
    let ((recipe, affine), axes) = (operation.recipe(), Axes::new(axes, source.layout.rank())?);
    let affine = affine.map(|table| table.map(bytemuck::cast_slice));
    let task = NormalizeTask { source, axes, kind: T::FLOAT_KIND, recipe, affine, in_place: false };
    check(&task).map(|()| task)
}

fn check(&NormalizeTask { source, axes, recipe, affine, .. }: &NormalizeTask<'_>) -> Result<()> {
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
pub(crate) fn normalize<T: Number + Kinded, D: Target<T, Sink: Sync>>(
    input: &impl Input<Element = T>,
    operation: &impl Described<T>,
    axes: impl IntoAxes,
    target: D,
) -> Result<Done<D, T>> {
    let room = &mut None;
    let source = &input.erased(room);
    let task = task(source, operation, axes)?;
    // SAFETY: the outlet has the source's shape and type, and every position is then written.
    unsafe { target.receive(source.layout.shape(), source.width, |outlet| task.run(outlet)) }
}

pub(crate) fn normalize_in_place<T: Number + Kinded>(
    target: Configured<'_, ViewMut<'_, T>>,
    operation: &impl Described<T>,
    axes: impl IntoAxes,
) -> Result<()> {
    // SAFETY: the source and the outlet are one mutable view of `T`.
    in_place(target, |source, outlet| unsafe {
        NormalizeTask { in_place: true, ..task(&source, operation, axes)? }.run(outlet)
    })
}

pub(crate) fn log_sum_exp<T: Number + Kinded, U: Number, D: Target<U, Sink: Sync>>(
    input: &impl Input<Element = T>,
    axes: impl ReduceAxes,
    target: D,
) -> Result<Done<D, U>> {
    let layout_room = &mut None;
    let source = &input.erased(layout_room);
    let choice = axes.choose(source.layout.rank())?;
    let sink = target.sink(choice.result_shape(source.layout.shape(), &mut PerAxis::new()))?;
    let recipe = Recipe::LogSumExp { skips_nan: choice.skips_nan };
    let task = NormalizeTask {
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
