//! The protocol between outputs and the code that writes to them.

use stridewise_layout::{Layout, plumbing::element_count};

use crate::{OutputError, Result};

/// Evenly spaced runs of evenly spaced positions.
#[derive(Clone, Copy, Debug)]
pub struct Runs {
    /// The offset of the first position.
    pub first: isize,
    /// The positions in a run, and the distance between them.
    pub len: usize,
    /// See `len`.
    pub step: isize,
    /// The runs, and the distance between their starts.
    pub count: usize,
    /// See `count`.
    pub pitch: isize,
}

impl Runs {
    /// A single run.
    #[inline(always)]
    pub fn one(first: isize, step: isize, len: usize) -> Runs {
        Runs { first, len, step, count: 1, pitch: 0 }
    }

    /// The offset of position `index` of a run.
    #[inline(always)]
    pub fn offset(&self, run: usize, index: usize) -> isize {
        self.first + run as isize * self.pitch + index as isize * self.step
    }
}

/// The places of some runs in memory: the first, and the elements from one run to the next.
pub type Places<T> = (*mut T, isize);

/// The inner loops of a sink. Kernels supply them, to choose the instruction set and to stream.
///
/// Each loop covers `size[0]` runs of `size[1]` neighbouring places. Its closure is given the number
/// of a run and an index in it.
///
/// # Safety
/// Outputs count a position as initialised once it has gone through a store. So each loop calls its
/// closure once for each place and for no other, and writes no other place. Unless it panics, the
/// values are in their places by the time the store is dropped.
pub unsafe trait Store {
    /// Writes each value to its place.
    ///
    /// # Safety
    /// Those places may be written, with nothing to drop, and nothing else touches them for as
    /// long as this store lives.
    unsafe fn write<T>(
        &mut self,
        places: Places<T>,
        size: [usize; 2],
        value: impl FnMut(usize, usize) -> T,
    );

    /// Writes each half of each pair to its place.
    ///
    /// # Safety
    /// As for [`write`](Self::write), for both lots of places, which are apart.
    unsafe fn write_pairs<T, U>(
        &mut self,
        places: (Places<T>, Places<U>),
        size: [usize; 2],
        pair: impl FnMut(usize, usize) -> (T, U),
    );

    /// Calls `visit` with each place.
    ///
    /// # Safety
    /// The places are initialised, and nothing else touches them meanwhile.
    unsafe fn visit<T>(
        &mut self,
        places: Places<T>,
        size: [usize; 2],
        visit: impl FnMut(usize, usize, &mut T),
    );
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// An output as its writers see it.
///
/// Each position is named by its offset in [`layout`](Self::layout). For a view that is the view's
/// own layout, so that a kernel can choose a good order; other sinks make one up.
pub trait Sink: sealed::Sealed + Sized {
    /// What is written.
    type Value;
    /// What the user gets back once every position is written.
    type Done;
    /// Whether it has only a length, so that each position's offset is the position itself.
    const FLAT: bool;
    /// Whether [`finish`](Self::finish) needs every position to have been written.
    const UNINIT: bool;
    /// Whether writing is just storing the value's bytes at its offset.
    const LENDS: bool = false;
    /// The size of what is stored for one position.
    const WIDTH: usize;

    /// The positions and their offsets. No two share one.
    fn layout(&self) -> &Layout;

    /// Checks the shape. A sink that has only a length takes it on, row-major.
    fn conform(&mut self, shape: &[usize]) -> Result<()>;

    /// An error if two positions reach one place, so that writes must be serial and in order.
    fn check_disjoint(&self) -> Result<()>;

    /// Tells outputs over different memory apart.
    fn address(&self) -> usize;

    /// The address of offset 0, if the sink [`LENDS`](Self::LENDS).
    #[inline(always)]
    fn lend(&self) -> *mut Self::Value {
        core::ptr::null_mut()
    }

    /// Writes one position.
    ///
    /// # Safety
    /// `offset` is one of the layout's, and no other thread is writing to the place it reaches.
    unsafe fn put(&self, offset: isize, value: Self::Value);

    /// Writes `value(run, index)` at each position of the runs, calling it once for each. Positions that
    /// share a place are written in order.
    ///
    /// # Safety
    /// As for [`put`](Self::put), for each offset, for as long as `store` lives.
    #[inline(always)]
    unsafe fn put_runs(
        &self,
        _store: &mut impl Store,
        runs: Runs,
        value: impl FnMut(usize, usize) -> Self::Value,
    ) {
        // SAFETY: the caller's duty.
        unsafe { put_each(self, runs, value) }
    }

    /// Hands the output back.
    ///
    /// # Safety
    /// If [`UNINIT`](Self::UNINIT), every position has been written.
    unsafe fn finish(self) -> Self::Done;
}

/// A sink of which two writers can each hold a copy.
pub trait Duplicate: Sink {
    /// # Safety
    /// The copies write to different places, and neither is finished.
    unsafe fn duplicate(&self) -> Self;
}

/// A sink whose stored values can be read.
#[diagnostic::on_unimplemented(
    message = "`update` needs initialised memory, with no adaptor on it"
)]
pub trait Readable: Sink {
    /// # Safety
    /// `offset` is one of the layout's.
    unsafe fn stored(&self, offset: isize) -> *mut Self::Value;
}

/// # Safety
/// As for [`Sink::put`], for each offset.
#[inline(always)]
pub(crate) unsafe fn put_each<S: Sink>(
    sink: &S,
    runs: Runs,
    mut value: impl FnMut(usize, usize) -> S::Value,
) {
    for run in 0..runs.count {
        for index in 0..runs.len {
            // SAFETY: the caller's duty.
            unsafe { sink.put(runs.offset(run, index), value(run, index)) };
        }
    }
}

/// [`Sink::conform`] for a sink with this layout.
#[inline(always)]
pub(crate) fn conform(layout: &mut Layout, shape: &[usize], flat: bool) -> Result<()> {
    if layout.shape().iter().eq(shape) {
        return Ok(());
    }
    if !flat || element_count(shape)? != layout.len() {
        let (found, expected) = (layout.shape().to_vec(), shape.to_vec());
        return Err(OutputError::ShapeMismatch { found, expected });
    }
    *layout = Layout::row_major(shape)?;
    Ok(())
}
