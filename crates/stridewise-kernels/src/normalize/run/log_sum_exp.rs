//! The log-sum-exp of lanes, of groups and of moving windows.

use super::driver::NormalizeTask;
use super::kinds::FloatKind;
use crate::engine::{Address, Choice, GroupWalk, Grouping, MovingWalk, Outlet, Source};
use crate::error::Result;
use crate::normalize::leaves::{LOG_SUM_OVERLAP, LogSum, MoveLogSum, Recipe};

pub(super) struct LogSumExpTask {
    pub choice: Choice,
    pub kind: &'static FloatKind,
    pub moving: MoveLogSum,
    /// The result of no values, and a NaN element if those are skipped.
    pub nothing: Address,
    pub nan: Option<Address>,
}

impl LogSumExpTask {
    /// Writes every result.
    ///
    /// # Safety
    /// The source holds the kind's elements, and any groups are its. The outlet takes the leaf's numbers, and
    /// has the shape of the results.
    pub unsafe fn run(
        &self,
        source: &Source<'_>,
        groups: Option<&Grouping<'_>>,
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        let (Choice { axes, skips_nan, .. }, kind) = (self.choice, self.kind);
        // SAFETY: each way has the caller's operands or a group of them, and writes every position once.
        unsafe {
            if let Some(grouping) = groups {
                let walk = GroupWalk {
                    source,
                    grouping,
                    outlet,
                    has_next_axis: false,
                    nan: self.nan,
                    gives_positions: false,
                };
                return walk.run(&|group, outlet| self.run(group, None, outlet));
            }
            if source.layout.is_empty() {
                outlet.fill(source.machine().isa(), self.nothing.at(0));
            }
            if let Some(walk) = MovingWalk::new(source, axes, (outlet, false), LOG_SUM_OVERLAP) {
                let each = size_of::<LogSum>() + kind.width;
                return walk.run(
                    outlet,
                    &|chunk| chunk.results * each,
                    &|chunk, values, room, emit| {
                        let (sums, results) = room[..chunk.results * each]
                            .split_at_mut(chunk.results * size_of::<LogSum>());
                        (self.moving)(chunk, values, skips_nan, sums, results);
                        emit(0, 0..chunk.results, results);
                    },
                );
            }
            let recipe = Recipe::LogSumExp { skips_nan };
            NormalizeTask { source, axes, kind, recipe, affine: [None; 2], in_place: false }
                .run(outlet)
        }
    }
}
