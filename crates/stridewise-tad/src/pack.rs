//! What a family of TADs has in common, and where each one starts.

use alloc::vec::Vec;
use core::fmt;

use stridewise_access::plumbing::reserve;
use stridewise_index::LoopNest;
use stridewise_layout::Layout;

use crate::{Result, TadDescriptor};

/// The layout that a descriptor's TADs share, their count, and the offset of each.
///
/// It takes O(rank) time and memory, however many TADs there are, unless you ask for a
/// [table](Self::with_table). Offsets count from the parent's first element.
#[derive(Clone, Debug)]
pub struct TadPack {
    descriptor: TadDescriptor,
    inner: Layout,
    outer: Layout,
    pub(crate) starts: LoopNest<1>,
    table: Option<Vec<isize>>,
}

impl TadPack {
    /// Works out the pack.
    pub fn new(descriptor: TadDescriptor) -> TadPack {
        let (inner, outer) = descriptor.divide().expect("part of a layout is a layout");
        TadPack { descriptor, inner, starts: LoopNest::from(&outer), outer, table: None }
    }

    /// Adds a table of every TAD's offset.
    pub fn with_table(self) -> Result<TadPack> {
        let mut table = reserve(self.len())?;
        table.extend(self.offsets());
        Ok(TadPack { table: Some(table), ..self })
    }

    /// What the pack was made from.
    pub fn descriptor(&self) -> &TadDescriptor {
        &self.descriptor
    }

    /// The layout of each TAD, from offset 0.
    pub fn inner(&self) -> &Layout {
        &self.inner
    }

    /// The layout of the TADs' first elements. Its shape suits one result for each TAD.
    pub fn outer(&self) -> &Layout {
        &self.outer
    }

    /// The number of TADs.
    pub fn len(&self) -> usize {
        self.outer.len()
    }

    /// Whether there is no TAD.
    pub fn is_empty(&self) -> bool {
        self.outer.is_empty()
    }

    /// The offset of TAD `number`, if there is one: O(rank), or O(1) with a table.
    #[inline]
    pub fn offset(&self, number: usize) -> Option<isize> {
        match &self.table {
            Some(table) => table.get(number).copied(),
            None => self.starts.offsets_at(number).map(|[offset]| offset),
        }
    }

    /// The offset of each TAD, in order.
    pub fn offsets(&self) -> impl DoubleEndedIterator<Item = isize> + ExactSizeIterator + use<> {
        self.starts.offsets().map(|[offset]| offset)
    }

    /// The table, if one was asked for.
    pub fn table(&self) -> Option<&[isize]> {
        self.table.as_deref()
    }
}

impl fmt::Display for TadPack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {} at {}", self.len(), self.inner, self.outer)
    }
}
