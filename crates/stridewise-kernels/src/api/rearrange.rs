//! Rolling, repeating, rearranging by a pattern, and copying within a view.

use std::ops::Range;

use bytemuck::NoUninit;
use stridewise_access::ViewMut;
use stridewise_layout::{
    Axis, Layout, LayoutError, Shape,
    plumbing::{PerAxis, per_axis, zeros},
};
use stridewise_output::plumbing::Sink;

use super::{
    lanes,
    operand::{Configured, Input, InputMut},
    target::{Done, Target},
};
use crate::{
    error::{KernelError, Result},
    run::{self, address::Source, outlet::Outlet, repeat::Repeats, typed::unchanged},
};

/// The whole shift along each axis, which is below its extent.
fn resolve(
    shape: &[usize],
    shifts: impl IntoIterator<Item = (impl Axis, isize)>,
) -> Result<PerAxis<usize>> {
    let mut totals = zeros(shape.len());
    for (axis, shift) in shifts {
        let axis = axis.resolve(shape.len())?;
        totals[axis] =
            (totals[axis] as i128 + shift as i128).rem_euclid(shape[axis].max(1) as i128) as usize;
    }
    Ok(totals)
}

pub(super) fn roll<I, D>(
    input: &I,
    shifts: impl IntoIterator<Item = (impl Axis, isize)>,
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let layout_room = &mut None;
    let source = &input.erased(layout_room);
    let (shifts, sink) =
        (resolve(source.layout.shape(), shifts)?, target.sink(source.layout.shape())?);
    // SAFETY: the sink has the source's shape and type, and every position is then written.
    unsafe {
        unchanged(&sink, |outlet| run::roll::roll(source, &shifts, outlet))?;
        Ok(sink.finish())
    }
}

pub(super) fn roll_in_place<T: NoUninit + Send>(
    mut target: Configured<'_, ViewMut<'_, T>>,
    shifts: impl IntoIterator<Item = (impl Axis, isize)>,
) -> Result<()> {
    let shifts = resolve(target.view.shape(), shifts)?;
    if size_of::<T>() == 0 {
        return Ok(());
    }
    for (axis, &shift) in shifts.iter().enumerate().filter(|(_, shift)| **shift > 0) {
        lanes::update(target.target(), axis, &|lane| lane.rotate_right(shift))?;
    }
    Ok(())
}

pub(super) fn repeat<I, D>(
    input: &I,
    axis: impl Axis,
    count: usize,
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let rank = input.erased(&mut None).layout.rank();
    let axis = axis.resolve(rank)?;
    repeated(
        input,
        Repeats { counts: &per_axis(rank, |at| if at == axis { count } else { 1 }), of_each: true },
        target,
    )
}

pub(super) fn tile<I, D>(input: &I, counts: &[usize], target: D) -> Result<Done<D, I::Element>>
where
    I: Input<Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    repeated(input, Repeats { counts, of_each: false }, target)
}

fn repeated<I, D>(input: &I, repeats: Repeats<'_>, target: D) -> Result<Done<D, I::Element>>
where
    I: Input<Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let layout_room = &mut None;
    let source = &input.erased(layout_room);
    let shape: Shape = repeats
        .axes(source.layout)
        .map(|(extent, _, count)| extent.saturating_mul(count))
        .collect();
    let sink = target.sink(&shape)?;
    // SAFETY: the sink has that shape and the source's type, and every position is then written.
    unsafe {
        unchanged(&sink, |outlet| repeats.run(source, outlet))?;
        Ok(sink.finish())
    }
}

pub(super) fn by_pattern<I, D>(
    input: &I,
    pattern: &str,
    sizes: &[(&str, usize)],
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let layout_room = &mut None;
    let source = input.erased(layout_room);
    let (factors, shape) = source.layout.factors(pattern, sizes)?;
    let sink = target.sink(&shape)?;
    let split = sink.layout().reshape(factors.shape())?;
    // SAFETY: the factors are elements of the source, from its first. Splitting the sink's axes
    // keeps its positions and their order, so every one is then written.
    unsafe {
        let source = &source.part(0, &factors);
        unchanged(&sink, |outlet| {
            run::elementwise::copy(source, &Outlet { layout: &split, ..*outlet }, None)
        })?;
        Ok(sink.finish())
    }
}

pub(super) fn copy_within<T: NoUninit + Send>(
    Configured { mut view, threads, machine }: Configured<'_, ViewMut<'_, T>>,
    ranges: &[Range<usize>],
    corner: &[usize],
) -> Result<()> {
    check_regions(view.layout(), ranges, corner)?;
    // SAFETY: the address is that of a mutable view, in which both boxes lie.
    unsafe {
        run::within::copy_within(
            &Source::new(view.base_ptr_mut(), view.layout()).on(threads, machine),
            ranges,
            corner,
        )
    }
}

fn check_regions(layout: &Layout, ranges: &[Range<usize>], corner: &[usize]) -> Result<()> {
    let (region, shape) = (layout.slice_box(ranges)?, layout.shape());
    if corner.len() != shape.len() {
        return Err(LayoutError::RankMismatch {
            what: "coordinates",
            found: corner.len(),
            rank: shape.len(),
        }
        .into());
    }
    if (0..shape.len()).any(|axis| corner[axis] > shape[axis] - region.shape()[axis]) {
        let [region, corner, shape] = [region.shape(), corner, shape].map(<[usize]>::to_vec);
        return Err(KernelError::RegionOutOfRange { region, corner, shape });
    }
    Ok(())
}
