//! The inner loops that write an output: vectorised, streamed if it is large, and interleaved with
//! prefetching.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::{ptr, slice};

use stridewise_output::plumbing::{Places, Store};

use super::line_buffer::LineBuffer;
use super::prefetch::Prefetcher;
use super::scratch::Region;
use crate::engine::arch;
use crate::engine::arch::{Isa, Job, LINE, Vectors, no_places};
use crate::engine::mover::{Steps, copy_run};
use crate::engine::tuning::{ALIGNED_RUN_BYTES, MEMCPY_BYTES, STREAM_PIECE_BYTES};

/// Rows that are contiguous in every input, and evenly spaced in the output.
#[derive(Clone)]
pub(crate) struct Block<'b> {
    /// Every `joined`th of these starts a row.
    pub rows: Range<usize>,
    pub joined: usize,
    /// The elements in each, and the output's stride along one.
    pub len: usize,
    pub step: isize,
    /// The output's offset at row 0, and from there to each row.
    pub first: isize,
    pub offsets: Steps<'b>,
    /// Each input's address at row 0, which need not exist, and the bytes from there to each row.
    pub inputs: &'b [(*const u8, Steps<'b>)],
    /// A number that a row shares with those that it continues in the output.
    pub chains: Steps<'b>,
}

impl Block<'_> {
    #[inline(always)]
    pub fn rows(&self) -> impl ExactSizeIterator<Item = usize> + use<> {
        let (first, joined) = (self.rows.start, self.joined);
        let count = if joined == 1 { self.rows.len() } else { self.rows.len() / joined };
        (0..count).map(move |index| first + index * joined)
    }
}

/// One thread's way of writing. What it streams is complete and fenced once it is dropped.
pub struct Stores<'s> {
    pub(crate) isa: Isa,
    /// With the place where values wait to be streamed, which has a line on each side.
    streamer: Option<(LineBuffer<'s>, *mut u8)>,
    pub(crate) prefetchers: &'s mut [Prefetcher<'s>],
    /// Whether to prefetch what follows each piece of the output, which the next tile will write.
    claims: bool,
    /// What is being written. Pieces of one chain are expected to follow each other in memory.
    pub(crate) chain: usize,
}

impl<'s> Stores<'s> {
    /// The scratch that streaming takes.
    pub(crate) const STREAMING_BYTES: usize = LineBuffer::BYTES + LINE + STREAM_PIECE_BYTES + LINE;

    /// Ordinary stores, and no prefetching.
    #[inline(always)]
    pub(crate) fn plain(isa: Isa) -> Self {
        Stores { isa, streamer: None, prefetchers: &mut [], claims: false, chain: 0 }
    }

