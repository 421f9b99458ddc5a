//! The typed entry of a scan, which pairs each operation with its leaf and an outlet.

use bytemuck::NoUninit;
use stridewise_output::plumbing::Sink;

use super::driver::ScanTask;
use super::leaf::AnyScan;
use crate::engine::{
    Call, Done, Exact, Kind, Number, Outlet, Target, fitting, of_kind, outgrowing, unchanged,
};
use crate::error::Result;
use crate::scan::leaves::BuiltInScan;
use crate::scan::ops::Accumulate;
use crate::scan::plan::ScanRoute;

#[inline(always)]
pub(crate) fn run<T, V, D: Target<V, Sink: Sync>>(
    call: Call<'_, T, ScanRoute>,
    operation: &impl RunScan<T, V>,
    target: D,
) -> Result<Done<D, V>> {
    let (&(axis, mode), source) = (call.request(), call.source());
    // SAFETY: the source is of `T`s and has the sink's shape, all of which is then written.
    unsafe {
        call.write_sink(target, |sink| {
            operation.run(&ScanTask { source, axis, mode, route: call.route() }, sink)
        })
    }
}

/// Seals [`ScanInto`](crate::ScanInto).
pub trait RunScan<T, V>: Sync {
    /// Writes every position of the sink, or refuses.
    ///
    /// # Safety
    /// The task's source is a shared view or a formula of `T`, with the sink's shape. A route in the task is for both.
    unsafe fn run<S: Sink<Value = V> + Sync>(&self, task: &ScanTask<'_>, sink: &S) -> Result<()>;
}

impl<T: Number, U: Number, R: BuiltInScan> RunScan<T, U> for R {
    #[inline(always)]
    unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &ScanTask<'_>, sink: &S) -> Result<()> {
        if const { R::OF_F32.is_some() && matches!([T::KIND, U::KIND], [Kind::F32, Kind::F32]) }
            && let Some(leaf) = R::OF_F32
        {
            // SAFETY: the source and the sink have `f32`s, as that leaf does.
            return unchanged(sink, |outlet| unsafe { task.run(AnyScan::BuiltIn(leaf), outlet) })
                .map(drop);
        }
        let quick = AnyScan::BuiltIn(const { of_kind::<T, _>(R::SCANS) });
        if const { T::IS_FLOAT || R::WIDE.is_none() } {
            // SAFETY: that is the leaf for the source's elements, and it never gives up.
            return fitting::<R::Exact<T>, _>(sink, |outlet| unsafe {
                task.run(quick, outlet).map(drop)
            });
        }
        // An adaptor must see each result once, so it cannot have a leaf that may give up.
        if const { R::ADDS && (size_of::<T>() < 8 || (size_of::<T>() == 8 && S::LENDS)) }
            && (size_of::<T>() == 8
                || (task.source.layout.shape()[task.axis] as u64) < outgrowing::<T>(63))
        {
            let mut is_done = true;
            // SAFETY: that is the leaf for the source's elements, and memory is not ordered.
            let result = fitting::<R::Exact<T>, _>(sink, |outlet| unsafe {
                task.run(quick, outlet).map(|done| is_done = done)
            });
            if is_done {
                return result;
            }
        }
        let wide = const {
            if let Some(wide) = R::WIDE { of_kind::<T, _>(wide) } else { of_kind::<T, _>(R::SCANS) }
        };
        // SAFETY: that leaf is for the source's elements too, gives these results, and never gives up.
        let work =
            |outlet: &Outlet<'_>| unsafe { task.run(AnyScan::BuiltIn(wide), outlet).map(drop) };
        if const { R::ADDS && size_of::<T>() <= 8 } {
            fitting::<i128, _>(sink, work)
        } else {
            fitting::<Exact, _>(sink, work)
        }
    }
}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> RunScan<T, T> for Accumulate<T, C> {
    unsafe fn run<S: Sink<Value = T> + Sync>(&self, task: &ScanTask<'_>, sink: &S) -> Result<()> {
        // SAFETY: the closure takes `T`s and gives them.
        unchanged(sink, |outlet| unsafe { task.run(AnyScan::Closure(self), outlet) }).map(drop)
    }
}
