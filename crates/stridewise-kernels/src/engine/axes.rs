//! The axes of a reduction, and the switches that go with them.

use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Axes, IntoAxes};

use crate::error::Result;

/// What a [`ReduceAxes`] says.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub(crate) axes: Axes,
    pub(crate) keeps_dims: bool,
    pub(crate) skips_nan: bool,
}

impl Choice {
    /// Leaves the shape of the results in `room`.
    #[inline(always)]
    pub(crate) fn result_shape<'r>(
        self,
        shape: &[usize],
        room: &'r mut PerAxis<usize>,
    ) -> &'r [usize] {
        result_shape(shape, self.axes, self.keeps_dims, room)
    }
}

#[inline(never)]
fn result_shape<'r>(
    shape: &[usize],
    axes: Axes,
    keeps_dims: bool,
    room: &'r mut PerAxis<usize>,
) -> &'r [usize] {
    for (axis, &extent) in shape.iter().enumerate() {
        if !axes.contains(axis) {
            room.push(extent);
        } else if keeps_dims {
            room.push(1);
        }
    }
    room
}

/// Seals [`ReduceAxes`].
pub trait AxisChoice {
    /// Whether a value of this type can ask to leave out NaNs.
    const MAY_SKIP_NAN: bool;

    fn choose(self, rank: usize) -> Result<Choice>;
}

/// The axes to reduce: any [`IntoAxes`], alone or in [`KeepDims`], [`SkipNan`] or both.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name axes",
    note = "write an integer, as in `0` or `-1`, a list such as `[0, 2]`, or `Axes::ALL`",
    note = "for ndarray's `Axis(n)`, write `n`"
)]
pub trait ReduceAxes: AxisChoice {}

#[diagnostic::do_not_recommend]
impl<A: AxisChoice> ReduceAxes for A {}

impl<A: IntoAxes> AxisChoice for A {
    const MAY_SKIP_NAN: bool = false;

    #[inline(always)]
    fn choose(self, rank: usize) -> Result<Choice> {
        Ok(Choice { axes: Axes::new(self, rank)?, keeps_dims: false, skips_nan: false })
    }
}

/// Marks reduced axes that stay in the result, with extent 1, so that it broadcasts against the
/// input: `view.sum(KeepDims([0, 2]))`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeepDims<A>(pub A);

impl<A: ReduceAxes> KeepDims<A> {
    /// `KeepDims(axes)` if `keeps`, and otherwise just `axes`.
    pub fn when(keeps: bool, axes: A) -> impl ReduceAxes {
        Switched::<A, false> { axes, is_on: keeps }
    }
}

impl<A: AxisChoice> AxisChoice for KeepDims<A> {
    const MAY_SKIP_NAN: bool = A::MAY_SKIP_NAN;

    #[inline(always)]
    fn choose(self, rank: usize) -> Result<Choice> {
        Ok(Choice { keeps_dims: true, ..self.0.choose(rank)? })
    }
}

/// Makes a built-in reduction, a median or a quantile leave out NaNs, as NumPy's `nan*` functions do.
///
/// A lane with nothing else has the sum 0, the product 1, and the count 0. `any` of it is false, and
/// `all` is true. Its index is its length, which no `take` accepts. Every other result is NaN.
///
/// ```
/// use stridewise_kernels::{Kernels, SkipNan, View};
///
/// let readings = View::row_major(&[1.0, f32::NAN, 4.0, 2.0, 9.0, f32::NAN], [2, 3])?;
/// assert_eq!(readings.mean(SkipNan(1))?.as_slice(), [2.5, 5.5]);
/// assert_eq!(readings.count(0)?.as_slice(), [2, 1, 1]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SkipNan<A>(pub A);

impl<A: ReduceAxes> SkipNan<A> {
    /// `SkipNan(axes)` if `skips`, and otherwise just `axes`.
    pub fn when(skips: bool, axes: A) -> impl ReduceAxes {
        Switched::<A, true> { axes, is_on: skips }
    }
}

impl<A: AxisChoice> AxisChoice for SkipNan<A> {
    const MAY_SKIP_NAN: bool = true;

    #[inline(always)]
    fn choose(self, rank: usize) -> Result<Choice> {
        Ok(Choice { skips_nan: true, ..self.0.choose(rank)? })
    }
}

/// Axes with a switch that is known only at run time: [`SkipNan`], or else [`KeepDims`].
struct Switched<A, const SKIPS: bool> {
    axes: A,
    is_on: bool,
}

impl<A: AxisChoice, const SKIPS: bool> AxisChoice for Switched<A, SKIPS> {
    const MAY_SKIP_NAN: bool = SKIPS || A::MAY_SKIP_NAN;

    #[inline(always)]
    fn choose(self, rank: usize) -> Result<Choice> {
        let Choice { axes, keeps_dims, skips_nan } = self.axes.choose(rank)?;
        Ok(Choice {
            axes,
            keeps_dims: keeps_dims | (self.is_on & !SKIPS),
            skips_nan: skips_nan | (self.is_on & SKIPS),
        })
    }
}
