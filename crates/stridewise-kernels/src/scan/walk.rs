//! Scanning a strip of lanes, a tile at a time.

use std::{array, mem::MaybeUninit, ops::Range, ptr, slice};

use stridewise_index::plumbing::stepped;

use super::{
    scanners::one_by_one,
    schedule::{SHORT_LANE, Schedule},
    sealed::Scanner,
};
use crate::{
    arch::Isa,
    engine::Stores,
    mover::{Steps, Table},
    operand::Address,
    strips::{Emit, Gather, Packing, Scatter, Strip, Strips},
    tuning::PREFETCH_DISTANCE,
};

/// One thread's means of scanning strips.
pub(super) struct Walker<'w, T, S: Scanner<T>> {
    schedule: &'w Schedule,
    scanner: &'w S,
    pub isa: Isa,
    /// The lanes and the length of a full tile.
    size: [usize; 2],
    /// The input's in bytes, and the output's in elements.
    lane_steps: [Steps<'w>; 2],
    gather: Option<Gather<'w>>,
    scatter: Scatter<'w>,
    staged: *mut T,
    /// One for each lane, then the tile of results, then the scatter's room.
    pub carries: *mut S::Acc,
}

type Destination<'d, 's, A> = (&'d mut Stores<'s>, &'d Emit<'d, A>);

impl<'w, T: Copy, S: Scanner<T>> Walker<'w, T, S> {
    pub fn new(
        schedule: &'w Schedule,
        strips: &Strips<'_, 2>,
        [tile_len, direct]: [usize; 2],
        scanner: &'w S,
        (carries, staged): (*mut S::Acc, *mut T),
        [from, to]: &'w mut [Table; 2],
    ) -> Self {
        let (isa, width, size) =
            (Isa::new(schedule.machine.simd()), size_of::<T>(), [strips.width, tile_len]);
        let lane_steps = [strips.steps(0, width, from), strips.steps(1, 1, to)];
        let packing =
            if schedule.along { Packing::Lanes(tile_len) } else { Packing::Rows(strips.width) };
        let along = Steps::even(schedule.axis.strides[0] * width as isize);
        let gather =
            (direct == 0).then(|| Gather::new(lane_steps[0], along, size, packing, width, isa));
        let scatter =
            Scatter::new::<S::Acc>(lane_steps[1], schedule.axis.strides[1], size, packing, isa);
        Walker { schedule, scanner, isa, size, lane_steps, gather, scatter, staged, carries }
    }

    /// Scans `indices` of a strip from nothing, and leaves each lane's total in the carries. With a
    /// destination it emits the results, each after its lane's `base`, and prefetches up to `next`.
    ///
    /// # Safety
    /// `first` is the input's first element, and `base` has a value for each lane. The duties of
    /// `emit` hold for the strip.
    pub unsafe fn scan(
        &self,
        first: Address,
        [strip, next]: [&Strip<2>; 2],
        indices: Range<usize>,
        base: Option<*const S::Acc>,
        mut destination: Option<Destination<'_, '_, S::Acc>>,
    ) {
        let Schedule { axis, start, along, exclusive, .. } = *self.schedule;
        let ([width, tile_len], lanes) = (self.size, strip.lanes.len());
        let tiles_ahead = (PREFETCH_DISTANCE / (width * tile_len * size_of::<T>()).max(1)).max(1);
        let offsets = |index: usize| stepped(stepped(strip.offsets, start, 1), axis.strides, index);
        // SAFETY: the caller's duty. Every index is within the tile, for which the scratch has room.
        unsafe {
            let (tile, spare) =
                (self.carries.add(width), self.carries.add(width + width * tile_len));
            if let Some((stores, emit)) =
                destination.as_mut().filter(|_| exclusive && indices.start == 0)
            {
                (0..lanes).for_each(|lane| {
                    tile.add(if along { lane * tile_len } else { lane })
                        .write(self.scanner.identity())
                });
                self.scatter.run(
                    stores,
                    emit,
                    offsets(0)[1] - axis.strides[1],
                    tile,
                    [lanes, 1],
                    spare,
                );
            }
            for index in indices.clone().step_by(tile_len) {
                let ([from, to], len, fresh) =
                    (offsets(index), tile_len.min(indices.end - index), index == indices.start);
                let source = first.at::<T>(from).cast_const();
                if let Some(gather) = &self.gather {
                    gather.run(source, self.staged, lanes, len);
                }
                let results = if along {
                    self.along(source, [lanes, len], fresh, base)
                } else {
                    self.across(source, [lanes, len], fresh, base)
                };
                if let Some((stores, emit)) = &mut destination {
                    let later = match index + len < indices.end || (along && !fresh) {
                        true => offsets(index + tile_len * tiles_ahead)[0],
                        false => offsets(indices.start)[0] - strip.offsets[0] + next.offsets[0],
                    };
                    stores.aim(|_| first.bytes(later, size_of::<T>()));
                    self.scatter.run(stores, emit, to, results, [lanes, len], spare);
                }
            }
        }
    }

