//! Handing a plane to a row loop, which wants each input's values for a run side by side.
//!
//! Inputs that do not lie so are gathered on the stack, a block at a time. What is broadcast is
//! gathered once, and used again.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use stridewise_output::plumbing::Runs;

use super::outlet::Feeds;
use crate::engine::arch::{Isa, LINE, unaligned, with_simd};
use crate::engine::mover::{Stride, copy_rectangle};
use crate::engine::plan::plane::Plane;
use crate::engine::tuning::{GATHER_BYTES, GATHERED_ROWS, JOINED_LEN, LONG_ROW_LEN};

type Put<'p> = &'p mut dyn FnMut(&Runs, &Feeds);

/// A plane that is not empty. Operand 0 is the output.
pub(crate) struct Feeder<'f> {
    pub plane: &'f Plane,
    /// The output's offset at the first position.
    pub first: isize,
    /// Each input's element there, and its width.
    pub inputs: &'f [(*const u8, usize)],
    /// Whether the positions must come in logical order.
    pub is_ordered: bool,
    pub isa: Isa,
}

#[repr(C, align(64))]
struct GatherRoom([u8; GATHER_BYTES]);

impl Feeder<'_> {
    /// Calls `put` with runs that cover the plane once.
    ///
    /// # Safety
    /// The inputs' elements are readable, and have no uninitialised byte.
    #[inline]
    pub unsafe fn feed(&self, put: Put<'_>) {
        let (&Plane { rows, columns, .. }, inputs) = (self.plane, self.inputs.len());
        let joins = self.plane.joins_rows(inputs);
        if joins || columns.strides[1..=inputs].iter().any(|&step| step != 1) {
            // SAFETY: the caller's duty.
            return unsafe { self.feed_gathered(joins, put) };
        }
        let mut feeds = Feeds::one([ptr::null(); _]);
        for (input, &(first, width)) in self.inputs.iter().enumerate() {
            feeds.starts[input] = first;
            feeds.pitches[input] = rows.strides[input + 1].wrapping_mul(width as isize);
        }
        let (len, step, pitch) = (columns.extent, columns.strides[0], rows.strides[0]);
        put(&Runs { first: self.first, len, step, count: rows.extent, pitch }, &feeds);
    }

    /// # Safety
    /// As for [`feed`](Self::feed).
    #[inline(never)]
    unsafe fn feed_gathered(&self, joins: bool, put: Put<'_>) {
        let Plane { rows, columns, .. } = *self.plane;
        let is_gathered = |input: usize| {
            columns.strides[input + 1] != 1
                || (joins && rows.strides[input + 1] != columns.extent as isize)
        };
        let (mut count, mut widest, mut all_repeat) = (0, 1, true);
        for input in (0..self.inputs.len()).filter(|&input| is_gathered(input)) {
            (count, widest) = (count + 1, widest.max(self.inputs[input].1));
            all_repeat &= rows.strides[input + 1] == 0;
        }
        let share = GATHER_BYTES / count.max(1) / LINE * LINE;
        let [height, breadth] = self.block(share / widest, joins, all_repeat);
        let joins = joins && breadth == columns.extent;
        // With no optimiser, each step of building a value would have its own copy on the stack.
        let mut room = const { MaybeUninit::<GatherRoom>::uninit() };
        let (room, mut feeds, mut row) =
            (room.as_mut_ptr().cast::<u8>(), Feeds::one([ptr::null(); _]), 0);
        while row < rows.extent {
            let height = height.min(rows.extent - row);
            // Where nothing is gathered again, one call takes all whole blocks, each as a run.
            let blocks = if joins && all_repeat { (rows.extent - row) / height } else { 1 };
            let mut column = 0;
            while column < columns.extent {
                let (len, mut place) = (breadth.min(columns.extent - column), room);
                for (input, &(first, width)) in self.inputs.iter().enumerate() {
                    let [down, along] = [rows, columns]
                        .map(|it| it.strides[input + 1].wrapping_mul(width as isize));
                    let start = first
                        .wrapping_offset(down.wrapping_mul(row as isize))
                        .wrapping_offset(along.wrapping_mul(column as isize));
                    // An element that outgrows the room is a block by itself, and is read where it lies.
                    if !is_gathered(input) || height * breadth == 1 {
                        feeds.starts[input] = start;
                        feeds.pitches[input] =
                            if joins { down.wrapping_mul(height as isize) } else { down };
                        continue;
                    }
                    let is_one_row = down == 0 && !joins;
                    let pitch = if is_one_row { 0 } else { (breadth * width) as isize };
                    let is_held = (along == 0 && column > 0)
                        || (down == 0 && row > 0 && (along == 0 || breadth == columns.extent));
                    if !is_held {
                        let loops = [
                            Stride {
                                count: if is_one_row { 1 } else { height },
                                from: down,
                                to: pitch,
                            },
                            Stride { count: len, from: along, to: width as isize },
                        ];
                        // SAFETY: these are the input's elements, and a block fits its share.
                        unsafe { gather(start, place, loops, width, self.isa) };
                    }
                    (feeds.starts[input], feeds.pitches[input]) =
                        (place, if joins { 0 } else { pitch });
                    place = place.wrapping_add(share);
                }
                let (step, pitch) = (columns.strides[0], rows.strides[0]);
                let first = self.first + row as isize * pitch + column as isize * step;
                let runs = match joins {
                    true => Runs {
                        first,
                        len: height * len,
                        step,
                        count: blocks,
                        pitch: pitch * height as isize,
                    },
                    false => Runs { first, len, step, count: height, pitch },
                };
                put(&runs, &feeds);
                column += len;
            }
            row += blocks * height;
        }
    }

    /// The rows and the columns of a block of at most `room` elements, or else of one.
    fn block(&self, room: usize, joins: bool, all_repeat: bool) -> [usize; 2] {
        let [rows, columns] = [self.plane.rows.extent, self.plane.columns.extent];
        if rows.saturating_mul(columns) <= room.min(JOINED_LEN) {
            return [rows, columns];
        }
        if joins && all_repeat && columns <= room {
            // Enough rows to make whole turns of the widest loop, if there is room for those.
            let whole =
                (4 * LONG_ROW_LEN) >> columns.trailing_zeros().min((4 * LONG_ROW_LEN).ilog2());
            let most = (JOINED_LEN / columns).max(whole).min(room / columns);
            return [if most >= whole { most / whole * whole } else { most }, columns];
        }
        let height = if self.is_ordered || joins {
            1
        } else {
            rows.min(GATHERED_ROWS).min(room.isqrt()).max(1)
        };
        let breadth = match (room / height).max(1) {
            most if columns <= most => columns,
            most if most >= LINE => most / LINE * LINE,
            most => most,
        };
        [if breadth == columns { (room / breadth).max(1) } else { height }, breadth]
    }
}

