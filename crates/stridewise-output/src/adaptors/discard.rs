//! The output that keeps nothing.

use core::marker::PhantomData;

use stridewise_layout::Layout;

use crate::{
    Result,
    sink::{Duplicate, Sink, conform, sealed::Sealed},
};

/// Drops what it is given. Made by [`discard`].
#[derive(Debug)]
#[must_use = "an output does nothing until it is written to"]
pub struct Discard<T> {
    layout: Layout,
    takes: PhantomData<fn(T)>,
}

/// An output of `len` positions (at most `isize::MAX`), in any shape, that drops every value: for
/// a result that you do not need.
pub fn discard<T>(len: usize) -> Discard<T> {
    let layout = Layout::row_major([len.min(isize::MAX as usize)]).expect("the length fits isize");
    Discard { layout, takes: PhantomData }
}

impl<T> Sealed for Discard<T> {}

impl<T> Sink for Discard<T> {
    type Value = T;
    type Done = ();
    const FLAT: bool = true;
    const UNINIT: bool = false;
    const WIDTH: usize = 0;

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn conform(&mut self, shape: &[usize]) -> Result<()> {
        conform(&mut self.layout, shape, true)
    }

    fn check_disjoint(&self) -> Result<()> {
        Ok(())
    }

    fn address(&self) -> usize {
        0
    }

    #[inline(always)]
    unsafe fn put(&self, _: isize, _: T) {}

    unsafe fn finish(self) {}
}

impl<T> Duplicate for Discard<T> {
    unsafe fn duplicate(&self) -> Self {
        Discard { layout: self.layout.clone(), takes: PhantomData }
    }
}
