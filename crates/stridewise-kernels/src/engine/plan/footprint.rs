//! The lines that a tile of an input touches, in their order in memory.

use smallvec::SmallVec;

use crate::engine::arch::LINE;
use crate::engine::mover::Spacing;
use crate::engine::tuning::TABLE_LEN;

/// Lines are owed in these fractions, since one element is worth less than a line.
pub(crate) const ONE_LINE: usize = 1 << 12;

/// `runs` runs of `run_bytes`, at `starts` from `lowest` bytes off the tile's first element.
#[derive(Clone, Debug)]
pub(crate) struct Footprint {
    pub starts: Spacing,
    pub runs: usize,
    pub run_bytes: usize,
    pub lowest: isize,
    /// What the work on one element earns, in [`ONE_LINE`]s.
    pub rate: usize,
}

impl Footprint {
    /// For tiles whose entries of `bytes` lie over `loops`, each an extent and a stride in bytes.
    /// A tile is fetched while `elements` are worked on. It is `None` for too many runs to list.
    pub fn new(
        loops: &mut dyn Iterator<Item = (usize, isize)>,
        bytes: usize,
        elements: usize,
    ) -> Option<Self> {
        // A side has at most `log2(TABLE_LEN) + 1` loops, so this stays off the heap.
        let (mut axes, mut lowest) = (SmallVec::<[(usize, usize); 24]>::new(), 0_isize);
        for (extent, stride) in loops.filter(|&(extent, _)| extent > 1) {
            lowest = lowest.wrapping_add(stride.min(0).wrapping_mul(extent as isize - 1));
            let stride = stride.unsigned_abs();
            axes.insert(axes.partition_point(|nearer| nearer.1 <= stride), (extent, stride));
        }
        let (mut run_bytes, mut rest) = (bytes, &axes[..]);
        while let Some((&(extent, stride), further)) = rest.split_first()
            && stride <= run_bytes.saturating_add(LINE)
        {
            (run_bytes, rest) =
                (run_bytes.saturating_add((extent - 1).saturating_mul(stride)), further);
        }
        let runs: usize = rest.iter().map(|axis| axis.0).product();
        if rest.len() > 1 && runs > TABLE_LEN {
            return None;
        }
        let lines = runs.saturating_mul(run_bytes.div_ceil(LINE) + 1);
        let rate = lines.saturating_mul(ONE_LINE).div_ceil(elements.max(1));
        let starts =
            Spacing::of(&mut rest.iter().map(|&(extent, stride)| (extent, stride as isize)));
        Some(Footprint { starts, runs, run_bytes, lowest, rate })
    }
}
