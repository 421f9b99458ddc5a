//! Copying into the arrangement that a pattern describes.

use bytemuck::NoUninit;

use crate::engine::{Done, InMemory, Input, Outlet, Receiver, Target, elementwise};
use crate::error::Result;

pub(crate) fn by_pattern<K: InMemory, I, D>(
    input: &I,
    pattern: &str,
    sizes: &[(&str, usize)],
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<K, Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let layout_room = &mut None;
    let source = input.erased(layout_room);
    let (factors, shape) = source.layout.factors(pattern, sizes)?;
    // SAFETY: the factors are elements of the source, from its first. Splitting the outlet's axes
    // keeps its positions and their order, so every one is then written.
    unsafe {
        target.receive(&shape, source.width, |outlet| {
            let layout = &outlet.layout.reshape(factors.shape())?;
            elementwise::copy(&source.part(0, &factors), &Outlet { layout, ..*outlet }, None)
        })
    }
}
