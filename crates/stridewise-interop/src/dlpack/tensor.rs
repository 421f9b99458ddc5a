//! The owned tensor between an import and an export, and its views.

use std::{any::TypeId, fmt};

use super::{DataType, Element, Result, owner::Owner};
use crate::{InteropError, Layout, Tensor, View, ViewMut};

/// Strided CPU memory with an element type known at run time, and whatever keeps it alive.
///
/// | From | To |
/// |---|---|
/// | DLPack: [`from_versioned`](Self::from_versioned), [`from_legacy`](Self::from_legacy) | [`into_versioned`](Self::into_versioned), [`into_legacy`](Self::into_legacy) |
/// | Rust: a [`Tensor`], [`from_owner`](Self::from_owner), [`from_owner_mut`](Self::from_owner_mut) | [`view`](Self::view), [`view_mut`](Self::view_mut) |
///
/// Dropping an imported tensor calls its deleter.
// Invariant: while `owner` lives, `layout` leads from `first`, in one allocation, to initialised
// elements as wide as `data_type`, perhaps misaligned. Nothing else writes them during a view.
// Unless `read_only` they may be written, and nothing else reads them during a mutable view.
// The layout's base offset is 0.
pub struct DlpackTensor {
    pub(crate) first: *mut u8,
    pub(crate) layout: Layout,
    pub(crate) data_type: DataType,
    pub(crate) read_only: bool,
    /// The type that Rust lent the elements as. An import has none.
    pub(crate) lent_as: Option<TypeId>,
    pub(crate) owner: Owner,
}

// SAFETY: the elements are plain numbers, and `Owner` is `Send`.
unsafe impl Send for DlpackTensor {}
// SAFETY: `&self` only reads the elements.
unsafe impl Sync for DlpackTensor {}

