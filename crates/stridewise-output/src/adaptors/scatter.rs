//! The adaptor that sends positions through a list of indices.

use core::mem;

use stridewise_access::plumbing::reserve;
use stridewise_layout::Layout;

use crate::{
    OutputError, Result,
    locate::Locator,
    sink::{Duplicate, Sink, conform, sealed::Sealed},
};

/// Sends position `i` to position `indices[i]`. Made by [`Output::scatter`](crate::Output::scatter).
// Invariant: `layout` is row-major over `indices`, each of which is a position of `inner`.
#[derive(Debug)]
#[must_use = "an output does nothing until it is written to"]
pub struct Scatter<'i, S> {
    inner: S,
    locator: Locator,
    indices: &'i [usize],
    layout: Layout,
    repeated: Option<usize>,
}

impl<'i, S: Sink> Scatter<'i, S> {
    pub(crate) fn new(inner: S, indices: &'i [usize]) -> Result<Self> {
        let len = inner.layout().len();
        if S::UNINIT {
            return Err(OutputError::ScatterIntoUninit { len });
        }
        if let Some(position) = indices.iter().position(|&index| index >= len) {
            return Err(OutputError::ScatterOutOfRange { index: indices[position], position, len });
        }
        let (layout, repeated) = (Layout::row_major([indices.len()])?, find_repeat(indices, len)?);
        Ok(Scatter { locator: Locator::new(inner.layout()), inner, indices, layout, repeated })
    }
}

/// By a bit for each target, or by sorting where that takes less memory.
fn find_repeat(indices: &[usize], len: usize) -> Result<Option<usize>> {
    const BITS: usize = usize::BITS as usize;
    let words = len.div_ceil(BITS);
    let mut scratch = reserve(words.min(indices.len()))?;
    if words > indices.len() {
        scratch.extend_from_slice(indices);
        scratch.sort_unstable();
        return Ok(scratch.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]));
    }
    scratch.resize(words, 0);
    Ok(indices.iter().copied().find(|index| {
        let (word, bit) = (&mut scratch[index / BITS], 1 << (index % BITS));
        mem::replace(word, *word | bit) & bit != 0
    }))
}

impl<S> Sealed for Scatter<'_, S> {}

impl<S: Sink> Sink for Scatter<'_, S> {
    type Value = S::Value;
    type Done = S::Done;
    const FLAT: bool = true;
    const UNINIT: bool = false;
    const WIDTH: usize = S::WIDTH;

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn conform(&mut self, shape: &[usize]) -> Result<()> {
        conform(&mut self.layout, shape, true)
    }

    fn check_disjoint(&self) -> Result<()> {
        match self.repeated {
            Some(index) => Err(OutputError::RepeatedIndex { index }),
            None => self.inner.check_disjoint(),
        }
    }

    fn address(&self) -> usize {
        self.inner.address()
    }

    #[inline(always)]
    unsafe fn put(&self, position: isize, value: S::Value) {
        let target = { self.locator }.offset_in(&self.inner, self.indices[position as usize]);
        // SAFETY: the index was checked in `new`; the caller's duty covers the place it reaches.
        unsafe { self.inner.put(target, value) }
    }

    unsafe fn finish(self) -> S::Done {
        // SAFETY: `new` refused a target that needs every position written.
        unsafe { self.inner.finish() }
    }
}

impl<S: Duplicate> Duplicate for Scatter<'_, S> {
    unsafe fn duplicate(&self) -> Self {
        // SAFETY: the caller's duty.
        Scatter { inner: unsafe { self.inner.duplicate() }, layout: self.layout.clone(), ..*self }
    }
}
