//! Operands whose type is known only by its width, in buffers of any alignment.

use bytemuck::NoUninit;
use stridewise_access::{View, ViewMut};
use stridewise_layout::Layout;

use super::address::Address;
use super::call::Receiver;
use super::outlet::Outlet;
use super::source::Source;
use crate::engine::operand::Operand;
use crate::engine::plan::checks::{check_planned, check_shape};
use crate::error::Result;

/// As many nothings as the bytes hold elements. Views of those do the checks of real ones.
fn stand_ins(bytes: &[u8], width: usize) -> Vec<()> {
    vec![(); bytes.len().checked_div(width).unwrap_or(usize::MAX)]
}

/// The elements that a layout names in `bytes`.
pub(crate) fn source<'s>(
    bytes: &'s [u8],
    layout: &'s Layout,
    width: usize,
) -> Result<Operand<'s, Opaque>> {
    View::new(&stand_ins(bytes, width), layout.clone())?;
    // SAFETY: the layout was just seen to lie inside the bytes, which stay borrowed.
    Ok(unsafe { Operand::assume(Source::of_bytes(bytes.as_ptr(), layout, width)) })
}

/// Stands for elements whose width only their source knows.
#[derive(Clone, Copy)]
pub(crate) struct Opaque;

// SAFETY: it has no bytes of its own, and stands only for bytes that are initialised.
unsafe impl NoUninit for Opaque {}

/// An output of [`Opaque`] elements.
pub(crate) struct ByteTarget<'t>(&'t mut [u8], &'t Layout);

/// Checks a buffer's layout against a plan's.
pub(crate) fn target<'t>(
    bytes: &'t mut [u8],
    layout: &'t Layout,
    planned: &Layout,
) -> Result<ByteTarget<'t>> {
    check_planned("output", planned, layout).map(|()| ByteTarget(bytes, layout))
}

impl Receiver<Opaque> for ByteTarget<'_> {
    type Done = ();

    unsafe fn receive(
        self,
        shape: &[usize],
        width: usize,
        work: impl FnOnce(&Outlet<'_>) -> Result<()>,
    ) -> Result<()> {
        let ByteTarget(bytes, layout) = self;
        check_shape(layout, shape)?;
        ViewMut::new(&mut stand_ins(bytes, width), layout.clone())?;
        let first = Address::of(Address::of(bytes.as_mut_ptr()).bytes(layout.offset(), width));
        work(&Outlet::of_memory(first, layout, width))
    }
}
