//! Linear positions to coordinates and back.

use stridewise_layout::plumbing::{PerAxis, check_coords, element_count, per_axis};

use crate::{Coords, IndexError, Result, divisor::Divisor, error::check_position};

/// The row-major position of `coords` in `shape`.
#[inline]
pub fn ravel(shape: impl AsRef<[usize]>, coords: impl AsRef<[usize]>) -> Result<usize> {
    let (shape, coords) = (shape.as_ref(), coords.as_ref());
    element_count(shape)?;
    check_coords(shape, coords)?;
    Ok(shape.iter().zip(coords).fold(0, |position, (extent, index)| position * extent + index))
}

/// The coordinates of a row-major position in `shape`. For many, use an [`Unraveller`].
#[inline]
pub fn unravel(shape: impl AsRef<[usize]>, mut position: usize) -> Result<Coords> {
    let shape = shape.as_ref();
    check_position(position, element_count(shape)?)?;
    let mut coords = per_axis(shape.len(), |_| 0);
    for (index, extent) in coords.iter_mut().zip(shape).rev() {
        (position, *index) = (position / extent, position % extent);
    }
    Ok(Coords(coords))
}

/// [`unravel`] prepared for one shape, so that it needs no hardware division.
///
/// ```
/// use stridewise_index::Unraveller;
///
/// let mut coords = [0; 6];
/// Unraveller::new([2, 3, 4])?.unravel_batch(&[7, 23], &mut coords)?;
/// assert_eq!(coords, [0, 1, 3, 1, 2, 3]);
/// # Ok::<(), stridewise_index::IndexError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Unraveller {
    extents: PerAxis<Divisor>,
    len: usize,
}

impl Unraveller {
    /// Prepares for `shape`.
    pub fn new(shape: impl AsRef<[usize]>) -> Result<Unraveller> {
        let shape = shape.as_ref();
        let len = element_count(shape)?;
        Ok(Unraveller { extents: shape.iter().map(|&extent| Divisor::new(extent)).collect(), len })
    }

    /// The coordinates of one position.
    #[inline]
    pub fn unravel(&self, position: usize) -> Result<Coords> {
        check_position(position, self.len)?;
        let mut coords = per_axis(self.extents.len(), |_| 0);
        split(&self.extents, position, &mut coords);
        Ok(Coords(coords))
    }

    /// Writes the coordinates of each position, one after another: `rank` numbers for each.
    /// On an error nothing is written.
    pub fn unravel_batch(&self, positions: &[usize], coords: &mut [usize]) -> Result<()> {
        let rank = self.extents.len();
        if positions.len().checked_mul(rank) != Some(coords.len()) {
            let (positions, found) = (positions.len(), coords.len());
            return Err(IndexError::BatchSize { positions, rank, found });
        }
        // The top bit tells of any position at or past `len`, in a loop that vectorises.
        let last = self.len.wrapping_sub(1);
        let signs = positions.iter().fold(0, |signs, &at| signs | at | last.wrapping_sub(at));
        if (signs as isize) < 0 {
            positions.iter().try_for_each(|&position| check_position(position, self.len))?;
        }
        match rank {
            0 => {}
            1 => coords.copy_from_slice(positions),
            2 => self.batch_of_rank::<2>(positions, coords),
            3 => self.batch_of_rank::<3>(positions, coords),
            4 => self.batch_of_rank::<4>(positions, coords),
            5 => self.batch_of_rank::<5>(positions, coords),
            6 => self.batch_of_rank::<6>(positions, coords),
            _ => batch(&self.extents, positions, coords),
        }
        Ok(())
    }

    /// With a constant rank the divisors stay in registers.
    fn batch_of_rank<const RANK: usize>(&self, positions: &[usize], coords: &mut [usize]) {
        let extents: [Divisor; RANK] = core::array::from_fn(|axis| self.extents[axis]);
        if self.len <= 1 << 31 {
            batch(&extents.map(Divisor::unshifted), positions, coords);
        } else {
            batch(&extents, positions, coords);
        }
    }
}

#[inline(always)]
fn batch(extents: &[Divisor], positions: &[usize], coords: &mut [usize]) {
    for (&position, coords) in positions.iter().zip(coords.chunks_exact_mut(extents.len())) {
        split(extents, position, coords);
    }
}

#[inline(always)]
fn split(extents: &[Divisor], mut position: usize, coords: &mut [usize]) {
    for axis in (1..extents.len()).rev() {
        (position, coords[axis]) = extents[axis].div_rem(position);
    }
    if let Some(slowest) = coords.first_mut() {
        *slowest = position;
    }
}
