//! The axes of a reduction and its switches, once they are resolved.

use stridewise_layout::Axes;
use stridewise_layout::plumbing::PerAxis;

/// What a [`ReduceAxes`](crate::ReduceAxes) says.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub(crate) axes: Axes,
    pub(crate) keeps_dims: bool,
    pub(crate) skips_nan: bool,
    /// How many groups take the place of the first axis, if any do.
    pub(crate) groups: Option<usize>,
}

impl Choice {
    /// Leaves the shape of the results in `room`. A list of `listed` results for each lane takes the place of the
    /// first axis too, after any groups.
    #[inline(never)]
    pub(crate) fn result_shape<'r>(
        &self,
        shape: &[usize],
        listed: Option<usize>,
        room: &'r mut PerAxis<usize>,
    ) -> &'r [usize] {
        let mut replaced = [self.groups, listed];
        for (axis, &extent) in shape.iter().enumerate() {
            if !self.axes.contains(axis) {
                room.push(extent);
            } else if replaced != [None; 2] {
                room.extend(std::mem::take(&mut replaced).into_iter().flatten());
            } else if self.keeps_dims {
                room.push(1);
            }
        }
        room
    }
}
