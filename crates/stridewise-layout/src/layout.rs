//! The type, its invariants and the one function that checks them.

use core::{
    cmp::Ordering,
    hash::{Hash, Hasher},
};

use crate::{
    Axis, LayoutError, Result,
    dims::{Dim, Dims},
    shape::{PerAxis, element_count},
};

/// A map from coordinates to offsets: `offset + Σ coordinate × stride`, counted in elements.
///
/// Every layout keeps three invariants:
///
/// 1. Its rank is at most [`MAX_RANK`](crate::MAX_RANK), with one stride for each extent.
/// 2. The product of its non-zero extents fits `isize`.
/// 3. Every offset that it reaches fits `isize`. So wrapping arithmetic on offsets is exact.
///
/// The strides of an empty layout, and that of an axis of extent 1, may be anything. Equality
/// compares them all the same; [`canonical`](Self::canonical) clears them.
///
/// Logical order is row-major, whatever the strides.
///
/// ```
/// use stridewise_layout::Layout;
///
/// let reversed_rows = Layout::new([2, 3], [-3, 1], 3)?;
/// assert_eq!(reversed_rows.offset_of([1, 2])?, 2);
/// assert_eq!(reversed_rows, Layout::row_major([2, 3])?.flip(0)?);
/// # Ok::<(), stridewise_layout::LayoutError>(())
/// ```
pub struct Layout {
    pub(crate) dims: Dims,
    pub(crate) offset: isize,
    pub(crate) len: usize,
}

impl Clone for Layout {
    #[inline(always)]
    fn clone(&self) -> Layout {
        Layout { dims: self.dims.clone(), ..*self }
    }
}

