//! The random-access output iterator.

use core::{
    cmp::Ordering,
    fmt,
    ops::{Add, AddAssign, Range, Sub, SubAssign},
};

use stridewise_access::iter::Iter;

use crate::{
    OutputError, Result, Slots,
    locate::Locator,
    sink::{Duplicate, Sink},
};

/// A write-only cursor over an output. Made by [`Output::writer`](crate::Output::writer).
///
/// Positions count from the start of the whole output, also after a split. A writer is not
/// `Clone`, so `+` and `-` consume it.
///
/// # Panics
/// On writing outside its [`range`](Self::range), and if the position overflows `isize`.
///
/// ```
/// use stridewise_output::{Output, ViewMut};
///
/// let mut data = [0; 6];
/// let columns = ViewMut::row_major(&mut data, [2, 3])?.transpose();
/// let (mut front, back) = columns.transform(|x: i32| -x).writer().split_at(2)?;
/// let mut back = back + 1;
/// front.push(1);
/// front.push(2);
/// back.write(4);
/// assert!(front < back && back.distance_from(&front) == Some(1));
/// assert_eq!(data, [-1, 0, 0, -2, -4, 0]);
/// # Ok::<(), stridewise_output::OutputError>(())
/// ```
// Invariant: `range` holds positions of `sink` whose places no other writer can reach.
#[must_use = "an output does nothing until it is written to"]
pub struct Writer<S> {
    sink: S,
    locator: Locator,
    range: Range<usize>,
    position: isize,
}

#[cold]
#[inline(never)]
#[track_caller]
fn outside(position: isize, offset: isize, start: usize, end: usize) -> ! {
    let position = position as i128 + offset as i128;
    panic!("position {position} is out of range for a writer over {start}..{end}")
}

impl<S: Sink> Writer<S> {
    #[inline(always)]
    pub(crate) fn new(sink: S) -> Self {
        let (locator, range) = (Locator::new(sink.layout()), 0..sink.layout().len());
        Writer { sink, locator, range, position: 0 }
    }

    /// Where the writer stands. That may be outside its range.
    #[inline(always)]
    pub fn position(&self) -> isize {
        self.position
    }

    /// The positions that it may write.
    #[inline(always)]
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Writes at the current position.
    #[inline(always)]
    #[track_caller]
    pub fn write(&mut self, value: S::Value) {
        self.write_at(0, value);
    }

    /// Writes at the current position and steps on.
    #[inline(always)]
    #[track_caller]
    pub fn push(&mut self, value: S::Value) {
        self.write(value);
        // The position was just written, so it is below `isize::MAX`.
        self.position += 1;
    }

    /// Writes `offset` positions away, without moving.
    #[inline(always)]
    #[track_caller]
    pub fn write_at(&mut self, offset: isize, value: S::Value) {
        let Range { start, end } = self.range;
        let position = match self.position.checked_add(offset) {
            Some(position) if (start..end).contains(&(position as usize)) => position as usize,
            _ => outside(self.position, offset, start, end),
        };
        let offset = self.locator.offset_in(&self.sink, position);
        // SAFETY: the position is in `range`.
        unsafe { self.sink.put(offset, value) }
    }

    /// Moves one position on.
    #[inline(always)]
    #[track_caller]
    pub fn step(&mut self) {
        *self += 1;
    }

    /// Moves one position back.
    #[inline(always)]
    #[track_caller]
    pub fn step_back(&mut self) {
        *self -= 1;
    }

    /// How many steps lead from `origin` to `self`; `None` for a writer of another output, or if
    /// the number does not fit.
    pub fn distance_from(&self, origin: &Self) -> Option<isize> {
        self.position.checked_sub(origin.position).filter(|_| self.shares_output_with(origin))
    }

    /// Two writers: for the first `mid` positions of the range, and for the rest. Each stands at
    /// its start, with its own clone of any closure. A scatter with a repeated index is an error.
    pub fn split_at(self, mid: usize) -> Result<(Self, Self)>
    where
        S: Duplicate,
    {
        self.sink.check_disjoint()?;
        if mid > self.range.len() {
            return Err(OutputError::SplitOutOfRange { mid, len: self.range.len() });
        }
        let (Range { start, end }, locator) = (self.range, self.locator);
        let part = |sink, range: Range<usize>| Writer {
            sink,
            locator,
            position: range.start as isize,
            range,
        };
        // SAFETY: the ranges are disjoint, so their places are; a writer never finishes its sink.
        let twin = unsafe { self.sink.duplicate() };
        Ok((part(twin, start..start + mid), part(self.sink, start + mid..end)))
    }

    /// One [`Slot`](crate::Slot) for each position of the range, to zip with any serial or
    /// parallel iterator. A scatter with a repeated index is an error.
    pub fn slots(&mut self) -> Result<Iter<Slots<'_, S>>> {
        self.sink.check_disjoint()?;
        // SAFETY: the range's places are distinct and this writer's, which is borrowed mutably.
        Ok(unsafe { Slots::of(&self.sink, self.range()) })
    }

    fn shares_output_with(&self, other: &Self) -> bool {
        self.sink.address() == other.sink.address() && self.sink.layout() == other.sink.layout()
    }
}

impl<S> AddAssign<isize> for Writer<S> {
    #[inline(always)]
    #[track_caller]
    fn add_assign(&mut self, count: isize) {
        self.position = self.position.strict_add(count);
    }
}

impl<S> SubAssign<isize> for Writer<S> {
    #[inline(always)]
    #[track_caller]
    fn sub_assign(&mut self, count: isize) {
        self.position = self.position.strict_sub(count);
    }
}

impl<S> Add<isize> for Writer<S> {
    type Output = Self;

    #[inline(always)]
    #[track_caller]
    fn add(mut self, count: isize) -> Self {
        self += count;
        self
    }
}

impl<S> Sub<isize> for Writer<S> {
    type Output = Self;

    #[inline(always)]
    #[track_caller]
    fn sub(mut self, count: isize) -> Self {
        self -= count;
        self
    }
}

impl<S: Sink> PartialEq for Writer<S> {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

/// By position. Writers of different outputs are unordered.
impl<S: Sink> PartialOrd for Writer<S> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.shares_output_with(other).then(|| self.position.cmp(&other.position))
    }
}

impl<S> fmt::Debug for Writer<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Writer({} in {:?})", self.position, self.range)
    }
}
