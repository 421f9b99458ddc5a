//! Runs every kernel on a small stack. An overflow aborts, and names the kernel as its thread.
//!
//! The size of a frame depends on the optimiser, so `cargo xtask package` builds this as a user
//! would: once with no optimisation, and once for release.

use std::{any::type_name, thread};

use half::{bf16, f16};
use stridewise::{Float, Number, Result, kernels::NoUninit, prelude::*};

const STACK_BYTES: usize = if cfg!(debug_assertions) { 128 << 10 } else { 64 << 10 };

/// A layout for each way of planning, and for each method of the mover and of the sorts.
const LAYOUTS: &[&str] = &[
    "(3,5):(1,3)",
    "(16,40):(40,1)",
    "(2,3000):(3000,1)",
    "(70,90):(1,70)",
    "(300,20):(20,1)",
    "(64,64):(1,2048)",
    "(3,1500):(1,3)",
    "(40,130):(2,90)",
    "(9,5,7,11):(1,10,600,53)",
];

/// Each SIMD level with the real caches, and with none, so that every output is streamed.
fn machines() -> impl Iterator<Item = Machine> {
    let levels = SimdLevel::available().map(|level| Machine::host().with_simd(level));
    levels.flat_map(|machine| [machine, machine.with_caches(0, 0)])
}

type Kernel<T> = (&'static str, fn(&View<'_, T>, usize, Machine) -> Result<()>);

/// Runs each kernel along the first and the last axis of each layout.
fn check<T: Sync>(layouts: &[&str], value: fn(u32) -> T, kernels: &[Kernel<T>]) -> Result<()> {
    for layout in layouts {
        let layout: Layout = layout.parse()?;
        let len = layout.span().map_or(0, |span| *span.end() as u32 + 1);
        let data: Vec<T> = (0..len).map(|at| value(at.wrapping_mul(0x9E37_79B9) >> 8)).collect();
        let view = View::new(&data, layout)?;
        for machine in machines() {
            for &(name, kernel) in kernels {
                let name = format!("{name} of {} {} on {machine}", type_name::<T>(), view.layout());
                let small = thread::Builder::new().name(name).stack_size(STACK_BYTES);
                let work = || {
                    kernel(&view, 0, machine)?;
                    kernel(&view, view.rank() - 1, machine)
                };
                thread::scope(|scope| small.spawn_scoped(scope, work).unwrap().join().unwrap())?;
            }
        }
    }
    Ok(())
}

/// A list of kernels. Each is a function of its own, so that none pays for another's frame.
macro_rules! kernels {
    (|$view:ident, $on:ident, $axis:ident| $($name:literal => $call:expr,)*) => {
        [$(($name, |$view, $axis, machine| {
            let $on = $view.with_machine(machine);
            let _ = ($on, $axis, $call?);
            Ok(())
        })),*]
    };
}

fn copies<T: NoUninit + Send + Sync>() -> [Kernel<T>; 2] {
    kernels! { |view, on, axis|
        "copy" => on.to_tensor(),
        "map" => on.map(|value| value),
    }
}

fn moves<T: Number>() -> [Kernel<T>; 14] {
    fn indices<T>(view: &View<'_, T>) -> Result<Tensor<u8>> {
        Ok(Tensor::full(view.shape(), 1)?)
    }
    kernels! { |view, on, axis|
        "cast" => on.cast::<f16>(),
        "map of six" => (on, on, on, on, on, on).map(<[T; 6]>::from),
        "lanes" => on.map_lanes(axis, 2, |lane, ends| ends.copy_from_slice(&lane[..2])),
        "take" => on.take(axis, View::from(&[1, 0, 1])),
        "take along" => on.take_along_axis(axis, &indices(view)?),
        "scatter" => on.to_tensor()?.scatter_add_along_axis(axis, &indices(view)?, view),
        "concatenate" => concatenate(axis, &[on; 9]),
        "stack" => stack(axis + 1, &[on; 2]),
        "pad" => on.pad(vec![(1, 1); view.rank()], PadMode::Reflect),
        "roll" => on.roll([(axis, 1)]),
        "compress" => on.compress(0, &view.cast::<bool>()?),
        "points" => on.take_points(&on.nonzero()?),
        "copy within" => on.to_tensor()?.copy_within(vec![0..1; view.rank()], vec![1; view.rank()]),
        "in place" => permute_in_place(on.to_tensor()?.as_mut_slice(), view.shape(), (0..view.rank()).rev(), Threads::ONE),
    }
}