    /// Scans a tile lane by lane, and returns its results.
    ///
    /// # Safety
    /// The tile is at `source`, and staged if there is a gather. Unless `fresh`, there are carries.
    /// Short lanes have no `base`.
    unsafe fn along(
        &self,
        source: *const T,
        [lanes, len]: [usize; 2],
        fresh: bool,
        base: Option<*const S::Acc>,
    ) -> *const S::Acc {
        let (scanner, [width, pitch]) = (self.scanner, self.size);
        // SAFETY: the caller's duty; `run` writes every result.
        unsafe {
            let tile = self.carries.add(width);
            let (source, steps) = match self.gather {
                Some(_) => {
                    (self.staged.cast_const(), Steps::even((pitch * size_of::<T>()) as isize))
                }
                None => (source, self.lane_steps[0]),
            };
            if self.schedule.axis.extent < SHORT_LANE {
                let carries = self.carries;
                self.isa.compiled(
                    #[inline(always)]
                    move || {
                        for lane in 0..lanes {
                            let values =
                                slice::from_raw_parts(source.byte_offset(steps.at(lane)), len);
                            let results =
                                slice::from_raw_parts_mut(tile.add(lane * pitch).cast(), len);
                            let carry = carries.add(lane);
                            carry.write(one_by_one(
                                scanner,
                                (!fresh).then(|| *carry),
                                values,
                                results,
                            ));
                        }
                    },
                );
                return tile;
            }
            for lane in 0..lanes {
                let values = source.byte_offset(steps.at(lane));
                let results = slice::from_raw_parts_mut(
                    tile.add(lane * pitch).cast::<MaybeUninit<S::Acc>>(),
                    len,
                );
                let carry = self.carries.add(lane);
                carry.write(scanner.run(
                    self.isa,
                    (!fresh).then(|| *carry),
                    slice::from_raw_parts(values, len),
                    results,
                ));
                if let Some(base) = base.map(|base| *base.add(lane)) {
                    self.isa.visit(results.assume_init_mut(), move |_, result| {
                        *result = scanner.combine(base, *result)
                    });
                }
            }
            tile
        }
    }

    /// Scans a tile row by row, and returns its results.
    ///
    /// # Safety
    /// As for [`along`](Self::along).
    unsafe fn across(
        &self,
        source: *const T,
        [lanes, len]: [usize; 2],
        fresh: bool,
        base: Option<*const S::Acc>,
    ) -> *const S::Acc {
        let (scanner, [pitch, tile_len]) = (self.scanner, self.size);
        let (source, step) = match self.gather {
            Some(_) => (self.staged.cast_const(), pitch as isize),
            None => (source, self.schedule.axis.strides[0]),
        };
        // SAFETY: the caller's duty. The carries are written before they are read, and the rows of
        // results lie apart from them and from each other.
        unsafe {
            let room = |at: *mut S::Acc, len| {
                slice::from_raw_parts_mut(at.cast::<MaybeUninit<S::Acc>>(), len)
            };
            let (carries, tile) = (self.carries, self.carries.add(pitch));
            if fresh {
                self.isa.visit(room(carries, lanes), move |lane, carry| {
                    _ = carry.write(scanner.load(*source.add(lane)))
                });
            } else if tile_len == 1 {
                self.isa.visit(room(carries, lanes).assume_init_mut(), move |lane, carry| {
                    *carry = scanner.combine(*carry, scanner.load(*source.add(lane)))
                });
            }
            if tile_len == 1 && base.is_none() {
                return carries;
            }
            let done = usize::from(fresh || tile_len == 1);
            ptr::copy_nonoverlapping(carries, tile, done * lanes);
            let rows = Rows { scanner, source, step, pitch, base, rows: done..len };
            if lanes >= VECTOR_LANES {
                self.isa.on_slice(
                    room(carries, (len + 1) * pitch),
                    #[inline(always)]
                    move |room| rows.scan_wide(room, lanes),
                );
                return tile;
            }
            let mut lane = 0;
            while lane < lanes {
                lane += match lanes - lane {
                    4.. => rows.scan_narrow::<4>(carries, lane),
                    3 => rows.scan_narrow::<3>(carries, lane),
                    2 => rows.scan_narrow::<2>(carries, lane),
                    _ => rows.scan_narrow::<1>(carries, lane),
                };
            }
            tile
        }
    }
}