    /// Streams, unless `room` is empty.
    ///
    /// # Safety
    /// Otherwise it has [`STREAMING_BYTES`](Self::STREAMING_BYTES), which nothing else uses for
    /// `'s`, and the stores are not leaked.
    pub(crate) unsafe fn new(
        isa: Isa,
        room: Region,
        prefetchers: &'s mut [Prefetcher<'s>],
    ) -> Self {
        debug_assert!(room.len == 0 || room.len >= Self::STREAMING_BYTES);
        // SAFETY: the line buffer gets the front of the room, and the values what is left.
        let streamer = (room.len > 0).then(|| unsafe {
            (LineBuffer::new(room.start()), room.start().add(LineBuffer::BYTES + LINE))
        });
        Stores { isa, streamer, prefetchers, claims: false, chain: 0 }
    }

    /// Whether they neither stream nor prefetch.
    #[inline(always)]
    pub(crate) fn is_plain(&self) -> bool {
        self.streamer.is_none() && self.prefetchers.is_empty()
    }

    pub(crate) fn streams(&self) -> bool {
        self.streamer.is_some()
    }

    /// The way out for lines that the caller makes itself, if these stores stream.
    pub(crate) fn line_buffer(&mut self) -> Option<&mut LineBuffer<'s>> {
        self.streamer.as_mut().map(|streamer| &mut streamer.0)
    }

    /// Has the output prefetched a tile ahead, unless it is streamed.
    pub(crate) fn claim_ahead(&mut self) {
        self.claims = !self.streams();
    }

    /// Copies the rows of a block's one input to memory whose elements have `width` bytes.
    ///
    /// # Safety
    /// - Each row is readable. If these stores stream, so is an initialised line on each side.
    /// - The step is 1. The rows from `output` are writable, and nothing else touches them while
    ///   these stores live.
    pub(crate) unsafe fn copy(&mut self, block: &Block<'_>, output: *mut u8, width: usize) {
        debug_assert!(block.step == 1 && block.inputs.len() == 1);
        // SAFETY: those are the job's duties.
        unsafe { self.isa.run(CopyRows { stores: self, block, output, width }) }
    }

    /// How many of `len` values of `width` bytes to write next, at `target` or else at the place
    /// returned. That is for values with no padding and no pointer, and [`close`](Self::close)
    /// sends them on.
    #[inline(always)]
    pub(crate) fn open(
        &mut self,
        target: *mut u8,
        len: usize,
        width: usize,
        is_plain: bool,
    ) -> (*mut u8, usize) {
        if self.is_plain() {
            return (target, len);
        }
        self.open_piece(target, len, width.max(1), is_plain)
    }

    #[inline(never)]
    fn open_piece(
        &mut self,
        target: *mut u8,
        len: usize,
        width: usize,
        is_plain: bool,
    ) -> (*mut u8, usize) {
        let buffer = self.streamer.as_ref().filter(|_| is_plain).map(|streamer| streamer.1);
        let mut count = len;
        if len.saturating_mul(width) > STREAM_PIECE_BYTES {
            // Pieces that start on a line leave the buffer without waiting for its stores.
            let skew = if buffer.is_some() { target.addr() % LINE } else { 0 };
            count = ((STREAM_PIECE_BYTES - skew) / width).max(1);
        }
        self.prefetchers.iter_mut().for_each(|prefetcher| prefetcher.advance(count));
        if self.claims {
            arch::prefetch_bytes(target.wrapping_add(count * width), count * width);
        }
        (buffer.unwrap_or(target), count)
    }

    /// # Safety
    /// [`open`](Self::open) gave `place` for `target`, and `bytes` have been written there.
    /// `target` is writable for as many, which nothing else touches while these stores live.
    #[inline(always)]
    pub(crate) unsafe fn close(&mut self, place: *mut u8, target: *mut u8, bytes: usize) {
        if place != target {
            // SAFETY: the caller vouches for the target.
            unsafe { self.drain(target, bytes) }
        }
    }

    /// # Safety
    /// As for [`close`](Self::close), with the place in the buffer.
    #[inline(never)]
    unsafe fn drain(&mut self, target: *mut u8, bytes: usize) {
        let (Some((lines, buffer)), chain) = (&mut self.streamer, self.chain) else { return };
        // SAFETY: the buffer is initialised and has its margins, and the caller has the target.
        unsafe {
            arch::with_simd!(self.isa, widest, |simd| lines.write(
                simd,
                chain,
                *buffer,
                target,
                bytes,
                || ()
            ))
        }
    }
}

struct CopyRows<'c, 's> {
    stores: &'c mut Stores<'s>,
    block: &'c Block<'c>,
    output: *mut u8,
    width: usize,
}

impl Job for CopyRows<'_, '_> {
    type Output = ();

