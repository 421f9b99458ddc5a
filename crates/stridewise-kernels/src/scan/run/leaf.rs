//! A scan's arithmetic, as its driver calls it.

use std::slice;

use bytemuck::NoUninit;

use crate::engine::{Isa, Region, Tile, place_for};
use crate::ops::Accumulate;
use crate::scan::leaves::{ScanLeaf, Scanner, Sweep, scan_tile};

#[derive(Clone, Copy)]
pub(crate) enum AnyScan<'l> {
    BuiltIn(&'static ScanLeaf),
    Closure(&'l dyn ClosureScan),
}

/// A [`Sweep`] in scratch, with room for a loader.
#[derive(Clone, Copy)]
pub(crate) struct ScanStep {
    pub(super) isa: Isa,
    pub(super) across: bool,
    pub(super) height: usize,
    pub(super) carries: Region,
    pub(super) fresh: bool,
    pub(super) bases: Option<Region>,
    pub(super) results: Region,
    pub(super) pitch: usize,
    pub(super) loaded: Region,
}

impl ScanStep {
    /// # Safety
    /// The regions are apart, are this thread's but for the bases, and are full of valid `C`s.
    unsafe fn sweep<'s, C>(self, lanes: usize, results: usize) -> Sweep<'s, C, C> {
        let ScanStep { isa, across, height, fresh, pitch, .. } = self;
        let start =
            |region: Region, len: usize| place_for::<C>(region.front(len * size_of::<C>()).start());
        // SAFETY: each slice is checked to lie in its region.
        unsafe {
            let carries = slice::from_raw_parts_mut(start(self.carries, lanes), lanes);
            let bases = self.bases.map(|bases| slice::from_raw_parts(start(bases, lanes), lanes));
            let results = slice::from_raw_parts_mut(start(self.results, results), results);
            Sweep { isa, across, height, carries, fresh, bases, results, pitch }
        }
    }
}

/// A user's scan with its type erased. Its carries are its values.
pub(crate) trait ClosureScan: Sync {
    fn width(&self) -> usize;

    /// # Safety
    /// As for [`AnyScan::scan`].
    unsafe fn scan(&self, tile: &Tile<'_>, step: ScanStep, lanes: usize);

    /// # Safety
    /// As for [`AnyScan::join`].
    unsafe fn join(&self, earlier: *const u8, later: *mut u8, count: usize);

    /// # Safety
    /// There is aligned room for `count` values.
    unsafe fn fill_identity(&self, room: *mut u8, count: usize);
}

impl<T: Copy + Sync, C: Fn(T, T) -> T + Sync> Scanner for Accumulate<T, C> {
    type Value = T;
    type Carry = T;
    type Result = T;

    #[inline(always)]
    fn lift(&self, value: T) -> T {
        value
    }

    #[inline(always)]
    fn combine(&self, earlier: T, later: T) -> T {
        (self.combine)(earlier, later)
    }

    #[inline(always)]
    fn lower(&self, carry: T) -> T {
        carry
    }
}

impl<T: NoUninit + Sync, C: Fn(T, T) -> T + Sync> ClosureScan for Accumulate<T, C> {
    fn width(&self) -> usize {
        size_of::<T>()
    }

    unsafe fn scan(&self, tile: &Tile<'_>, step: ScanStep, lanes: usize) {
        // SAFETY: the caller vouches that the tile and the regions hold `T`s.
        unsafe { scan_tile(self, tile.assume(), step.sweep(lanes, tile.rows() * step.pitch)) }
    }

    unsafe fn join(&self, earlier: *const u8, later: *mut u8, count: usize) {
        let (earlier, later) = (place_for::<T>(earlier), place_for::<T>(later));
        // SAFETY: the caller vouches for `count` of each.
        (0..count).for_each(|at| unsafe {
            *later.add(at) = (self.combine)(*earlier.add(at), *later.add(at))
        });
    }

    unsafe fn fill_identity(&self, room: *mut u8, count: usize) {
        // SAFETY: the caller vouches for the room.
        (0..count).for_each(|at| unsafe { place_for::<T>(room).add(at).write(self.identity) });
    }
}

impl AnyScan<'_> {
    pub(super) fn carry_bytes(self) -> usize {
        match self {
            AnyScan::BuiltIn(leaf) => leaf.carry_bytes,
            AnyScan::Closure(scan) => scan.width(),
        }
    }

    pub(super) fn result_bytes(self) -> usize {
        match self {
            AnyScan::BuiltIn(leaf) => leaf.result_bytes,
            AnyScan::Closure(scan) => scan.width(),
        }
    }

    /// The size of a value once it is loaded, or 0 if it is read as it is.
    pub(super) fn loaded_bytes(self) -> usize {
        let AnyScan::BuiltIn(ScanLeaf { loader: Some(loader), .. }) = self else { return 0 };
        loader.width
    }

    /// The leaf that redoes the scan if this one's results cannot be trusted.
    pub(super) fn careful(self) -> Option<AnyScan<'static>> {
        let AnyScan::BuiltIn(leaf) = self else { return None };
        leaf.careful.map(AnyScan::BuiltIn)
    }

    /// Whether [`finish`](Self::finish) may refuse results.
    pub(super) fn may_be_wrong(self) -> bool {
        matches!(self, AnyScan::BuiltIn(leaf) if leaf.careful.is_some() || leaf.gives_up)
    }

    pub(super) fn prefetches(self) -> bool {
        matches!(self, AnyScan::BuiltIn(ScanLeaf { prefetches: true, .. }))
    }

    pub(super) fn splits(self) -> bool {
        !matches!(self, AnyScan::BuiltIn(ScanLeaf { splits: false, .. }))
    }

    /// Makes a closure's carries and results valid before they are first borrowed.
    ///
    /// # Safety
    /// The regions are this thread's.
    pub(super) unsafe fn prepare(self, regions: [Region; 2]) {
        if let AnyScan::Closure(scan) = self {
            // SAFETY: that many fit.
            regions.iter().for_each(|it| unsafe {
                scan.fill_identity(it.start(), it.len / scan.width().max(1))
            });
        }
    }

    /// # Safety
    /// The region is this thread's.
    pub(super) unsafe fn fill_identity(self, room: Region, count: usize) {
        let room = room.front(count * self.result_bytes());
        // SAFETY: the room was just checked.
        unsafe {
            match self {
                AnyScan::BuiltIn(leaf) => leaf.scan.fill_identity(room.bytes()),
                AnyScan::Closure(scan) => scan.fill_identity(room.start(), count),
            }
        }
    }

    /// # Safety
    /// The tile holds the leaf's values. The regions are apart and [prepared](Self::prepare), and
    /// nothing else writes them.
    pub(super) unsafe fn scan(self, tile: &Tile<'_>, step: ScanStep) {
        let lanes = if step.across { tile.len() } else { tile.rows() };
        // SAFETY: a scan's values have no padding, so its scratch is always initialised bytes.
        unsafe {
            match self {
                AnyScan::Closure(scan) => scan.scan(tile, step, lanes),
                AnyScan::BuiltIn(leaf) => {
                    let loaded =
                        leaf.loader.map(|loader| loader.load(step.isa, tile, step.loaded.bytes()));
                    let sweep = step.sweep(
                        lanes * leaf.carry_bytes,
                        tile.rows() * step.pitch * leaf.result_bytes,
                    );
                    leaf.scan.scan(loaded.as_ref().unwrap_or(tile), sweep);
                }
            }
        }
    }

    /// Completes `count` results, and says whether to keep them.
    ///
    /// # Safety
    /// The region is this thread's.
    pub(super) unsafe fn finish(self, isa: Isa, results: Region, count: usize) -> bool {
        let AnyScan::BuiltIn(leaf) = self else { return true };
        // SAFETY: nothing else uses it.
        let results = unsafe { results.front(count * leaf.result_bytes).bytes() };
        // Otherwise the values are too narrow to leave the range on the way.
        leaf.scan.finish(isa, results) || !self.may_be_wrong()
    }

    /// Combines each of `count` carries into the same place of `later`.
    ///
    /// # Safety
    /// Both start with that many, apart from each other, and no other thread uses them.
    pub(super) unsafe fn join(self, earlier: Region, later: Region, count: usize) {
        let [earlier, later] = [earlier, later].map(|it| it.front(count * self.carry_bytes()));
        // SAFETY: both were just checked.
        unsafe {
            match self {
                AnyScan::BuiltIn(leaf) => leaf.scan.join(earlier.bytes(), later.bytes()),
                AnyScan::Closure(scan) => scan.join(earlier.start(), later.start(), count),
            }
        }
    }
}
