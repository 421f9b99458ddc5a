//! Coordinates that advance by carrying.

use core::{array, mem};

use stridewise_layout::{
    Layout,
    plumbing::{PerAxis, per_axis},
};

use crate::{
    Coords, Loop, Result,
    error::check_position,
    nest::{axis_loops, stepped},
};

#[derive(Clone, Copy, Debug)]
pub struct Wheel<const N: usize> {
    axis: Loop<N>,
    index: usize,
}

impl<const N: usize> Wheel<N> {
    #[inline(always)]
    fn new(axis: Loop<N>) -> Self {
        Wheel { axis, index: 0 }
    }

    /// Moves on by one, or back to 0, and tells whether the next wheel can stay.
    #[inline(always)]
    fn turn(&mut self, offsets: &mut [isize; N]) -> bool {
        if self.index + 1 < self.axis.extent {
            self.index += 1;
            *offsets = stepped(*offsets, self.axis.strides, 1);
            return true;
        }
        *offsets = stepped(*offsets, self.axis.strides, self.index.wrapping_neg());
        self.index = 0;
        false
    }

    /// Takes this wheel's digit off `position`. Small positions skip the division.
    #[inline]
    fn digit(&self, position: &mut usize) -> usize {
        let (whole, extent) = (*position, self.axis.extent.max(1));
        let (rest, digit) =
            if whole < extent { (0, whole) } else { (whole / extent, whole % extent) };
        *position = rest;
        digit
    }
}

/// Where an odometer keeps all its wheels but the two fastest, slowest first.
pub trait Wheels<const N: usize>: Clone + Send + Sync {
    /// The wheels.
    fn all(&self) -> &[Wheel<N>];
    /// The wheels, to turn.
    fn all_mut(&mut self) -> &mut [Wheel<N>];

    /// Turns them on by one position, and tells whether there was one.
    #[inline(always)]
    fn advance(&mut self, offsets: &mut [isize; N]) -> bool {
        carry(self.all_mut(), offsets)
    }
}

/// Wheels for any rank.
pub type AnyRank<const N: usize> = PerAxis<Wheel<N>>;

impl<const N: usize> Wheels<N> for AnyRank<N> {
    #[inline(always)]
    fn all(&self) -> &[Wheel<N>] {
        self
    }

    #[inline(always)]
    fn all_mut(&mut self) -> &mut [Wheel<N>] {
        self
    }

    /// The compiler keeps a whole struct in memory if any part of it is indexed at run time. So the
    /// list is moved out of the walk for as long as it is used.
    #[inline(always)]
    fn advance(&mut self, offsets: &mut [isize; N]) -> bool {
        let mut apart = mem::take(self);
        let has_moved = carry(&mut apart, offsets);
        // The stand-in holds no heap, and a drop would take its address.
        mem::forget(mem::replace(self, apart));
        has_moved
    }
}

/// Wheels with no heap, for a walk of `RANK` loops. The last three are the walk's innermost loop
/// and the two fastest wheels, so they are not used here.
#[derive(Clone, Copy, Debug)]
pub struct FixedRank<const RANK: usize>([Wheel<1>; RANK]);

impl<const RANK: usize> Wheels<1> for FixedRank<RANK> {
    #[inline(always)]
    fn all(&self) -> &[Wheel<1>] {
        &self.0[..RANK.saturating_sub(3)]
    }

    #[inline(always)]
    fn all_mut(&mut self) -> &mut [Wheel<1>] {
        &mut self.0[..RANK.saturating_sub(3)]
    }
}

/// The coordinates and offsets of one position in `N` layouts. It divides only to seek.
///
/// ```
/// use stridewise_index::{Layout, Odometer};
///
/// let mut odometer = Odometer::new([&Layout::column_major([2, 3])?])?;
/// odometer.seek(2)?;
/// assert!(odometer.advance());
/// assert_eq!(odometer.coords(), [1, 0]);
/// assert_eq!(odometer.offsets(), [1]);
/// # Ok::<(), stridewise_index::IndexError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Odometer<const N: usize, W = AnyRank<N>> {
    offsets: [isize; N],
    // These two are kept out of the list, so that the common steps touch no memory.
    fastest: Wheel<N>,
    second: Wheel<N>,
    slower: W,
    rank: usize,
    len: usize,
}

impl<const N: usize> Odometer<N> {
    /// Starts at position 0 of layouts of one shape, which must not be empty.
    pub fn new(layouts: [&Layout; N]) -> Result<Self> {
        let loops: PerAxis<_> = axis_loops(layouts)?.collect();
        check_position(0, layouts[0].len())?;
        Ok(Self::from_loops(&loops, layouts.map(Layout::offset)))
    }

    #[inline(always)]
    pub(crate) fn of_loop(axis: Loop<N>, offsets: [isize; N]) -> Self {
        let (fastest, second) = (Wheel::new(axis), Wheel::new(Loop::ONCE));
        Odometer { offsets, fastest, second, slower: PerAxis::new(), rank: 1, len: axis.extent }
    }

    #[inline(always)]
    pub(crate) fn from_loops(loops: &[Loop<N>], offsets: [isize; N]) -> Self {
        let (&fastest, slower) = loops.split_last().unwrap_or((&Loop::ONCE, &[]));
        let (&second, slower) = slower.split_last().unwrap_or((&Loop::ONCE, &[]));
        let mut odometer = Odometer { rank: loops.len(), ..Odometer::of_loop(fastest, offsets) };
        odometer.second = Wheel::new(second);
        odometer.len *= second.extent;
        for &axis in slower {
            odometer.slower.push(Wheel::new(axis));
            odometer.len *= axis.extent;
        }
        odometer
    }
}

