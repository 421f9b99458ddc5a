//! The typed entries of softmax and the norms.

use stridewise_access::{AsView, ViewMut};
use stridewise_layout::{Axes, IntoAxes, Layout};

use super::driver::NormalizeTask;
use super::kinds;
use super::kinds::FloatKind;
use super::weights::{WeightSource, WeightValues};
use crate::engine::{Configured, Done, Input, Number, Receiver, Source, Target, in_place};
use crate::error::{KernelError, Result};
use crate::normalize::leaves::Recipe;
use crate::normalize::ops::{Broadcast, LayerNorm, LogSoftmax, RmsNorm, Softmax};

/// Seals [`Float`](crate::Float).
pub trait Kinded {
    const FLOAT_KIND: &'static FloatKind;
}

macro_rules! floats {
    ($($(#[$condition:meta])? $float:ty: $kind:ident),*) => {$(
        $(#[$condition])?
        impl Kinded for $float {
            const FLOAT_KIND: &'static FloatKind = &kinds::$kind;
        }
    )*};
}

floats!(f32: F32, f64: F64, #[cfg(feature = "half")] half::f16: F16, #[cfg(feature = "half")] half::bf16: BF16);

/// What the gains and biases of a norm of `T`s can be.
#[diagnostic::on_unimplemented(
    message = "a norm of `{T}` cannot have gains or biases of `{Self}`",
    note = "they have the input's type, or `f32`"
)]
pub trait WeightOf<T>: Number + Kinded {}

impl<T: Number + Kinded> WeightOf<T> for T {}
impl WeightOf<f64> for f32 {}
#[cfg(feature = "half")]
impl WeightOf<half::f16> for f32 {}
#[cfg(feature = "half")]
impl WeightOf<half::bf16> for f32 {}

/// Room for the layouts of a gain and of a bias.
type Rooms = [Option<Layout>; 2];

/// Gains or biases as a norm of `T`s holds them.
pub trait HeldWeights<T> {
    fn erased<'w>(&'w self, room: &'w mut Option<Layout>) -> WeightSource<'w>;
}

impl<T, G: WeightOf<T>> HeldWeights<T> for &[G] {
    #[inline(always)]
    fn erased<'w>(&'w self, _: &'w mut Option<Layout>) -> WeightSource<'w> {
        WeightSource { kind: G::FLOAT_KIND, values: WeightValues::List(bytemuck::cast_slice(self)) }
    }
}

impl<T, A: AsView<Element: WeightOf<T>>> HeldWeights<T> for Broadcast<A> {
    #[inline(always)]
    fn erased<'w>(&'w self, room: &'w mut Option<Layout>) -> WeightSource<'w> {
        WeightSource {
            kind: A::Element::FLOAT_KIND,
            values: WeightValues::View(*self.0.erased(room)),
        }
    }
}

/// Seals [`Normalization`](crate::Normalization).
pub trait Described<T> {
    /// With any gains and biases.
    fn recipe<'w>(&'w self, rooms: &'w mut Rooms) -> (Recipe, [Option<WeightSource<'w>>; 2]);
}

macro_rules! recipes {
    (plain: $($plain:ident),*; norms: $($norm:ident $centres:literal),*) => {
        $(impl<T> Described<T> for $plain {
            fn recipe<'w>(&'w self, _: &'w mut Rooms) -> (Recipe, [Option<WeightSource<'w>>; 2]) {
                (Recipe::$plain, [None; 2])
            }
        })*

        $(impl<T, Gain: HeldWeights<T>, Bias: HeldWeights<T>> Described<T> for $norm<'_, T, Gain, Bias> {
            #[inline(always)]
            fn recipe<'w>(&'w self, [gain, bias]: &'w mut Rooms) -> (Recipe, [Option<WeightSource<'w>>; 2]) {
                let gain = self.gain.as_ref().map(|it| it.erased(gain));
                let bias = self.bias.as_ref().map(|it| it.erased(bias));
                (Recipe::Norm { centres: $centres, epsilon: self.epsilon }, [gain, bias])
            }
        })*
    };
}

recipes!(plain: Softmax, LogSoftmax; norms: LayerNorm true, RmsNorm false);

/// Checks an operation against a source of `T`s.
#[inline(always)]
fn task<'t, T: Number + Kinded>(
    source: &'t Source<'t>,
    operation: &'t impl Described<T>,
    rooms: &'t mut Rooms,
    axes: impl IntoAxes,
) -> Result<NormalizeTask<'t>> {
    let ((recipe, affine), axes) =
        (operation.recipe(rooms), Axes::new(axes, source.layout.rank())?);
    let mut task =
        NormalizeTask { source, axes, kind: T::FLOAT_KIND, recipe, affine, in_place: false };
    check(&mut task).map(|()| task)
}

fn check(task: &mut NormalizeTask<'_>) -> Result<()> {
    let Recipe::Norm { epsilon, .. } = task.recipe else { return Ok(()) };
    if !(0.0..f64::INFINITY).contains(&epsilon) {
        return Err(KernelError::EpsilonOutOfRange { epsilon: epsilon.to_string() });
    }
    for (operand, weights) in ["gain", "bias"].into_iter().zip(&mut task.affine) {
        weights
            .iter_mut()
            .try_for_each(|it| it.fit(operand, task.source.layout.shape(), task.axes))?;
    }
    Ok(())
}

#[inline(always)]
pub(crate) fn normalize<K, T: Number + Kinded, D: Target<T, Sink: Sync>>(
    input: &impl Input<K, Element = T>,
    operation: &impl Described<T>,
    axes: impl IntoAxes,
    target: D,
) -> Result<Done<D, T>> {
    let room = &mut None;
    let source = &input.source(room);
    let rooms = &mut Rooms::default();
    let task = task(source, operation, rooms, axes)?;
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
        NormalizeTask { in_place: true, ..task(&source, operation, &mut Rooms::default(), axes)? }
            .run(outlet)
    })
}
