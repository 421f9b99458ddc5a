//! Permuting a dense buffer where it lies.

use bytemuck::NoUninit;
use stridewise_access::ViewMut;
use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Axis, Layout};

use crate::engine::Threads;
use crate::error::{KernelError, Result};
use crate::moves::run::in_place::permute;

/// Permutes the axes of a row-major buffer of `shape`, and leaves it row-major: axis `i` of the
/// result is axis `order[i]` of the input. Returns a view of the result.
///
/// This is for a buffer too large to hold twice, since a copy is quicker. It takes at most 1 MiB of
/// scratch for each thread, and a sixteenth of the buffer's size.
///
/// ```
/// use stridewise_kernels::{Threads, permute_in_place};
///
/// let mut table = [1, 2, 3, 4, 5, 6];
/// let turned = permute_in_place(&mut table, [2, 3], [1, 0], Threads::ONE)?;
/// assert_eq!(turned.shape(), [3, 2]);
/// assert_eq!(table, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
pub fn permute_in_place<'b, T: NoUninit + Send>(
    buffer: &'b mut [T],
    shape: impl AsRef<[usize]>,
    order: impl IntoIterator<Item = impl Axis>,
    threads: Threads<'_>,
) -> Result<ViewMut<'b, T>> {
    let layout = Layout::row_major(shape)?;
    let shape = layout.shape();
    if layout.len() != buffer.len() {
        return Err(KernelError::BufferLength { len: buffer.len(), shape: shape.to_vec() });
    }
    // One axis too many is enough to refuse a list that never ends.
    let order = order
        .into_iter()
        .take(shape.len() + 1)
        .map(|axis| axis.resolve(shape.len()))
        .collect::<Result<PerAxis<_>, _>>()?;
    permute(ViewMut::row_major(&mut *buffer, shape)?, &order, threads)?;
    Ok(ViewMut::row_major(buffer, layout.permute(&order)?.shape())?)
}
