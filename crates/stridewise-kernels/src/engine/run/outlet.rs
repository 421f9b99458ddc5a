//! The one way out to an output, with its type erased.

use std::mem::MaybeUninit;

use stridewise_index::LoopNest;
use stridewise_layout::Layout;
use stridewise_output::plumbing::Runs;

use super::address::Address;
use super::scratch::{Needs, Scratch};
use super::stores::{Block, Stores};
use crate::engine::arch::{Isa, unaligned};
use crate::engine::mover::{Steps, Stride, copy_plane, copy_run};
use crate::engine::number::{Exact, Number, Outcome};
use crate::engine::plan::plane::MOST_INPUTS;
use crate::error::Result;

/// Where each input of a run starts.
pub(crate) type Starts = [*const u8; MOST_INPUTS];

/// Where each input's values for some runs are. Those of a run lie side by side.
#[derive(Clone, Copy, Debug)]
pub struct Feeds {
    pub(crate) starts: Starts,
    /// The bytes from one run to the next.
    pub(crate) pitches: [isize; MOST_INPUTS],
}

impl Feeds {
    /// For a single run.
    #[inline(always)]
    pub(crate) fn one(starts: Starts) -> Feeds {
        Feeds { starts, pitches: [0; _] }
    }

    #[inline(always)]
    pub(crate) fn start(&self, input: usize, run: usize) -> *const u8 {
        self.starts[input].wrapping_offset(self.pitches[input].wrapping_mul(run as isize))
    }
}

/// The one loop that is compiled for a user's closure or output.
pub(crate) trait RowLoop: Sync {
    /// Writes the positions of the runs, in order if that matters. Offsets count from the output's
    /// first element.
    ///
    /// # Safety
    /// - The values are valid for the loop's types, at any alignment. Unless those are `Copy`, they
    ///   are not used again.
    /// - The positions are the output's. Nothing else writes them while `stores` lives.
    unsafe fn run(&self, stores: &mut Stores<'_>, runs: &Runs, feeds: &Feeds);
}

/// A cast that is compiled in this crate, because an allocating kernel makes it.
pub(crate) struct Cast {
    /// The size of what it makes.
    pub(super) width: usize,
    /// # Safety
    /// The first pointer has that many values, and the second room for as many, at any alignment.
    run: unsafe fn(Isa, *const u8, *mut u8, usize),
}

impl Cast {
    const fn new<T: Outcome, U: Number>() -> Cast {
        /// # Safety
        /// See [`Cast::run`].
        unsafe fn run<T: Outcome, U: Number>(isa: Isa, from: *const u8, to: *mut u8, len: usize) {
            // SAFETY: bytes have no alignment, and the caller vouches for `len` of each.
            unsafe {
                if len == 1 {
                    return unaligned::write(
                        to.cast::<U>(),
                        unaligned::read(from.cast::<T>()).nearest(),
                    );
                }
                isa.on_slice(
                    std::slice::from_raw_parts_mut(
                        to.cast::<MaybeUninit<u8>>(),
                        len * size_of::<U>(),
                    ),
                    #[inline(always)]
                    move |to| {
                        let (from, to) = (from.cast::<T>(), to.as_mut_ptr().cast::<U>());
                        for at in 0..len {
                            unaligned::write(to.add(at), unaligned::read(from.add(at)).nearest());
                        }
                    },
                );
            }
        }
        Cast { width: size_of::<U>(), run: run::<T, U> }
    }
}

pub(crate) static F64_TO_F32: Cast = Cast::new::<f64, f32>();
pub(crate) static I32_TO_I64: Cast = Cast::new::<i32, i64>();
pub(crate) static I64_TO_I32: Cast = Cast::new::<i64, i32>();
pub(crate) static I128_TO_I64: Cast = Cast::new::<i128, i64>();
pub(crate) static EXACT_TO_I64: Cast = Cast::new::<Exact, i64>();
pub(crate) static EXACT_TO_F64: Cast = Cast::new::<Exact, f64>();

#[derive(Clone, Copy)]
pub(crate) enum Way<'w> {
    /// Writing is storing bytes from this first element, perhaps after a cast.
    Memory(Address, Option<&'static Cast>),
    Loop(&'w dyn RowLoop),
}

/// An output that takes runs of values. Offsets count from its first element.
#[derive(Clone, Copy)]
pub struct Outlet<'o> {
    pub(crate) way: Way<'o>,
    pub(crate) layout: &'o Layout,
    /// The size of the values that it is given, if they come from one input.
    pub(crate) value_bytes: usize,
    /// The size of what it stores for one position.
    pub(crate) stored_bytes: usize,
    /// Whether positions share places, so that they must be written in logical order by one thread.
    /// Its offsets are then its positions.
    pub(crate) is_ordered: bool,
}

impl std::fmt::Debug for Outlet<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Outlet").field(self.layout).finish()
    }
}

