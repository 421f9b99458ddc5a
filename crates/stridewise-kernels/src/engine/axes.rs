//! The axes of a reduction, and the switches that go with them.

use stridewise_access::ViewOrList;
use stridewise_layout::{Axes, IntoAxes};

use super::number::Integer;
use super::plan::choice::Choice;
use super::run::labels::{Grouping, Labels};
use super::run::source::Source;
use crate::error::Result;

/// The labels that come with some axes, or `()`.
pub trait HeldLabels {
    /// Calls `work` with them, if they have the shape of the reduced axes of a source.
    fn checked<R>(
        &self,
        source: &Source<'_>,
        axes: Axes,
        work: impl FnOnce(Option<&Grouping<'_>>) -> Result<R>,
    ) -> Result<R>;
}

impl HeldLabels for () {
    #[inline(always)]
    fn checked<R>(
        &self,
        _: &Source<'_>,
        _: Axes,
        work: impl FnOnce(Option<&Grouping<'_>>) -> Result<R>,
    ) -> Result<R> {
        work(None)
    }
}

impl<L: ViewOrList<Element: Integer>> HeldLabels for (L, usize) {
    fn checked<R>(
        &self,
        source: &Source<'_>,
        axes: Axes,
        work: impl FnOnce(Option<&Grouping<'_>>) -> Result<R>,
    ) -> Result<R> {
        let (view, isa) = (self.0.listed(), source.machine().isa());
        work(Some(&Grouping::new(Labels::new(&view, self.1), source.layout.shape(), axes, isa)?))
    }
}

/// Seals [`ReduceAxes`].
pub trait AxisChoice {
    /// Whether a value of this type can ask to leave out NaNs.
    const MAY_SKIP_NAN: bool;
    type Labels: HeldLabels;

    fn choose(self, rank: usize) -> Result<(Choice, Self::Labels)>;
}

/// The axes to reduce: any [`IntoAxes`], alone or in any of [`Groups`], [`KeepDims`] and [`SkipNan`].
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
    type Labels = ();

    #[inline(always)]
    fn choose(self, rank: usize) -> Result<(Choice, Self::Labels)> {
        Ok((
            Choice {
                axes: Axes::new(self, rank)?,
                keeps_dims: false,
                skips_nan: false,
                groups: None,
            },
            (),
        ))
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
    type Labels = A::Labels;

    #[inline(always)]
    fn choose(self, rank: usize) -> Result<(Choice, Self::Labels)> {
        Switched::<A, false> { axes: self.0, is_on: true }.choose(rank)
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
    type Labels = A::Labels;

    #[inline(always)]
    fn choose(self, rank: usize) -> Result<(Choice, Self::Labels)> {
        Switched::<A, true> { axes: self.0, is_on: true }.choose(rank)
    }
}

/// Axes with a switch that is known only at run time: [`SkipNan`], or else [`KeepDims`].
struct Switched<A, const SKIPS: bool> {
    axes: A,
    is_on: bool,
}

impl<A: AxisChoice, const SKIPS: bool> AxisChoice for Switched<A, SKIPS> {
    const MAY_SKIP_NAN: bool = SKIPS || A::MAY_SKIP_NAN;
    type Labels = A::Labels;

    #[inline(always)]
    fn choose(self, rank: usize) -> Result<(Choice, Self::Labels)> {
        let (mut choice, labels) = self.axes.choose(rank)?;
        *(if SKIPS { &mut choice.skips_nan } else { &mut choice.keeps_dims }) |= self.is_on;
        Ok((choice, labels))
    }
}

/// Reduces by label: the values of each lane are parted into groups, and each group has a result.
///
/// The results have an axis of groups in place of the first reduced axis. Several
/// [`quantiles`](crate::Kernels::quantiles) come after that.
///
/// - A negative label leaves its values out. One of `count` or more is an error.
/// - An empty group is an empty lane, and under [`SkipNan`] a lane of NaNs.
/// - `argmin` and `argmax` give the position among the reduced axes, not within the group.
///
/// ```
/// use stridewise_kernels::{Groups, Kernels, View};
///
/// let days = View::row_major(&[1.0, 10.0, 2.0, 20.0, 5.0, 50.0, 9.0, 90.0], [4, 2])?;
/// let months = Groups::new(0, [0, 1, 0, -1], 2);
/// assert_eq!(days.mean(months)?.as_slice(), [3.0, 30.0, 2.0, 20.0]);
/// assert_eq!(days.argmax(months)?.as_slice(), [2, 2, 1, 1]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Groups<A, L> {
    axes: A,
    labels: L,
    count: usize,
}

impl<A: ReduceAxes<Labels = ()>, L: ViewOrList<Element: Integer>> Groups<A, L> {
    /// `labels` has the shape of the reduced axes, taken in ascending order, or is a list of as many in
    /// row-major order. They name `count` groups.
    pub fn new(axes: A, labels: L, count: usize) -> Self {
        Groups { axes, labels, count }
    }
}

impl<A: AxisChoice<Labels = ()>, L: ViewOrList<Element: Integer>> AxisChoice for Groups<A, L> {
    const MAY_SKIP_NAN: bool = A::MAY_SKIP_NAN;
    type Labels = (L, usize);

    #[inline(always)]
    fn choose(self, rank: usize) -> Result<(Choice, (L, usize))> {
        let (choice, ()) = self.axes.choose(rank)?;
        Ok((Choice { groups: Some(self.count), ..choice }, (self.labels, self.count)))
    }
}
