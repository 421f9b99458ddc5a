//! The memory that kernels work in. Each thread keeps its own, so a warm one allocates nothing.

use std::cell::RefCell;
use std::sync::Mutex;
use std::{fmt, mem, slice};

use bytemuck::allocation::try_zeroed_vec;
use stridewise_access::AccessError;

use super::address::Address;
use crate::engine::arch::{LINE, advise_huge_pages};
use crate::engine::tuning::KEPT_SCRATCH_BYTES;
use crate::error::Result;

thread_local! {
    /// Several, because a closure may call a kernel of its own. They are used last in, first out.
    static KEPT: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Where a plan keeps scratch that is too large for a thread to keep. It goes with the plan.
#[derive(Default)]
pub(crate) struct KeptScratch(Mutex<Vec<u8>>);

impl KeptScratch {
    /// Exchanges the memory, unless another thread is doing so.
    fn swap(&self, memory: &mut Vec<u8>) {
        if let Ok(mut kept) = self.0.try_lock() {
            mem::swap(&mut *kept, memory);
        }
    }
}

impl Clone for KeptScratch {
    fn clone(&self) -> KeptScratch {
        KeptScratch::default()
    }
}

impl fmt::Debug for KeptScratch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("KeptScratch")
    }
}

/// What each worker of a kernel needs.
#[derive(Clone, Copy)]
pub(crate) struct Needs<'n> {
    /// The bytes of each region.
    pub regions: &'n [usize],
    /// Regions start on a line, or on this if it is more.
    pub align: usize,
    /// Whether values with uninitialised bytes will be left there.
    pub leaves_padding: bool,
    pub kept: Option<&'n KeptScratch>,
}

impl<'n> Needs<'n> {
    #[inline(always)]
    pub fn of(regions: &'n [usize]) -> Self {
        Needs { regions, align: LINE, leaves_padding: false, kept: None }
    }

    /// Makes room for any type of this size, which can be aligned to no more than divides it.
    #[inline(always)]
    pub fn aligned_for(self, width: usize) -> Self {
        Needs { align: self.align.max(width & width.wrapping_neg()), ..self }
    }
}

/// Some bytes of scratch. They are initialised, and so is a line on each side, unless the kernel
/// [leaves padding](Needs::leaves_padding) there.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub first: Address,
    pub len: usize,
}

impl Region {
    #[inline(always)]
    pub fn start(self) -> *mut u8 {
        self.first.at(0)
    }

    /// The bytes from `skipped` on.
    #[inline(always)]
    pub fn after(self, skipped: usize) -> Region {
        let len = self.len.checked_sub(skipped).expect("the region is that long");
        Region { first: Address::of(self.start().wrapping_add(skipped)), len }
    }

    /// The first `len` bytes.
    #[inline(always)]
    pub fn front(self, len: usize) -> Region {
        assert!(len <= self.len);
        Region { len, ..self }
    }

    /// # Safety
    /// The scratch outlives `'b`, during which nothing else uses these bytes. They hold no padding.
    #[inline(always)]
    pub unsafe fn bytes<'b>(self) -> &'b mut [u8] {
        // SAFETY: scratch starts as zeros, and the caller vouches for the rest.
        unsafe { slice::from_raw_parts_mut(self.start(), self.len) }
    }
}

/// The same regions for each of some workers.
pub(crate) struct Scratch<'n> {
    memory: Vec<u8>,
    needs: Needs<'n>,
    first: Address,
    /// From one worker's to the next, and the bytes of all.
    pitch: usize,
    used: usize,
}

impl<'n> Scratch<'n> {
    /// All of it is made at once, so that a lack of memory is an error before anything is written.
    #[inline(always)]
    pub fn take(needs: Needs<'n>, workers: usize) -> Result<Self> {
        let align = needs.align.max(LINE);
        let padded = |bytes: usize| bytes.saturating_add(align - 1) & !(align - 1);
        // Each worker has margins of its own, since another thread writes beyond them.
        let pitch =
            needs.regions.iter().fold(2 * align, |sum, &bytes| sum.saturating_add(padded(bytes)));
        let used = pitch.saturating_mul(workers);
        let bytes = used.saturating_add(align);
        let mut memory = Vec::new();
        if bytes <= KEPT_SCRATCH_BYTES {
            memory =
                KEPT.try_with(|kept| kept.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        } else if let Some(kept) = needs.kept {
            kept.swap(&mut memory);
        }
        if memory.len() < bytes {
            grow(&mut memory, bytes)?;
        }
        let start = memory.as_mut_ptr();
        let first = Address::of(start.wrapping_add(start.addr().wrapping_neg() & (align - 1)));
        Ok(Scratch { memory, needs: Needs { align, ..needs }, first, pitch, used })
    }

    /// The regions of one worker, in the order of the needs.
    #[inline(always)]
    pub fn regions_of(&self, number: usize) -> Regions<'n> {
        assert!((number + 1) * self.pitch <= self.used);
        let next = self.first.at::<u8>(0).wrapping_add(number * self.pitch + self.needs.align);
        Regions {
            next: Address::of(next),
            sizes: self.needs.regions.iter(),
            align: self.needs.align,
        }
    }
}

#[cold]
fn grow(memory: &mut Vec<u8>, bytes: usize) -> Result<()> {
    *memory = Vec::new();
    *memory = try_zeroed_vec(bytes)
        .map_err(|()| AccessError::AllocationFailed { len: bytes, width: 1 })?;
    advise_huge_pages(memory);
    Ok(())
}

impl Drop for Scratch<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.needs.leaves_padding {
            // SAFETY: these bytes are inside the memory, and no worker is left.
            unsafe { self.first.at::<u8>(0).write_bytes(0, self.used) };
        }
        if self.memory.len() <= KEPT_SCRATCH_BYTES {
            // While its thread ends there is nowhere to keep it.
            _ = KEPT.try_with(|kept| kept.borrow_mut().push(mem::take(&mut self.memory)));
        } else if let Some(kept) = self.needs.kept {
            kept.swap(&mut self.memory);
        }
    }
}

/// Hands out a worker's regions, each once.
pub(crate) struct Regions<'n> {
    next: Address,
    sizes: slice::Iter<'n, usize>,
    align: usize,
}

impl Regions<'_> {
    #[inline(always)]
    pub fn take<const N: usize>(&mut self) -> [Region; N] {
        let mut regions = [Region { first: self.next, len: 0 }; N];
        for region in &mut regions {
            *region =
                Region { first: self.next, len: *self.sizes.next().expect("it was asked for") };
            self.next = Address::of(
                region.start().wrapping_add((region.len + self.align - 1) & !(self.align - 1)),
            );
        }
        regions
    }
}