impl PartialEq for Layout {
    #[inline]
    fn eq(&self, other: &Layout) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Layout {}

impl PartialOrd for Layout {
    fn partial_cmp(&self, other: &Layout) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Layout {
    fn cmp(&self, other: &Layout) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for Layout {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// Checks that `coords` name an element of `shape`.
#[inline]
pub fn check_coords(shape: &[usize], coords: &[usize]) -> Result<()> {
    check_rank("coordinates", coords.len(), shape.len())?;
    for (axis, (&index, &extent)) in coords.iter().zip(shape).enumerate() {
        if index >= extent {
            return Err(LayoutError::IndexOutOfRange { index, axis, extent });
        }
    }
    Ok(())
}

#[inline(always)]
pub(crate) fn check_rank(what: &'static str, found: usize, rank: usize) -> Result<()> {
    if found == rank { Ok(()) } else { Err(LayoutError::RankMismatch { what, found, rank }) }
}

/// A stride for an axis of `extent`. One that is never used need not fit.
pub(crate) fn narrow_stride(stride: i128, extent: usize, empty: bool) -> Result<isize> {
    match isize::try_from(stride) {
        Ok(stride) => Ok(stride),
        Err(_) if extent <= 1 || empty => Ok(0),
        Err(_) => Err(LayoutError::StrideOverflow { stride }),
    }
}

impl Layout {
    /// A layout with arbitrary strides, whose first element lies at `offset`.
    #[inline]
    pub fn new(
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
        offset: isize,
    ) -> Result<Layout> {
        let (shape, strides) = (shape.as_ref(), strides.as_ref());
        let len = element_count(shape)?;
        check_rank("strides", strides.len(), shape.len())?;
        if len > 0 {
            // By invariant 2 the extents less one add up to under 2^63, so this fits.
            let (mut low, mut high) = (offset as i128, offset as i128);
            for (&extent, &stride) in shape.iter().zip(strides) {
                let reach = (extent - 1) as i128 * stride as i128;
                *(if reach < 0 { &mut low } else { &mut high }) += reach;
            }
            if low < isize::MIN as i128 || high > isize::MAX as i128 {
                let (shape, strides) = (shape.to_vec(), strides.to_vec());
                return Err(LayoutError::OffsetOverflow { shape, strides, offset });
            }
        }
        Ok(Layout::assemble(shape.len(), |axis| (shape[axis], strides[axis]), offset, len))
    }

    /// The same shape and strides from another base offset.
    #[inline]
    pub fn with_offset(&self, offset: isize) -> Result<Layout> {
        Layout::new(self.shape(), self.strides(), offset)
    }

    /// Moves the layout to an offset that the caller knows to keep invariant 3.
    #[doc(hidden)]
    #[inline]
    pub fn rebase(&mut self, offset: isize) {
        self.offset = offset;
    }

    /// The same map with every stride that means nothing set to 0, and an empty layout's offset.
    #[must_use]
    pub fn canonical(&self) -> Layout {
        let mut canonical = self.clone();
        for (axis, &extent) in self.shape().iter().enumerate() {
            if extent == 1 || self.is_empty() {
                canonical.dims.set(axis, (extent, 0));
            }
        }
        if self.is_empty() {
            canonical.offset = 0;
        }
        canonical
    }

    /// The number of axes.
    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.dims.rank()
    }

    /// The number of elements: 1 at rank 0.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether some extent is 0.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The extent of each axis.
    #[inline(always)]
    pub fn shape(&self) -> &[usize] {
        self.dims.shape()
    }

    /// The stride of each axis.
    #[inline(always)]
    pub fn strides(&self) -> &[isize] {
        self.dims.strides()
    }

    /// The extents and strides as arrays, if the rank is `RANK`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn of_rank<const RANK: usize>(&self) -> Option<([usize; RANK], [isize; RANK])> {
        (self.rank() == RANK).then(|| self.dims.first())
    }

    /// The same for any rank up to `RANK`, which is at most 8. Axes of extent 1 fill the rest.
    #[doc(hidden)]
    #[inline(always)]
    pub fn up_to_rank<const RANK: usize>(&self) -> Option<([usize; RANK], [isize; RANK])> {
        (self.rank() <= RANK).then(|| self.dims.first())
    }

    /// The offset of the element whose coordinates are all 0.
    #[inline(always)]
    pub fn offset(&self) -> isize {
        self.offset
    }

    /// The extent of one axis.
    #[inline]
    pub fn extent(&self, axis: impl Axis) -> Result<usize> {
        Ok(self.dims.get(axis.resolve(self.rank())?).0)
    }

    /// The stride of one axis.
    #[inline]
    pub fn stride(&self, axis: impl Axis) -> Result<isize> {
        Ok(self.dims.get(axis.resolve(self.rank())?).1)
    }

    /// The offset of the element at `coords`.
    #[inline]
    pub fn offset_of(&self, coords: impl AsRef<[usize]>) -> Result<isize> {
        let coords = coords.as_ref();
        check_coords(self.shape(), coords)?;
        Ok(self.wrapping_offset_of(coords))
    }

    /// [`offset_of`](Self::offset_of) without the check: bad coordinates give a meaningless offset.
    #[inline]
    pub fn wrapping_offset_of(&self, coords: impl AsRef<[usize]>) -> isize {
        coords.as_ref().iter().zip(self.strides()).fold(self.offset, |offset, (&index, &stride)| {
            offset.wrapping_add(stride.wrapping_mul(index as isize))
        })
    }

    #[inline]
    fn key(&self) -> (&[usize], &[isize], isize) {
        (self.shape(), self.strides(), self.offset)
    }

    /// The extent and stride of each axis.
    #[inline(always)]
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = Dim> + Clone {
        self.shape().iter().copied().zip(self.strides().iter().copied())
    }

    /// The axes along which there is somewhere to go.
    #[inline(always)]
    pub(crate) fn moving_axes(&self) -> impl DoubleEndedIterator<Item = Dim> + Clone {
        self.axes().filter(|&(extent, _)| extent > 1)
    }

    /// Builds a layout that is known to keep the invariants. `axis` gives each extent and stride,
    /// last axis first.
    #[inline(always)]
    pub(crate) fn assemble(
        rank: usize,
        axis: impl FnMut(usize) -> Dim,
        offset: isize,
        len: usize,
    ) -> Layout {
        Layout { dims: Dims::from_fn(rank, axis), offset, len }
    }

    /// Builds and checks a layout from the extent and stride of each axis.
    pub(crate) fn from_axes(axes: impl IntoIterator<Item = Dim>, offset: isize) -> Result<Layout> {
        let (shape, strides): (PerAxis<_>, PerAxis<_>) = axes.into_iter().unzip();
        Layout::new(shape, strides, offset)
    }
}
