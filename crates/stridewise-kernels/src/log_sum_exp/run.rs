//! The log-sum-exp of lanes, of groups and of moving windows.

use stridewise_layout::plumbing::PerAxis;
use stridewise_output::plumbing::Sink;

use crate::engine::{
    Address, Choice, Done, GroupWalk, Grouping, HeldLabels, Input, Number, Outlet, ReduceAxes,
    Source, Target, fitting, of_kind,
};
use crate::error::Result;
use crate::normalize::{self, FloatKind, Kinded};
use crate::reduce::leaves::{Reducer, log_sum::LOG_SUMS};
use crate::reduce::{AnyReducer, Operation, slide};

/// While a value is in at most this many windows, taking each in vectors costs less. It fixes the last bits.
const DIRECT_OVERLAP: f64 = 28.0;

pub(crate) fn run<K, T: Number + Kinded, U: Number, D: Target<U, Sink: Sync>>(
    input: &impl Input<K, Element = T>,
    axes: impl ReduceAxes,
    target: D,
) -> Result<Done<D, U>> {
    let layout_room = &mut None;
    let source = &input.source(layout_room);
    let (choice, labels) = axes.choose(source.layout.rank())?;
    let (nothing, nan): (T::Real, T) = (f32::NEG_INFINITY.cast(), f32::NAN.cast());
    let (nothing, nan) = (Address::of(&raw const nothing), Some(Address::of(&raw const nan)));
    labels.checked(source, choice.axes, |groups| {
        let sink =
            target.sink(choice.result_shape(source.layout.shape(), None, &mut PerAxis::new()))?;
        let task = LogSumExpTask {
            choice,
            kind: T::FLOAT_KIND,
            reducer: &const { of_kind::<T, _>(LOG_SUMS) }[usize::from(choice.skips_nan)],
            nothing,
            nan: nan.filter(|_| choice.skips_nan),
        };
        // SAFETY: the sink has the shape of the results, which are `T::Real`s, and all are then written.
        unsafe {
            fitting::<T::Real, _>(&sink, |outlet| task.run(source, groups, outlet))?;
            Ok(sink.finish())
        }
    })
}

struct LogSumExpTask {
    choice: Choice,
    kind: &'static FloatKind,
    reducer: &'static Reducer,
    /// The result of no values, and a NaN element if those are skipped.
    nothing: Address,
    nan: Option<Address>,
}

impl LogSumExpTask {
    /// Writes every result.
    ///
    /// # Safety
    /// The source holds the elements of the kind and the reducer, and any groups are its. The outlet takes their
    /// results, and has the shape of those.
    unsafe fn run(
        &self,
        source: &Source<'_>,
        groups: Option<&Grouping<'_>>,
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        let Choice { axes, skips_nan, .. } = self.choice;
        // SAFETY: each way has the caller's operands or a group of them, and writes every position once.
        unsafe {
            if let Some(grouping) = groups {
                let walk = GroupWalk {
                    source,
                    grouping,
                    outlet,
                    has_next_axis: false,
                    nan: self.nan,
                    gives_positions: false,
                };
                return walk.run(&|group, outlet| self.run(group, None, outlet));
            }
            if source.layout.is_empty() {
                outlet.fill(source.machine().isa(), self.nothing.at(0));
            }
            self.slide(source, outlet).unwrap_or_else(|| {
                normalize::log_sum_exp(source, (axes, skips_nan), self.kind, outlet)
            })
        }
    }

    /// `None` unless the lanes are windows that overlap enough.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    #[inline(never)]
    unsafe fn slide(&self, source: &Source<'_>, outlet: &Outlet<'_>) -> Option<Result<()>> {
        let axes = self.choice.axes;
        let distinct = source.windows(axes, outlet.layout, false)?.input_len();
        if source.layout.len() as f64 <= DIRECT_OVERLAP * distinct as f64 {
            return None;
        }
        assert!(self.reducer.result_bytes == outlet.value_bytes);
        let leaf = AnyReducer::BuiltIn(self.reducer, 0);
        let operation = Operation { name: "logsumexp", indexed: false, leaf, of_nothing: None };
        // SAFETY: the caller's duties, and a source with windows is not empty.
        unsafe { slide(source, axes, &operation, (None, None), outlet) }
    }
}