/// [`copy_rectangle`], with a quicker way to fill each row with one element.
///
/// # Safety
/// The duties of that. The target is aligned, and has whole rows of its pitch or else of whole lines.
#[inline]
unsafe fn gather(
    source: *const u8,
    target: *mut u8,
    loops @ [rows, columns]: [Stride; 2],
    width: usize,
    isa: Isa,
) {
    // SAFETY: the caller vouches for the elements, and for each row up to the end of its last word.
    unsafe {
        if columns.from != 0 || !matches!(width, 1 | 2 | 4 | 8) || rows.to % 8 != 0 {
            return copy_rectangle(source, target, loops, width, isa);
        }
        let word = |row: usize| match source.wrapping_offset(rows.from.wrapping_mul(row as isize)) {
            element if width == 1 => u64::from(element.read()) * (u64::MAX / 0xFF),
            element if width == 2 => {
                u64::from(unaligned::read(element.cast::<u16>())) * (u64::MAX / 0xFFFF)
            }
            element if width == 4 => {
                u64::from(unaligned::read(element.cast::<u32>())) * (u64::MAX / 0xFFFF_FFFF)
            }
            element => unaligned::read(element.cast::<u64>()),
        };
        let len = (columns.count * width).div_ceil(8);
        with_simd!(isa, widest, |_simd| for row in 0..rows.count {
            let words = target.offset(rows.to * row as isize).cast::<MaybeUninit<u64>>();
            slice::from_raw_parts_mut(words, len).fill(MaybeUninit::new(word(row)));
        });
    }
}
