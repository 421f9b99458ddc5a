//! Streaming unaligned pieces of many rows as whole lines.
//!
//! A streaming store must cover an aligned line, but a row of a tile starts and ends anywhere. So
//! the unfinished line at the end of each piece waits here for the next tile to complete it.

use std::ptr;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use crate::engine::arch;
use crate::engine::arch::{LINE, Vectors};
use crate::engine::tuning::TABLE_LEN;

/// Chains beyond this share slots, which only costs some ordinary stores.
const SLOTS: usize = TABLE_LEN;

/// It lives in scratch. Dropping it completes and fences its writes, so unwinding does too.
pub(crate) struct LineBuffer<'b> {
    /// Each slot's unfinished line, laid out as in the output.
    lines: &'b mut [[u8; LINE]; SLOTS],
    /// Where each slot's piece ended; the bytes from the line's start up to there are waiting.
    ends: &'b mut [*mut u8; SLOTS],
}

impl LineBuffer<'_> {
    pub const BYTES: usize = SLOTS * (LINE + size_of::<*mut u8>());

    /// # Safety
    /// `room` starts a line, and has [`BYTES`](Self::BYTES) initialised bytes that nothing else
    /// uses meanwhile. The buffer is not leaked.
    pub unsafe fn new(room: *mut u8) -> Self {
        // SAFETY: both arrays fit the room, one after the other, and the second is written first.
        unsafe {
            let ends = room.add(SLOTS * LINE).cast::<[*mut u8; SLOTS]>();
            ends.write_bytes(0, 1);
            LineBuffer { lines: &mut *room.cast(), ends: &mut *ends }
        }
    }

    /// Copies `len` bytes, perhaps not until the buffer is dropped. `each_line` is called before
    /// each streaming store. Pieces of one `chain` are expected to follow each other in memory.
    ///
    /// # Safety
    /// - From a line before `source` to a line after its end, all is readable and initialised.
    /// - `target` is writable for `len` bytes, which nothing else touches while `self` lives.
    #[inline(always)]
    pub unsafe fn write<S: Vectors>(
        &mut self,
        simd: S,
        chain: usize,
        mut source: *const u8,
        mut target: *mut u8,
        mut len: usize,
        mut each_line: impl FnMut(),
    ) {
        let slot = chain % SLOTS;
        let into_line = target.addr() % LINE;
        // SAFETY: the caller's duty covers every load and store. A line is streamed only when
        // this piece, with the bytes waiting for it, covers all of it.
        unsafe {
            let load = |from: *const u8| from.cast::<[u8; LINE]>().read();
            if self.ends[slot] != target {
                self.flush(slot);
                let head = len.min((LINE - into_line) % LINE);
                if head > 0 {
                    ptr::copy_nonoverlapping(source, target, head);
                    (source, target, len) = (source.add(head), target.add(head), len - head);
                }
                if len == 0 {
                    return;
                }
            } else if into_line > 0 {
                let places = u8x64::from_fn(simd, |place| place as u8);
                let waiting: u8x64<S> = self.lines[slot].simd_into(simd);
                let fresh: u8x64<S> = load(source.sub(into_line)).simd_into(simd);
                let line = *places.simd_lt(into_line as u8).select(waiting, fresh);
                let head = LINE - into_line;
                if len < head {
                    (self.lines[slot], self.ends[slot]) = (line, target.add(len));
                    return;
                }
                each_line();
                simd.stream(target.sub(into_line), line);
                (source, target, len) = (source.add(head), target.add(head), len - head);
            }
            while len >= LINE {
                each_line();
                simd.stream(target, load(source));
                (source, target, len) = (source.add(LINE), target.add(LINE), len - LINE);
            }
            (self.lines[slot], self.ends[slot]) = (load(source), target.add(len));
        }
    }

    /// Writes a slot's waiting bytes with ordinary stores, and empties it.
    #[inline(always)]
    fn flush(&mut self, slot: usize) {
        let end = std::mem::replace(&mut self.ends[slot], ptr::null_mut());
        let waiting = end.addr() % LINE;
        if waiting > 0 {
            // SAFETY: `write` was given these bytes to write, and kept them in the slot's line.
            unsafe {
                ptr::copy_nonoverlapping(self.lines[slot].as_ptr(), end.sub(waiting), waiting)
            };
        }
    }
}

impl Drop for LineBuffer<'_> {
    fn drop(&mut self) {
        (0..SLOTS).for_each(|slot| self.flush(slot));
        arch::fence();
    }
}