    /// # Safety
    /// The duties of [`Stores::copy`].
    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        let CopyRows { stores, block, output, width } = self;
        let (&Block { first, offsets, chains, .. }, (input, starts)) = (block, block.inputs[0]);
        // A copy stays in registers. One line is fetched for each written, and the rest after.
        let paced = stores.prefetchers.first().filter(|it| it.is_paced()).copied();
        let (mut prefetcher, rows, bytes) =
            (paced.unwrap_or(Prefetcher::IDLE), block.rows(), block.len * width);
        let unpaired =
            prefetcher.earn(rows.len() * block.len).saturating_sub(rows.len() * bytes / LINE);
        for row in rows {
            let source = input.wrapping_offset(starts.at(row));
            let target = output
                .wrapping_offset(first.wrapping_add(offsets.at(row)).wrapping_mul(width as isize));
            // SAFETY: each arm copies exactly the row, and reads its margins only to stream.
            unsafe {
                match &mut stores.streamer {
                    Some((lines, _)) => {
                        lines.write(simd, chains.at(row) as usize, source, target, bytes, || {
                            _ = prefetcher.fetch()
                        })
                    }
                    None if paced.is_none() && bytes >= MEMCPY_BYTES => {
                        copy_run(source, target, bytes)
                    }
                    None if bytes < LINE => ptr::copy_nonoverlapping(source, target, bytes),
                    None => {
                        for line in 0..bytes.div_ceil(LINE) {
                            let start = (line * LINE).min(bytes - LINE);
                            prefetcher.fetch();
                            target
                                .add(start)
                                .cast::<[u8; LINE]>()
                                .write(source.add(start).cast::<[u8; LINE]>().read());
                        }
                    }
                }
            }
        }
        if paced.is_some() {
            prefetcher.fetch_lines(unpaired);
            stores.prefetchers[0] = prefetcher;
        }
    }
}

/// Whether `T` is known to have no padding and no pointer, so that it can move as plain bytes.
#[inline(always)]
fn is_number<T>() -> bool {
    macro_rules! any_of {
        ($($number:ty),*) => { $(typeid::of::<T>() == typeid::of::<$number>())||* };
    }
    #[cfg(feature = "half")]
    if any_of!(half::f16, half::bf16) {
        return true;
    }
    any_of!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64)
}

/// Some of the places of a loop, which follow each other: `size` from a run and an index.
#[derive(Clone, Copy)]
struct StoredPiece {
    corner: [usize; 2],
    size: [usize; 2],
    target: *mut u8,
    /// Where to write them. [`Stores::close`] sends them on.
    place: *mut u8,
}

impl StoredPiece {
    /// # Safety
    /// Its places are `T`s that may be borrowed for `'p`.
    #[inline(always)]
    unsafe fn places<'p, T>(&self) -> &'p mut [T] {
        // SAFETY: the caller's duty.
        unsafe { slice::from_raw_parts_mut(self.place.cast(), self.size[0] * self.size[1]) }
    }
}

impl Stores<'_> {
    /// Opens the piece at `next` of some runs, if any is left, and moves `next` on.
    #[inline(always)]
    fn next_piece<T>(
        &mut self,
        (first, pitch): Places<T>,
        size @ [runs, len]: [usize; 2],
        next: &mut [usize; 2],
        is_plain: bool,
    ) -> Option<StoredPiece> {
        let run = next[0];
        if run == runs {
            return None;
        }
        if !self.is_plain() || len.wrapping_mul(size_of::<T>()) >= ALIGNED_RUN_BYTES {
            return Some(self.cut_piece(
                (first.cast(), pitch),
                size,
                next,
                size_of::<T>(),
                is_plain,
            ));
        }
        next[0] = if pitch == len as isize { runs } else { run + 1 };
        let target = first.wrapping_offset(run as isize * pitch).cast();
        Some(StoredPiece { corner: [run, 0], size: [next[0] - run, len], target, place: target })
    }

    #[inline(never)]
    fn cut_piece(
        &mut self,
        (first, pitch): Places<u8>,
        [runs, len]: [usize; 2],
        next: &mut [usize; 2],
        width: usize,
        is_plain: bool,
    ) -> StoredPiece {
        let (corner @ [run, index], size) = (*next, width.max(1));
        let target =
            first.wrapping_offset((run as isize * pitch + index as isize) * width as isize);
        // Short runs that follow each other are streamed together.
        let joined = match len.saturating_mul(size) {
            bytes @ 1..STREAM_PIECE_BYTES if index == 0 && pitch == len as isize => {
                (STREAM_PIECE_BYTES / bytes).min(runs - run)
            }
            _ => 1,
        };
        let (place, count) = match target.addr().wrapping_neg() % LINE {
            _ if !self.is_plain() => {
                self.open_piece(target, joined * (len - index), size, is_plain)
            }
            // Vectors that straddle lines take twice as long to store.
            head if index == 0 && head >= size && width.is_power_of_two() => {
                (target, head >> width.ilog2())
            }
            _ => (target, len - index),
        };
        let count = count.min(len);
        *next = if index + count < len { [run, index + count] } else { [run + joined, 0] };
        StoredPiece { corner, size: [joined, count], target, place }
    }
}

