//! The minimal owned array in which kernels return their results.

use alloc::vec::{self, Vec};
use core::{
    ops::{Index, IndexMut},
    ptr::NonNull,
    slice,
};

use bytemuck::{Zeroable, allocation::try_zeroed_vec};
use stridewise_layout::{Extent, Extents, Layout, plumbing::per_axis};

use crate::{
    AccessError, Result, View, ViewMut, ViewOf, bounds::offset_or_panic, origin::Origin,
    view::row_major_of,
};

/// A `Vec` with a row-major shape. Its layout operations, such as
/// [`transpose`](Self::transpose), return shared views of it; for mutable ones start from
/// [`view_mut`](Self::view_mut).
///
/// The one element of a tensor of rank 0, such as a sum over all axes, is `tensor[[]]`.
///
/// ```
/// use stridewise_access::Tensor;
///
/// let mut tensor = Tensor::from_vec(vec![1, 2, 3, 4], [2, 2])?;
/// tensor[[1, 0]] = 9;
/// assert_eq!(tensor.into_vec(), [1, 2, 9, 4]);
/// # Ok::<(), stridewise_access::AccessError>(())
/// ```
// Invariant: `layout` is `Layout::row_major` of a shape with `data.len()` elements.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tensor<T> {
    data: Vec<T>,
    pub(crate) layout: Layout,
}

/// An empty `Vec` with room for `len` elements, or an error in place of an abort.
#[inline]
pub fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let mut data = Vec::new();
    match data.try_reserve_exact(len) {
        Ok(()) => Ok(data),
        Err(_) => Err(AccessError::AllocationFailed { len, width: size_of::<T>() }),
    }
}

impl<T> Tensor<T> {
    /// Takes over `data` without a copy. Its length must be the shape's.
    pub fn from_vec(data: Vec<T>, shape: impl Extents) -> Result<Self> {
        Ok(Tensor { layout: row_major_of(data.len(), shape.as_ref())?, data })
    }

    /// Assembles a tensor without a check.
    ///
    /// # Safety
    /// `layout` is [`Layout::row_major`] of a shape with as many elements as `data` has.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn from_parts(data: Vec<T>, layout: Layout) -> Self {
        Tensor { data, layout }
    }

    /// A tensor with `value` everywhere.
    pub fn full(shape: impl Extents, value: T) -> Result<Self>
    where
        T: Clone,
    {
        let layout = Layout::row_major(shape)?;
        let mut data = reserve(layout.len())?;
        data.resize(layout.len(), value);
        Ok(Tensor { data, layout })
    }

    /// A tensor of zeros. The allocator gives zeroed memory, so a large one is not written twice.
    ///
    /// ```
    /// # use stridewise_access::Tensor;
    /// assert_eq!(Tensor::<f32>::zeros([2, 2])?.as_slice(), [0.0; 4]);
    /// # Ok::<(), stridewise_access::AccessError>(())
    /// ```
    pub fn zeros(shape: impl Extents) -> Result<Self>
    where
        T: Zeroable,
    {
        let layout = Layout::row_major(shape)?;
        let (len, width) = (layout.len(), size_of::<T>());
        let data = try_zeroed_vec(len).or(Err(AccessError::AllocationFailed { len, width }))?;
        Ok(Tensor { data, layout })
    }

    /// A tensor with `element(coords)` at each position, called in logical order.
    ///
    /// ```
    /// use stridewise_access::Tensor;
    ///
    /// let table = Tensor::from_fn([2, 3], |at| 10 * at[0] + at[1])?;
    /// assert_eq!(table.as_slice(), [0, 1, 2, 10, 11, 12]);
    /// assert_eq!(table.into_shape([-1, 2])?[[1, 1]], 10);
    /// # Ok::<(), stridewise_access::AccessError>(())
    /// ```
    pub fn from_fn(shape: impl Extents, mut element: impl FnMut(&[usize]) -> T) -> Result<Self> {
        let layout = Layout::row_major(shape)?;
        let (mut data, mut coords) = (reserve(layout.len())?, per_axis(layout.rank(), |_| 0));
        for _ in 0..layout.len() {
            data.push(element(&coords));
            for (coord, &extent) in coords.iter_mut().zip(layout.shape()).rev() {
                *coord += 1;
                if *coord < extent {
                    break;
                }
                *coord = 0;
            }
        }
        Ok(Tensor { data, layout })
    }

    /// The same elements in another shape, without a copy. One extent may be -1, to be inferred.
    pub fn into_shape(self, shape: impl IntoIterator<Item = impl Extent>) -> Result<Self> {
        Self::from_vec(self.data, self.layout.reshape(shape)?.shape())
    }

    /// Gives up the elements, in logical order, without a copy.
    pub fn into_vec(self) -> Vec<T> {
        self.data
    }

    /// The elements in logical order.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.data
    }

    /// The elements in logical order.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// A shared view of the whole tensor.
    #[inline]
    pub fn view(&self) -> View<'_, T> {
        let origin = Origin::new(NonNull::from(self.as_slice()).cast());
        ViewOf { origin, layout: self.layout.clone() }
    }

    /// A mutable view of the whole tensor.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        let origin = Origin::new(NonNull::from(self.as_mut_slice()).cast());
        ViewOf { origin, layout: self.layout.clone() }
    }

    /// The row-major layout.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The extent of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.layout.rank()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.data.len()
    }

    /// Whether there is no element.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// The elements in logical order.
    pub fn iter(&self) -> slice::Iter<'_, T> {
        self.data.iter()
    }

    /// The elements in logical order.
    pub fn iter_mut(&mut self) -> slice::IterMut<'_, T> {
        self.data.iter_mut()
    }
}

impl<T, const RANK: usize> Index<[usize; RANK]> for Tensor<T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, coords: [usize; RANK]) -> &T {
        &self.data[offset_or_panic(&self.layout, coords) as usize]
    }
}

impl<T, const RANK: usize> IndexMut<[usize; RANK]> for Tensor<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, coords: [usize; RANK]) -> &mut T {
        &mut self.data[offset_or_panic(&self.layout, coords) as usize]
    }
}

impl<T> IntoIterator for Tensor<T> {
    type Item = T;
    type IntoIter = vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.data.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Tensor<T> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Tensor<T> {
    type Item = &'a mut T;
    type IntoIter = slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T> From<Vec<T>> for Tensor<T> {
    /// A tensor of rank 1, without a copy.
    ///
    /// # Panics
    /// If there are more than `isize::MAX` elements, which only a zero-sized type allows.
    fn from(data: Vec<T>) -> Self {
        let len = data.len();
        Tensor::from_vec(data, [len]).expect("a tensor has at most isize::MAX elements")
    }
}

impl<T> From<Tensor<T>> for Vec<T> {
    fn from(tensor: Tensor<T>) -> Vec<T> {
        tensor.into_vec()
    }
}
