//! Operands whose type is known only by its width, in buffers of any alignment.

use stridewise_access::{View, ViewMut};
use stridewise_layout::Layout;

use crate::{
    error::Result,
    plan::checks::check_planned,
    run::{
        address::{Address, Source},
        outlet::{Outlet, Way},
    },
};

/// As many nothings as the bytes hold elements. Views of those do the checks of real ones.
fn stand_ins(bytes: &[u8], width: usize) -> Vec<()> {
    vec![(); bytes.len().checked_div(width).unwrap_or(usize::MAX)]
}

/// The elements that a layout names in `bytes`.
pub(super) fn source<'s>(bytes: &'s [u8], layout: &'s Layout, width: usize) -> Result<Source<'s>> {
    View::new(&stand_ins(bytes, width), layout.clone())?;
    // SAFETY: the layout was just seen to lie inside the bytes, which stay borrowed.
    Ok(unsafe { Source::of_bytes(bytes.as_ptr(), layout, width) })
}

/// The places that a layout names in `bytes`, if it is like the `planned` one.
pub(super) fn outlet<'o>(
    bytes: &'o mut [u8],
    [layout, planned]: [&'o Layout; 2],
    width: usize,
) -> Result<Outlet<'o>> {
    check_planned("output", planned, layout)?;
    ViewMut::new(&mut stand_ins(bytes, width), layout.clone())?;
    let way = Way::Memory(
        Address::of(Address::of(bytes.as_mut_ptr()).bytes(layout.offset(), width)),
        None,
    );
    Ok(Outlet { way, layout, value_bytes: width, stored_bytes: width, is_ordered: false })
}