// SAFETY: the pieces cover the places once. Each value is in its place at the latest when the stores
// are dropped.
unsafe impl Store for Stores<'_> {
    #[inline(always)]
    unsafe fn write<T>(
        &mut self,
        places: Places<T>,
        size: [usize; 2],
        mut value: impl FnMut(usize, usize) -> T,
    ) {
        let next = &mut [0; 2];
        while let Some(piece) = self.next_piece(places, size, next, is_number::<T>()) {
            let (StoredPiece { corner: [run, index], size, target, place }, value) =
                (piece, &mut value);
            // SAFETY: the caller vouches for the output. The buffer is aligned, holds a piece, and
            // stays initialised because a number has no padding.
            unsafe {
                self.isa.visit_runs(
                    (piece.places::<MaybeUninit<T>>(), no_places()),
                    size[1],
                    size,
                    #[inline(always)]
                    move |row, at, place, ()| {
                        _ = place.write(value(run.wrapping_add(row), index.wrapping_add(at)))
                    },
                );
                self.close(place, target, size[0] * size[1] * size_of::<T>());
            }
        }
    }

    #[inline(always)]
    unsafe fn write_pairs<T, U>(
        &mut self,
        (first, second): (Places<T>, Places<U>),
        [runs, len]: [usize; 2],
        mut pair: impl FnMut(usize, usize) -> (T, U),
    ) {
        self.prefetchers.iter_mut().for_each(|prefetcher| prefetcher.advance(runs * len));
        let joined = if [first.1, second.1] == [len as isize; 2] { runs } else { 1 };
        let mut run = 0;
        while run < runs {
            let pair = &mut pair;
            // SAFETY: the caller vouches for both lots of places, of which these follow each other.
            unsafe {
                let first = first.0.offset(run as isize * first.1).cast::<MaybeUninit<T>>();
                let second = second.0.offset(run as isize * second.1).cast::<MaybeUninit<U>>();
                self.isa.visit_runs(
                    (
                        slice::from_raw_parts_mut(first, joined * len),
                        slice::from_raw_parts_mut(second, joined * len),
                    ),
                    len,
                    [joined, len],
                    #[inline(always)]
                    move |row, index, first, second| {
                        let pair = pair(run.wrapping_add(row), index);
                        (_, _) = (first.write(pair.0), second.write(pair.1));
                    },
                );
            }
            run += joined;
        }
    }

    #[inline(always)]
    unsafe fn visit<T>(
        &mut self,
        places: Places<T>,
        size: [usize; 2],
        mut visit: impl FnMut(usize, usize, &mut T),
    ) {
        let next = &mut [0; 2];
        while let Some(piece) = self.next_piece(places, size, next, false) {
            let (StoredPiece { corner: [run, index], size, .. }, visit) = (piece, &mut visit);
            // SAFETY: these are some of the caller's places.
            unsafe {
                self.isa.visit_runs(
                    (piece.places(), no_places()),
                    size[1],
                    size,
                    #[inline(always)]
                    move |row, at, place, ()| {
                        visit(run.wrapping_add(row), index.wrapping_add(at), place)
                    },
                );
            }
        }
    }
}
