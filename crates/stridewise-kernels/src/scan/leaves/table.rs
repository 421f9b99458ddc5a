//! A built-in scan of one type, as the table that the driver runs.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::loops::{Scanner, Sweep, scan_tile};
use crate::engine::{Isa, Loader, Tile};

/// A [`Scanner`] whose results may need a last step in vectors, or a check.
pub(super) trait PlainScanner: Scanner<Value: Pod, Carry: Pod, Result: Pod> {
    /// Completes the results, and says whether all can be trusted.
    #[inline(always)]
    fn finish(&self, _isa: Isa, _results: &mut [Self::Result]) -> bool {
        true
    }

    /// The first result of an exclusive scan, before [`finish`](Self::finish).
    fn identity(&self) -> Self::Result;
}

/// A [`PlainScanner`] with its types erased.
pub(crate) trait TileScan: Sync {
    fn scan(&self, tile: &Tile<'_>, sweep: Sweep<'_, u8, u8>);

    /// Combines each of `earlier` into the same place of `later`.
    fn join(&self, earlier: &[u8], later: &mut [u8]);

    fn fill_identity(&self, results: &mut [u8]);

    fn finish(&self, isa: Isa, results: &mut [u8]) -> bool;
}

impl<S: PlainScanner> TileScan for S {
    fn scan(&self, tile: &Tile<'_>, sweep: Sweep<'_, u8, u8>) {
        let Sweep { isa, across, height, carries, fresh, bases, results, pitch } = sweep;
        let (carries, results) = (cast_slice_mut(carries), cast_slice_mut(results));
        let sweep = Sweep {
            isa,
            across,
            height,
            carries,
            fresh,
            bases: bases.map(cast_slice),
            results,
            pitch,
        };
        scan_tile(self, tile.of(), sweep);
    }

    fn join(&self, earlier: &[u8], later: &mut [u8]) {
        for (later, &earlier) in cast_slice_mut(later).iter_mut().zip(cast_slice(earlier)) {
            *later = self.combine(earlier, *later);
        }
    }

    fn fill_identity(&self, results: &mut [u8]) {
        cast_slice_mut(results).fill(self.identity());
    }

    fn finish(&self, isa: Isa, results: &mut [u8]) -> bool {
        PlainScanner::finish(self, isa, cast_slice_mut(results))
    }
}

/// Values go through the loader, if any, to the scan.
#[derive(Clone, Copy)]
pub struct ScanLeaf {
    pub(crate) loader: Option<Loader>,
    pub(crate) scan: &'static dyn TileScan,
    pub(crate) carry_bytes: usize,
    pub(crate) result_bytes: usize,
    /// Redoes the scan if a result cannot be trusted. Its own always can.
    pub(crate) careful: Option<&'static ScanLeaf>,
    /// Whether a result can be wrong, and there is no careful leaf. Its caller then starts again with a wider one.
    pub(crate) gives_up: bool,
    /// Whether a lane may be scanned in segments.
    pub(crate) splits: bool,
    /// Whether it prefetches what its tiles ask for, unless they are a few columns.
    pub(crate) prefetches: bool,
}

impl std::fmt::Debug for ScanLeaf {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ScanLeaf").finish_non_exhaustive()
    }
}

impl ScanLeaf {
    pub(super) const fn new<S: PlainScanner>(scan: &'static S, loader: Option<Loader>) -> Self {
        ScanLeaf {
            loader,
            scan,
            carry_bytes: size_of::<S::Carry>(),
            result_bytes: size_of::<S::Result>(),
            careful: None,
            gives_up: false,
            splits: true,
            prefetches: S::PREFETCHES || loader.is_some(),
        }
    }

    pub(super) const fn in_one_piece(self) -> Self {
        ScanLeaf { splits: false, ..self }
    }

    pub(super) const fn or_giving_up(self) -> Self {
        ScanLeaf { gives_up: true, ..self }
    }

    pub(super) const fn or_else(self, careful: &'static ScanLeaf) -> Self {
        ScanLeaf { careful: Some(careful), ..self }
    }
}