/// Fewer lanes than this are quicker with their carries in registers than in vectors in memory.
const VECTOR_LANES: usize = 16;

/// Some rows of a tile. They are `step` apart in the input, and `pitch` apart in the results.
///
/// They are scanned in room that has a row of initialised carries and then the tile, whose rows
/// before these are initialised but have no base yet.
struct Rows<'r, T, S: Scanner<T>> {
    scanner: &'r S,
    source: *const T,
    step: isize,
    pitch: usize,
    base: Option<*const S::Acc>,
    rows: Range<usize>,
}

impl<T: Copy, S: Scanner<T>> Rows<'_, T, S> {
    /// # Safety
    /// The rows and the base are readable for `lanes`, and `room` is as above.
    #[inline(always)]
    unsafe fn scan_wide(self, room: &mut [MaybeUninit<S::Acc>], lanes: usize) {
        let Rows { scanner, source, step, pitch, base, rows } = self;
        // SAFETY: the caller's duty. Each row is made from the one before it in the room.
        unsafe {
            for row in rows.clone() {
                let (before, results) =
                    room.get_unchecked_mut(row * pitch..).split_at_mut_unchecked(pitch);
                for lane in 0..lanes {
                    let value = scanner.load(*source.offset(row as isize * step).add(lane));
                    let result = scanner.combine(before.get_unchecked(lane).assume_init(), value);
                    results.get_unchecked_mut(lane).write(result);
                }
            }
            room.copy_within(rows.end * pitch..rows.end * pitch + lanes, 0);
            let Some(base) = base else { return };
            for row in 1..rows.end + 1 {
                for lane in 0..lanes {
                    let result = room.get_unchecked_mut(row * pitch + lane).assume_init_mut();
                    *result = scanner.combine(*base.add(lane), *result);
                }
            }
        }
    }

    /// Scans `LANES` lanes from `first`.
    ///
    /// # Safety
    /// As for [`scan_wide`](Self::scan_wide), for those lanes.
    #[inline(never)]
    unsafe fn scan_narrow<const LANES: usize>(&self, room: *mut S::Acc, first: usize) -> usize {
        let &Rows { scanner, source, step, pitch, base, ref rows } = self;
        // SAFETY: the caller's duty.
        unsafe {
            let lanes = |row: usize| room.add(row * pitch + first).cast::<[S::Acc; LANES]>();
            let base = base.map(|base| *base.add(first).cast::<[S::Acc; LANES]>());
            let based = |carries: [S::Acc; LANES]| match base {
                Some(base) => array::from_fn(|lane| scanner.combine(base[lane], carries[lane])),
                None => carries,
            };
            let mut carries = *lanes(0);
            if rows.start > 0 {
                lanes(1).write(based(carries));
            }
            for row in rows.clone() {
                let values = source.offset(row as isize * step).add(first);
                carries = array::from_fn(|lane| {
                    scanner.combine(carries[lane], scanner.load(*values.add(lane)))
                });
                lanes(row + 1).write(based(carries));
            }
            lanes(0).write(carries);
        }
        LANES
    }
}
