//! The inner loops that write an output: vectorised, streamed if it is large, and interleaved with
//! prefetching.

use std::{mem::MaybeUninit, ptr, slice};

use stridewise_output::plumbing::Store;

use super::{combiner::Combiner, prefetch::Prefetcher};
use crate::{
    arch::{self, Isa, Job, Vectors},
    tuning::{LINE, STREAM_PIECE_BYTES},
};

/// Values on their way to the combiner, with a line on each side that it may read.
#[repr(C, align(64))]
struct Buffer([u8; LINE + STREAM_PIECE_BYTES + LINE]);

struct Streamer {
    combiner: Combiner,
    buffer: Buffer,
}

/// One thread's way of writing.
pub(crate) struct Stores<'s> {
    isa: Isa,
    streamer: Option<&'s mut Streamer>,
    prefetchers: &'s mut [Prefetcher<'s>],
    /// Whether to prefetch what follows each piece of the output, which the next tile will write.
    claims: bool,
    /// What is being written. Pieces of one chain are expected to follow each other in memory.
    pub chain: usize,
}

impl<'s> Stores<'s> {
    /// Calls `work` with stores that are complete and fenced once this returns or unwinds.
    #[inline]
    pub fn scope(isa: Isa, streams: bool, work: &mut dyn FnMut(Stores<'_>)) {
        /// Apart, so that a small job does not pay for a large stack frame.
        #[inline(never)]
        fn streaming(isa: Isa, work: &mut dyn FnMut(Stores<'_>)) {
            let mut streamer = Streamer { combiner: Combiner::new(), buffer: Buffer([0; _]) };
            work(Stores {
                isa,
                streamer: Some(&mut streamer),
                prefetchers: &mut [],
                claims: false,
                chain: 0,
            });
        }
        if streams {
            streaming(isa, work)
        } else {
            work(Stores { isa, streamer: None, prefetchers: &mut [], claims: false, chain: 0 })
        }
    }

    pub fn isa(&self) -> Isa {
        self.isa
    }

    pub fn with_prefetchers<'p>(self, prefetchers: &'p mut [Prefetcher<'p>]) -> Stores<'p>
    where
        's: 'p,
    {
        let Stores { isa, streamer, claims, chain, .. } = self;
        Stores { isa, streamer, prefetchers, claims, chain }
    }

    /// Has the output prefetched a tile ahead, unless it is streamed.
    pub fn claim_ahead(&mut self) {
        self.claims = self.streamer.is_none();
    }

    /// Points each input's prefetcher at the first element of its next tile.
    pub fn aim(&mut self, first: impl Fn(usize) -> *const u8) {
        self.prefetchers.iter_mut().enumerate().for_each(|(input, it)| it.aim(first(input)));
    }

    #[inline(always)]
    fn prefetch(&mut self, elements: usize) {
        self.prefetchers.iter_mut().for_each(|prefetcher| prefetcher.advance(elements));
    }

    /// Copies `len` elements of `width` bytes for each of `rows`, given as its chain, its source
    /// and its target.
    ///
    /// # Safety
    /// The duties of [`Combiner::write`], for each row, for as long as these stores live.
    #[inline(always)]
    pub(crate) unsafe fn copy<S: Vectors>(
        &mut self,
        simd: S,
        rows: impl ExactSizeIterator<Item = (usize, *const u8, *mut u8)>,
        len: usize,
        width: usize,
    ) {
        // A copy stays in registers. One line is fetched for each written, and the rest after.
        let mut prefetcher = self.prefetchers.first().copied().unwrap_or(Prefetcher::IDLE);
        let bytes = len * width;
        let unpaired = prefetcher.earn(rows.len() * len).saturating_sub(rows.len() * bytes / LINE);
        for (chain, source, target) in rows {
            // SAFETY: the caller's duty.
            unsafe {
                match &mut self.streamer {
                    Some(it) => {
                        it.combiner.write(simd, chain, source, target, bytes, || prefetcher.fetch())
                    }
                    None if bytes < LINE => ptr::copy_nonoverlapping(source, target, bytes),
                    None => {
                        for line in 0..bytes.div_ceil(LINE) {
                            let start = (line * LINE).min(bytes - LINE);
                            prefetcher.fetch();
                            ptr::copy_nonoverlapping(source.add(start), target.add(start), LINE);
                        }
                    }
                }
            }
        }
        (0..unpaired).for_each(|_| prefetcher.fetch());
        self.prefetchers.fill(prefetcher);
    }

    /// Streams the first `bytes` of the buffer.
    ///
    /// # Safety
    /// `target` is writable for `bytes`, which nothing else touches while these stores live.
    #[inline(never)]
    unsafe fn drain(&mut self, target: *mut u8, bytes: usize) {
        struct Drain<'d>(&'d mut Streamer, usize, *mut u8, usize);

        impl Job for Drain<'_> {
            type Output = ();

            /// # Safety
            /// As for [`Stores::drain`].
            #[inline(always)]
            unsafe fn run<S: Vectors>(self, simd: S) {
                let Drain(Streamer { combiner, buffer }, chain, target, bytes) = self;
                // SAFETY: the caller's duty; the buffer is initialised and has its margins.
                unsafe {
                    combiner.write(simd, chain, buffer.0.as_ptr().add(LINE), target, bytes, || ())
                }
            }
        }

        if let Some(streamer) = &mut self.streamer {
            // SAFETY: the caller's duty.
            unsafe { self.isa.run(Drain(streamer, self.chain, target, bytes)) }
        }
    }

    /// How many `T`s to write between prefetches.
    #[inline(always)]
    fn piece<T>(&self) -> usize {
        match self.streamer.is_none() && self.prefetchers.is_empty() {
            true => usize::MAX,
            false => (STREAM_PIECE_BYTES / size_of::<T>().max(1)).max(1),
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

// SAFETY: both loops take each index once, and dropping it completes the streamed writes.
unsafe impl Store for Stores<'_> {
    #[inline(always)]
    unsafe fn write<T>(&mut self, first: *mut T, len: usize, mut value: impl FnMut(usize) -> T) {
        let (piece, mut done) = (self.piece::<T>(), 0);
        while done < len {
            let mut count = piece.min(len - done);
            // Pieces that start on a line leave the buffer without waiting for its stores.
            if self.streamer.is_some() && is_number::<T>() && count < len - done {
                count -= first.wrapping_add(done).addr() % LINE / size_of::<T>().max(1);
            }
            self.prefetch(count);
            if self.claims {
                let end = first.wrapping_add(done + count);
                arch::prefetch_bytes(end.cast(), count * size_of::<T>());
            }
            let buffer = self.streamer.as_mut().filter(|_| is_number::<T>());
            let buffer = buffer.map(|it| it.buffer.0[LINE..].as_mut_ptr().cast::<T>());
            // SAFETY: the caller's duty for the output. The buffer is aligned, holds a piece, and
            // stays initialised because a number has no padding.
            unsafe {
                let target = first.add(done);
                let places = slice::from_raw_parts_mut(
                    buffer.unwrap_or(target).cast::<MaybeUninit<T>>(),
                    count,
                );
                let value = &mut value;
                self.isa.visit(
                    places,
                    #[inline(always)]
                    move |index, place| _ = place.write(value(done + index)),
                );
                if buffer.is_some() {
                    self.drain(target.cast(), count * size_of::<T>());
                }
            }
            done += count;
        }
    }

    #[inline(always)]
    fn visit<T>(&mut self, places: &mut [T], mut visit: impl FnMut(usize, &mut T)) {
        let mut done = 0;
        for places in places.chunks_mut(self.piece::<T>()) {
            self.prefetch(places.len());
            let visit = &mut visit;
            self.isa.visit(
                places,
                #[inline(always)]
                move |index, place| visit(done + index, place),
            );
            done += places.len();
        }
    }
}