impl<const RANK: usize> Odometer<1, FixedRank<RANK>> {
    /// Over all of `loops` but the last.
    #[inline(always)]
    pub(crate) fn around(loops: [Loop<1>; RANK]) -> Self {
        let outer = &loops[..RANK.saturating_sub(1)];
        let from_end = |count| RANK.checked_sub(count).map_or(Loop::ONCE, |axis| loops[axis]);
        Odometer {
            offsets: [0],
            fastest: Wheel::new(from_end(2)),
            second: Wheel::new(from_end(3)),
            slower: FixedRank(array::from_fn(|axis| Wheel::new(loops[axis]))),
            rank: outer.len(),
            len: outer.iter().map(|each| each.extent).product(),
        }
    }
}

/// An odometer that goes over its fastest wheel in sweeps, and is then dropped.
///
/// It holds the list of wheels by reference. So its other numbers can be in registers, and a walk of
/// few loops, as most small views have, never copies the list.
pub(crate) struct Sweeper<'w, const N: usize> {
    offsets: [isize; N],
    fastest: Wheel<N>,
    second: Wheel<N>,
    slower: &'w mut [Wheel<N>],
}

impl<const N: usize> Sweeper<'_, N> {
    /// The offsets here, and the loop that takes the fastest wheel from here to its end.
    #[inline(always)]
    pub fn sweep(&self) -> ([isize; N], Loop<N>) {
        let Wheel { axis, index } = self.fastest;
        (self.offsets, Loop { extent: axis.extent - index, ..axis })
    }

    /// Goes to the start of the next sweep.
    #[inline(always)]
    pub fn carry(&mut self) {
        let index = mem::take(&mut self.fastest.index);
        self.offsets = stepped(self.offsets, self.fastest.axis.strides, index.wrapping_neg());
        if !self.second.turn(&mut self.offsets) {
            carry(self.slower, &mut self.offsets);
        }
    }
}

/// Turns the slower wheels on by one position, and tells whether there was one.
#[inline(always)]
fn carry<const N: usize>(slower: &mut [Wheel<N>], offsets: &mut [isize; N]) -> bool {
    for wheel in slower.iter_mut().rev() {
        if wheel.turn(offsets) {
            return true;
        }
    }
    false
}

impl<const N: usize, W: Wheels<N>> Odometer<N, W> {
    /// Leaves the list of wheels in `room`.
    #[inline(always)]
    pub(crate) fn into_sweeper(self, room: &mut Option<W>) -> Sweeper<'_, N> {
        let Odometer { offsets, fastest, second, slower, .. } = self;
        if slower.all().is_empty() {
            // It holds no heap, and a drop would take its address.
            mem::forget(slower);
            return Sweeper { offsets, fastest, second, slower: &mut [] };
        }
        Sweeper { offsets, fastest, second, slower: room.insert(slower).all_mut() }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Steps to the next position. From the last it returns `false` and starts over.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        self.fastest.turn(&mut self.offsets)
            || self.second.turn(&mut self.offsets)
            || self.slower.advance(&mut self.offsets)
    }

    /// Adds 1 to each offset, and returns them as they were.
    #[inline(always)]
    pub(crate) fn shift(&mut self) -> [isize; N] {
        let shifted = stepped(self.offsets, [1; N], 1);
        mem::replace(&mut self.offsets, shifted)
    }

    /// Jumps to any position in O(rank).
    pub fn seek(&mut self, position: usize) -> Result<()> {
        check_position(position, self.len)?;
        self.seek_wrapping(position);
        Ok(())
    }

    pub(crate) fn seek_wrapping(&mut self, mut position: usize) {
        let slower = self.slower.all_mut().iter_mut().rev();
        for wheel in [&mut self.fastest, &mut self.second].into_iter().chain(slower) {
            let index = wheel.digit(&mut position);
            self.offsets =
                stepped(self.offsets, wheel.axis.strides, index.wrapping_sub(wheel.index));
            wheel.index = index;
        }
    }

    /// The offsets at another position, without moving.
    pub(crate) fn peek(&self, mut position: usize) -> [isize; N] {
        self.wheels().rev().fold(self.offsets, |offsets, wheel| {
            let index = wheel.digit(&mut position);
            stepped(offsets, wheel.axis.strides, index.wrapping_sub(wheel.index))
        })
    }

    /// The linear position.
    pub fn position(&self) -> usize {
        self.wheels().fold(0, |position, wheel| position * wheel.axis.extent + wheel.index)
    }

    /// The position along each axis.
    #[inline]
    pub fn coords(&self) -> Coords {
        let slower = self.slower.all();
        let fast = |axis| if axis + 1 == self.rank { &self.fastest } else { &self.second };
        Coords(per_axis(self.rank, |axis| slower.get(axis).unwrap_or(fast(axis)).index))
    }

    /// Each operand's offset.
    #[inline(always)]
    pub fn offsets(&self) -> [isize; N] {
        self.offsets
    }

    fn wheels(&self) -> impl DoubleEndedIterator<Item = &Wheel<N>> {
        self.slower.all().iter().chain([&self.second, &self.fastest])
    }
}