impl<'o> Outlet<'o> {
    /// Plain memory that takes elements of `width` bytes.
    pub(crate) fn of_memory(first: Address, layout: &'o Layout, width: usize) -> Self {
        Outlet {
            way: Way::Memory(first, None),
            layout,
            value_bytes: width,
            stored_bytes: width,
            is_ordered: false,
        }
    }

    /// The first element, if writing is just storing the values' bytes.
    #[inline(always)]
    pub(crate) fn memory(&self) -> Option<Address> {
        match self.way {
            Way::Memory(first, None) => Some(first),
            _ => None,
        }
    }

    /// One that takes `f32`s, if this would round `f64`s to those and store them.
    pub(crate) fn of_f32s(&self) -> Option<Self> {
        match self.way {
            Way::Memory(first, Some(cast)) if std::ptr::eq(cast, &F64_TO_F32) => {
                Some(Outlet { way: Way::Memory(first, None), value_bytes: cast.width, ..*self })
            }
            _ => None,
        }
    }

    /// The bytes that it stores in all.
    pub(crate) fn bytes(&self) -> usize {
        self.layout.len().saturating_mul(self.stored_bytes)
    }

    /// Writes one run. Plain memory is written directly, whether or not the stores stream.
    ///
    /// # Safety
    /// The duties of [`RowLoop::run`].
    #[inline(always)]
    pub(crate) unsafe fn put(
        &self,
        stores: &mut Stores<'_>,
        first: isize,
        step: isize,
        len: usize,
        inputs: &Starts,
    ) {
        // SAFETY: each arm writes those positions from those values.
        unsafe {
            match self.way {
                Way::Loop(row_loop) => {
                    row_loop.run(stores, &Runs::one(first, step, len), &Feeds::one(*inputs))
                }
                Way::Memory(output, Some(cast)) if (step == 1 || len == 1) && stores.is_plain() => {
                    (cast.run)(stores.isa, inputs[0], output.bytes(first, cast.width), len)
                }
                Way::Memory(output, Some(cast)) => self.put_cast(
                    stores,
                    cast,
                    output.bytes(first, cast.width),
                    step,
                    len,
                    inputs[0],
                ),
                Way::Memory(output, None) => store(
                    inputs[0],
                    output.bytes(first, self.value_bytes),
                    step,
                    len,
                    self.value_bytes,
                ),
            }
        }
    }

    /// Like [`put`](Self::put), for several runs.
    ///
    /// # Safety
    /// The duties of [`RowLoop::run`].
    #[inline]
    pub(crate) unsafe fn put_runs(&self, stores: &mut Stores<'_>, runs: &Runs, feeds: &Feeds) {
        // SAFETY: both ways write those positions from those values.
        unsafe {
            if let Way::Loop(row_loop) = self.way {
                return row_loop.run(stores, runs, feeds);
            }
            for run in 0..runs.count {
                self.put(
                    stores,
                    runs.offset(run, 0),
                    runs.step,
                    runs.len,
                    &[feeds.start(0, run); _],
                );
            }
        }
    }

    /// Gives every position the same value, in logical order.
    ///
    /// # Safety
    /// The value is one that the outlet takes and that may be used again. Nothing else writes it.
    pub(crate) unsafe fn fill(&self, isa: Isa, value: *const u8) {
        let (mut stores, base) = (Stores::plain(isa), self.layout.offset());
        for [offset] in LoopNest::from(self.layout).offsets() {
            // SAFETY: that is one of the positions.
            unsafe { self.put(&mut stores, offset.wrapping_sub(base), 1, 1, &[value; _]) };
        }
    }

