//! Which bytes the live arguments have borrowed. Python can pass one array twice, and the borrow
//! checker would not know.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use stridewise_layout::Overlap;

use crate::{InteropError, Layout, dlpack::DlpackTensor};

static CLAIMED: Mutex<Vec<Arc<Bytes>>> = Mutex::new(Vec::new());

fn claimed() -> MutexGuard<'static, Vec<Arc<Bytes>>> {
    // No panic leaves the list half changed.
    CLAIMED.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Bytes {
    address: usize,
    /// Of single bytes, from the address.
    layout: Layout,
    are_written: bool,
}

impl Bytes {
    fn may_meet(&self, other: &Bytes) -> bool {
        let moved = other.layout.with_offset(other.address.wrapping_sub(self.address) as isize);
        !moved.is_ok_and(|moved| self.layout.overlap(&moved) == Overlap::No)
    }
}

/// The right to read, or to write, a tensor's bytes until this is dropped.
pub(super) struct Claim(Arc<Bytes>);

impl Claim {
    pub fn new(tensor: &DlpackTensor, are_written: bool) -> Result<Claim, InteropError> {
        // Merged axes leave room for one more, at any rank.
        let (elements, width) = (tensor.layout.coalesce(), tensor.data_type.encode().bits / 8);
        let shape = [elements.shape(), &[width.into()]].concat();
        let strides = elements.strides().iter().map(|stride| stride.saturating_mul(width.into()));
        let layout = Layout::new(shape, Vec::from_iter(strides.chain([1])), 0)?;
        let bytes = Arc::new(Bytes { address: tensor.first.addr(), layout, are_written });

        let mut claimed = claimed();
        let clashes =
            |other: &Arc<Bytes>| (are_written || other.are_written) && bytes.may_meet(other);
        if claimed.iter().any(clashes) {
            let (layout, address) = (tensor.layout.to_string(), bytes.address);
            return Err(InteropError::AlreadyBorrowed { layout, address });
        }
        claimed.push(bytes.clone());
        Ok(Claim(bytes))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        claimed().retain(|bytes| !Arc::ptr_eq(bytes, &self.0));
    }
}
