//! The arguments of rolls and repeats.

use bytemuck::NoUninit;
use stridewise_access::ViewMut;
use stridewise_layout::Axis;
use stridewise_layout::plumbing::{PerAxis, per_axis, zeros};

use crate::engine::{Configured, Done, InMemory, Input, InputMut, Target, update_lanes};
use crate::error::Result;
use crate::moves::run;
use crate::moves::run::repeat::Repeats;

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

pub(crate) fn roll<K: InMemory, I, D>(
    input: &I,
    shifts: impl IntoIterator<Item = (impl Axis, isize)>,
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<K, Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let room = &mut None;
    let source = input.erased(room);
    let shifts = resolve(source.layout.shape(), shifts)?;
    run::roll::roll(source, &shifts, target)
}

pub(crate) fn roll_in_place<T: NoUninit + Send>(
    mut target: Configured<'_, ViewMut<'_, T>>,
    shifts: impl IntoIterator<Item = (impl Axis, isize)>,
) -> Result<()> {
    let shifts = resolve(target.view.shape(), shifts)?;
    if size_of::<T>() == 0 {
        return Ok(());
    }
    for (axis, &shift) in shifts.iter().enumerate().filter(|(_, shift)| **shift > 0) {
        update_lanes(target.target(), axis, &|lane| lane.rotate_right(shift))?;
    }
    Ok(())
}

pub(crate) fn repeat<K: InMemory, I, D>(
    input: &I,
    axis: impl Axis,
    count: usize,
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<K, Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let rank = input.erased(&mut None).layout.rank();
    let axis = axis.resolve(rank)?;
    run::repeat::repeat(
        input.erased(&mut None),
        Repeats { counts: &per_axis(rank, |at| if at == axis { count } else { 1 }), of_each: true },
        target,
    )
}

pub(crate) fn tile<K: InMemory, I, D>(
    input: &I,
    counts: &[usize],
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<K, Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    run::repeat::repeat(input.erased(&mut None), Repeats { counts, of_each: false }, target)
}