impl DlpackTensor {
    /// A read-only tensor that keeps `owner` alive and shows the view that `lend` takes of it.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use stridewise_interop::{View, dlpack::DlpackTensor};
    ///
    /// let shared: Arc<[u8]> = Arc::new([1, 2, 3]);
    /// let reversed = DlpackTensor::from_owner(shared, |data| Ok(View::from(&data[..]).flip(0)?))?;
    /// assert!(reversed.is_read_only() && reversed.view::<u8>()?.iter().eq(&[3, 2, 1]));
    /// # Ok::<(), stridewise_interop::InteropError>(())
    /// ```
    pub fn from_owner<O: Send + 'static, T: Element>(
        owner: O,
        lend: impl for<'a> FnOnce(&'a O) -> Result<View<'a, T>>,
    ) -> Result<Self> {
        let (owner, place) = Owner::new(owner);
        // SAFETY: nothing else touches the value until `owner` drops it.
        let view = lend(unsafe { place.as_ref() })?;
        // SAFETY: `lend` works for any lifetime, so the view is good for as long as the value.
        unsafe { Self::lent(owner, view.first_ptr().cast_mut(), view.layout(), true) }
    }

    /// [`from_owner`](Self::from_owner) for a tensor that its consumer may write.
    pub fn from_owner_mut<O: Send + 'static, T: Element>(
        owner: O,
        lend: impl for<'a> FnOnce(&'a mut O) -> Result<ViewMut<'a, T>>,
    ) -> Result<Self> {
        let (owner, mut place) = Owner::new(owner);
        // SAFETY: nothing else touches the value until `owner` drops it.
        let mut view = lend(unsafe { place.as_mut() })?;
        // SAFETY: `lend` works for any lifetime, so the view is good for as long as the value.
        unsafe { Self::lent(owner, view.first_ptr_mut(), view.layout(), false) }
    }

    /// # Safety
    /// `first` and `layout` are the first element and the layout of a view that lasts as long as
    /// `owner`, and is mutable unless `read_only`.
    unsafe fn lent<T: Element>(
        owner: Owner,
        first: *mut T,
        layout: &Layout,
        read_only: bool,
    ) -> Result<Self> {
        let (first, layout) = (first.cast(), layout.with_offset(0)?);
        let lent_as = Some(TypeId::of::<T>());
        Ok(DlpackTensor { first, layout, data_type: T::DATA_TYPE, read_only, lent_as, owner })
    }

    /// The element type.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// The shape and strides. Offsets count from the first element.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether the producer forbids writing. [`from_legacy`](Self::from_legacy) cannot know, and
    /// assumes not.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// The elements. Another element type or misaligned data is an error.
    ///
    /// So is a `bool` that is neither 0 nor 1, which takes a pass over the elements to rule out.
    /// A tensor of `bool`s can also be viewed as `u8`, whatever its bytes are.
    pub fn view<T: Element>(&self) -> Result<View<'_, T>> {
        // SAFETY: by the invariant and the checks these are valid `T`s that nothing writes.
        Ok(unsafe { View::from_raw_parts(self.checked_first()?, self.layout.clone()) }?)
    }

    /// The elements, for writing. Beyond what [`view`](Self::view) refuses, a read-only tensor is
    /// an error, and so is one with two indices on one element. `bool`s that Rust lent cannot be
    /// written as `u8`.
    pub fn view_mut<T: Element>(&mut self) -> Result<ViewMut<'_, T>> {
        if self.read_only {
            return Err(InteropError::ReadOnly);
        }
        // Their owner may read them as `bool`s again.
        if self.lent_as == Some(TypeId::of::<bool>()) {
            self.check_type::<T>()?;
        }
        // SAFETY: by the invariant and the checks these are valid `T`s that nothing else touches.
        Ok(unsafe { ViewMut::from_raw_parts(self.checked_first()?, self.layout.clone()) }?)
    }

    fn check_type<T: Element>(&self) -> Result<()> {
        if T::DATA_TYPE != self.data_type {
            let (expected, found) = (T::DATA_TYPE.name(), self.data_type.name());
            return Err(InteropError::WrongDataType { expected, found });
        }
        Ok(())
    }

    /// The first element's address, once every element is known to be a valid, aligned `T`.
    fn checked_first<T: Element>(&self) -> Result<*mut T> {
        let (first, found) = (self.first.cast::<T>(), self.data_type.name());
        if (self.data_type, T::DATA_TYPE) != (DataType::Bool, DataType::U8) {
            self.check_type::<T>()?;
        }
        if !first.is_aligned() && !self.layout.is_empty() {
            let (address, alignment) = (first.addr(), align_of::<T>());
            return Err(InteropError::Misaligned { data_type: found, address, alignment });
        }
        if T::DATA_TYPE == DataType::Bool {
            self.check_bools()?;
        }
        Ok(first)
    }

    /// NumPy and PyTorch let any byte pass as a `bool`; Rust does not.
    fn check_bools(&self) -> Result<()> {
        // SAFETY: by the invariant these are initialised bytes that nothing writes.
        let mut bytes = unsafe { View::from_raw_parts(self.first, self.layout.clone()) }?;
        // A broadcast axis may be far too long to walk.
        for axis in 0..bytes.rank() {
            if bytes.strides()[axis] == 0 && !bytes.is_empty() {
                bytes = bytes.slice(axis, ..1)?;
            }
        }
        match bytes.iter().copied().fold(0, u8::max) {
            0 | 1 => Ok(()),
            byte => Err(InteropError::InvalidBool { byte }),
        }
    }
}

/// Takes over the tensor's allocation. The result is writable.
impl<T: Element> From<Tensor<T>> for DlpackTensor {
    fn from(tensor: Tensor<T>) -> Self {
        Self::from_owner_mut(tensor, |tensor| Ok(tensor.view_mut()))
            .expect("a tensor's layout starts at offset 0")
    }
}

impl fmt::Debug for DlpackTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DlpackTensor")
            .field("data_type", &self.data_type)
            .field("layout", &self.layout)
            .field("read_only", &self.read_only)
            .finish_non_exhaustive()
    }
}