fn by_turns<T>(view: &View<'_, T>, axis: usize) -> Groups<usize, Vec<usize>> {
    Groups::new(axis, (0..view.shape()[axis]).map(|at| at % 2).collect(), 2)
}

fn reductions<T: Number>() -> [Kernel<T>; 19] {
    kernels! { |view, on, axis|
        "sum" => on.sum_into(axis, discard::<f64>(view.len() / view.shape()[axis])),
        "mean" => on.mean(Axes::ALL),
        "product" => on.product_into(axis, discard::<f64>(view.len() / view.shape()[axis])),
        "variance" => on.mean_variance(axis, 0),
        "skipping" => on.variance(SkipNan(axis), 0),
        "windows" => view.windows(axis, view.shape()[axis] / 2 + 1, 1)?.mean(-1),
        "windows of a formula" => view.windows(axis, view.shape()[axis] / 2 + 1, 1)?.lazy(|x| x)?.variance(-1, 0),
        "groups" => on.variance(by_turns(view, axis), 0),
        "groups of a formula" => on.lazy(|x| x)?.argmax(by_turns(view, axis)),
        "norm" => on.norm2(axis),
        "max" => on.max(axis),
        "argmin" => on.argmin(axis),
        "any" => on.any(axis),
        "own reduction" => on.reduce(ops::Reduce::new(|x: T| x, |a, _| a, |x| x), axis),
        "running sum" => on.cumsum_into(axis, discard::<f64>(view.len())),
        "running product" => on.scan_into(ops::Product, axis, ScanMode::Exclusive, discard::<f64>(view.len())),
        "formula" => (on, view.flip(0)?).lazy(|(a, _)| a)?.variance(axis, 0),
        "running max" => on.scan(ops::Max, axis, ScanMode::ReverseInclusive),
        "own scan" => on.scan(ops::Accumulate::new(0.cast(), |a, _| a), axis, ScanMode::Exclusive),
    }
}

fn normalizations<T: Float>() -> [Kernel<T>; 3] {
    kernels! { |view, on, axis|
        "softmax" => on.softmax(axis),
        "logsumexp" => on.logsumexp(SkipNan(axis)),
        "layer norm" => on.normalize(ops::LayerNorm::new(0.1).with_bias(&vec![1.cast::<T>(); view.shape()[axis]]), axis),
    }
}

fn sorts<T: Number>() -> [Kernel<T>; 9] {
    kernels! { |view, on, axis|
        "sort" => on.sort(axis, SortOrder::Ascending),
        "argsort" => on.argsort(axis, SortOrder::Descending),
        "top-k" => on.top_k(axis, 2),
        "top-k of a formula" => on.lazy(|x| x)?.top_k(axis, 2),
        "select" => on.select_nth(axis, 1),
        "median" => on.median(axis),
        "moving median" => view.windows(axis, view.shape()[axis] / 2 + 1, 1)?.median(-1),
        "medians of groups" => on.lazy(|x| x)?.median(by_turns(view, axis)),
        "sort with values" =>
            on.to_tensor()?.sort_with_values(axis, SortOrder::Ascending, on.to_tensor()?),
    }
}

fn check_number<T: Number>(value: fn(u32) -> T) -> Result<()> {
    check(LAYOUTS, value, &[&copies()[..], &reductions(), &sorts()].concat())
}

fn main() -> Result<()> {
    check(&["(64,64,64):(1,64,4096)"], u32::cast::<f32>, &copies())?;
    check(LAYOUTS, |bits| [bits as u8; 3], &copies())?;
    check(LAYOUTS, u32::cast::<f32>, &moves())?;
    check(LAYOUTS, u32::cast::<bf16>, &moves())?;
    check(LAYOUTS, u32::cast::<f16>, &normalizations())?;
    check(LAYOUTS, u32::cast::<f64>, &normalizations())?;
    check_number(u32::cast::<u8>)?;
    check_number(u32::cast::<f16>)?;
    check_number(u32::cast::<f32>)?;
    check_number(u32::cast::<i128>)?;
    // These overflow on the way, or lie close together, so that the careful passes run too.
    check_number(|bits| f64::from(bits) * 1e301)?;
    check_number(|bits| i64::MAX - i64::from(bits))
}