    /// # Safety
    /// As for [`put`](Self::put), with the first position at `target`.
    unsafe fn put_cast(
        &self,
        stores: &mut Stores<'_>,
        cast: &Cast,
        mut target: *mut u8,
        step: isize,
        mut len: usize,
        mut values: *const u8,
    ) {
        let mut buffer = [MaybeUninit::<u8>::uninit(); 512];
        while len > 0 {
            let (place, count) = match step {
                1 => stores.open(target, len, cast.width, true),
                _ => (buffer.as_mut_ptr().cast(), len.min(buffer.len() / cast.width)),
            };
            // SAFETY: the place has room for `count`, and they then go to their positions.
            unsafe {
                (cast.run)(stores.isa, values, place, count);
                match step {
                    1 => stores.close(place, target, count * cast.width),
                    _ => store(place, target, step, count, cast.width),
                }
            }
            target = target.wrapping_offset(step.wrapping_mul((count * cast.width) as isize));
            (values, len) = (values.wrapping_add(count * self.value_bytes), len - count);
        }
    }

    /// Writes one run of values from scratch.
    ///
    /// # Safety
    /// As for [`put_block`](Self::put_block).
    pub(crate) unsafe fn put_staged(
        &self,
        stores: &mut Stores<'_>,
        first: isize,
        step: isize,
        len: usize,
        values: *const u8,
    ) {
        let (nothing, inputs) = (Steps::even(0), &[(values, Steps::even(0))]);
        let block = Block {
            rows: 0..1,
            joined: 1,
            len,
            step,
            first,
            offsets: nothing,
            inputs,
            chains: nothing,
        };
        // SAFETY: the block is that run.
        unsafe { self.put_block(stores, &block) }
    }

    /// # Safety
    /// The duties of [`RowLoop::run`], for each row. If it goes to plain [`memory`](Self::memory)
    /// through stores that stream, it has an initialised line on each side.
    pub(crate) unsafe fn put_block(&self, stores: &mut Stores<'_>, block: &Block<'_>) {
        if let Some(output) = self.memory().filter(|_| block.step == 1) {
            // SAFETY: the caller's duties are those of the copy.
            return unsafe { stores.copy(block, output.at(0), self.value_bytes) };
        }
        let (mut feeds, mut row) = (Feeds::one([std::ptr::null(); _]), block.rows.start);
        while row < block.rows.end {
            let mut end = block.rows.end.min(block.offsets.stretch_end(row));
            for (input, (first, starts)) in block.inputs.iter().enumerate() {
                feeds.starts[input] = first.wrapping_offset(starts.at(row));
                (feeds.pitches[input], end) = (starts.step, end.min(starts.stretch_end(row)));
            }
            // A row that is streamed continues a chain of its own.
            let count = if block.joined > 1 || stores.streams() { 1 } else { end - row };
            let (first, pitch) = (block.first + block.offsets.at(row), block.offsets.step);
            stores.chain = block.chains.at(row) as usize;
            let runs = Runs { first, len: block.len, step: block.step, count, pitch };
            // SAFETY: these are some of the caller's rows, which are evenly spaced in every operand.
            unsafe { self.put_runs(stores, &runs, &feeds) };
            row += count * block.joined;
        }
    }

    /// Lets `work` write in any order and on any threads. If this outlet cannot take that, the values
    /// wait in scratch, and are written once all are there.
    ///
    /// # Safety
    /// Unless it fails, `work` gives each position one valid value.
    pub(crate) unsafe fn in_any_order(
        &self,
        isa: Isa,
        work: &mut dyn FnMut(&Outlet<'_>) -> Result<()>,
    ) -> Result<()> {
        if !self.is_ordered {
            return work(self);
        }
        debug_assert!(self.layout.is_row_major());
        let regions = [self.layout.len().saturating_mul(self.value_bytes)];
        let scratch = Scratch::take(Needs { leaves_padding: true, ..Needs::of(&regions) }, 1)?;
        let [waiting] = scratch.regions_of(0).take();
        // It claims to store nothing, so that values with padding are never streamed.
        work(&Outlet {
            way: Way::Memory(waiting.first, None),
            stored_bytes: 0,
            is_ordered: false,
            ..*self
        })?;
        // SAFETY: `work` left a value at each position, and each is moved out once.
        unsafe {
            self.put(&mut Stores::plain(isa), 0, 1, self.layout.len(), &[waiting.start(); _])
        };
        Ok(())
    }
}

/// # Safety
/// There are `len` values of `width` bytes at `values`, and places for them `step` elements apart.
#[inline]
unsafe fn store(values: *const u8, target: *mut u8, step: isize, len: usize, width: usize) {
    let along = Stride { count: len, from: width as isize, to: step.wrapping_mul(width as isize) };
    // SAFETY: both copy exactly those values to those places.
    unsafe {
        match step {
            1 => copy_run(values, target, len * width),
            _ => copy_plane(values, target, [Stride { count: 1, ..along }, along], width),
        }
    }
}
