//! Selecting by a mask, and by tuples of coordinates.

use std::slice;

use bytemuck::{NoUninit, Zeroable};
use stridewise_access::{View, ViewMut};
use stridewise_layout::{Axis, Layout, Shape};
use stridewise_output::plumbing::Sink;

use super::indices::index_source;
use super::scatter::Updates;
use crate::engine::{
    Call, Configured, Done, InMemory, Input, Integer, New, Numeric, Receiver, Source, Target,
    check_index_type, erased, map_numbers, maps, rounding, unchanged,
};
use crate::error::{KernelError, Result};
use crate::moves::run::masks;
use crate::moves::run::masks::Mask;
use crate::moves::run::points::Offsets;

pub(crate) fn compress<K: InMemory, I, D>(
    input: &I,
    axis: impl Axis,
    mask: &View<'_, bool>,
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<K, Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let layout_room = &mut None;
    let source = &input.erased(layout_room);
    let (shape, axis) = (source.layout.shape(), axis.resolve(source.layout.rank())?);
    if !shape[axis..].starts_with(mask.shape()) {
        return Err(KernelError::MaskShapeMismatch {
            mask: mask.shape().to_vec(),
            shape: shape.to_vec(),
            axis,
        });
    }
    let (axes, copied) = (
        axis..axis + mask.rank(),
        mask.as_slice()
            .is_none()
            .then(|| maps::copy(Call::new(erased(mask), &()), New))
            .transpose()?,
    );
    let mask = &Mask::new(
        copied.as_ref().map_or(mask.as_slice().unwrap_or_default(), |it| it.as_slice()),
        source,
    )?;
    let shape = replaced(shape, axes.start, axes.end, &[mask.count]);
    // SAFETY: the mask and the sink have those shapes, and every position is then written.
    unsafe {
        target.receive(&shape, source.width, |outlet| masks::compress(source, axes, mask, outlet))
    }
}

pub(crate) fn nonzero<K: InMemory, T: Numeric, U: Integer, D: Target<U, Sink: Sync>>(
    input: &impl Input<K, Element = T>,
    target: D,
) -> Result<Done<D, U>> {
    let layout_room = &mut None;
    let source = &input.erased(layout_room);
    check_index_type::<U>(source.layout.shape().iter().copied().max().unwrap_or(0))?;
    let is_mask = typeid::of::<T>() == typeid::of::<bool>();
    let made;
    let entries = if is_mask && source.layout.is_row_major() && !source.layout.is_empty() {
        // SAFETY: the source is a shared view of that many neighbouring `bool`s.
        unsafe { slice::from_raw_parts(source.at(0).cast(), source.layout.len()) }
    } else {
        made = map_numbers(input, New, |number| number != Zeroable::zeroed())?;
        made.as_slice()
    };
    let mask = &Mask::new(entries, source)?;
    let sink = target.sink(&[mask.count, source.layout.rank()])?;
    // SAFETY: the mask and the sink have those shapes, and every position is then written.
    unsafe {
        rounding::<usize, _, _>(&sink, |outlet| masks::nonzero(source, mask, outlet))?;
        Ok(sink.finish())
    }
}

/// `shape` with others in place of the axes from `start` to `end`.
fn replaced(shape: &[usize], start: usize, end: usize, others: &[usize]) -> Shape {
    shape[..start].iter().chain(others).chain(&shape[end..]).copied().collect()
}

/// The shape in which the points are arranged, and how many coordinates each has.
fn check_points<'p>(view: &Layout, points: &'p Layout) -> Result<(&'p [usize], usize)> {
    match points.shape() {
        [batch @ .., coords] if *coords <= view.rank() => Ok((batch, *coords)),
        other => Err(KernelError::PointShapeMismatch {
            points: other.to_vec(),
            shape: view.shape().to_vec(),
        }),
    }
}

pub(crate) fn take_points<K: InMemory, I, D>(
    input: &I,
    points: &View<'_, impl Integer>,
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<K, Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let layout_room = &mut None;
    let (source, points) = (&input.erased(layout_room), &index_source(points));
    let (batch, coords) = check_points(source.layout, points.source.layout)?;
    let sink = target.sink(&replaced(source.layout.shape(), 0, coords, batch))?;
    let offsets = Offsets::of_points(source, points)?;
    // SAFETY: the offsets are the source's, the sink has that shape, and all of it is then written.
    unsafe {
        unchanged(&sink, |outlet| offsets.take(source, batch, outlet))?;
        Ok(sink.finish())
    }
}

pub(crate) fn scatter_points<T: NoUninit + Send + Sync>(
    Configured { mut view, threads, machine }: Configured<'_, ViewMut<'_, T>>,
    points: &View<'_, impl Integer>,
    values: &View<'_, T>,
    combine: &impl Updates<T>,
) -> Result<()> {
    let points = &index_source(points);
    let (batch, _) = check_points(view.layout(), points.source.layout)?;
    // SAFETY: the address is that of a mutable view of `T`, and the offsets are its own.
    unsafe {
        let target = &Source::new(view.base_ptr_mut(), view.layout()).on(threads, machine);
        let offsets = Offsets::of_points(target, points)?;
        combine.with_update(|update| offsets.scatter(target, batch, &erased(values), update))
    }
}
