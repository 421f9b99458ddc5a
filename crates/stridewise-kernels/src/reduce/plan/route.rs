//! What a plan has decided for a reduction.

use std::fmt;

use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Axes, Layout};

use super::{Demands, Sliding, Small, Tiled, TotalSizes, USUAL_TOTAL_BYTES};
use crate::engine::{
    AxisOrder, Choice, Machine, Route, WindowedAxes, nest_over, stored_loop, written_stride,
};
use crate::error::Result;

/// A reduction's plan, for any operation.
#[derive(Clone, Debug)]
pub(crate) enum ReduceRoute {
    Nothing,
    Small(Small),
    /// A plan for each part.
    Sliding(Vec<Sliding>),
    /// Upwards through memory; and in logical order, if that differs.
    Tiled(Box<Tiled>, Option<Box<Tiled>>),
}

impl Route for ReduceRoute {
    type Request = Choice;

    #[inline(always)]
    fn shape<'s>(
        choice: &Choice,
        input: &'s Layout,
        room: &'s mut PerAxis<usize>,
    ) -> Result<&'s [usize]> {
        Ok(choice.result_shape(input.shape(), None, room))
    }

    fn plan(
        &Choice { axes, .. }: &Choice,
        [input, output]: [&Layout; 2],
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        let tiled = |forwards| {
            let demands = Demands {
                forwards,
                total_bytes: USUAL_TOTAL_BYTES,
                is_fetched: false,
                has_member_rows: false,
            };
            Box::new(Tiled::new(input, axes, output, width, demands, machine))
        };
        let sliding = || {
            let written = |axis| written_stride(output, (axes, input.rank()), false, axis);
            let windows =
                WindowedAxes::of(axes, input.rank(), &|axis| stored_loop(input, axis), &written)?;
            let plan =
                |part| Sliding::new(&mut windows.part(part), width, TotalSizes::USUAL, machine);
            Some(Vec::from_iter((0..windows.parts()).map(plan)))
                .filter(|parts| parts[0].roles.slides())
        };
        Ok(if input.is_empty() {
            ReduceRoute::Nothing
        } else if let Some(small) = Small::of(input, axes, width) {
            ReduceRoute::Small(small)
        } else if let Some(parts) = sliding() {
            ReduceRoute::Sliding(parts)
        } else {
            let in_memory = AxisOrder::of(input, axes).nest(input, Axes::NONE);
            let differs = in_memory.loops() != nest_over(input, axes).loops();
            ReduceRoute::Tiled(tiled(false), differs.then(|| tiled(true)))
        })
    }
}

impl fmt::Display for ReduceRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ReduceRoute::Nothing => f.write_str("nothing"),
            ReduceRoute::Small(small) => small.fmt(f),
            ReduceRoute::Sliding(parts) => parts[0].fmt(f),
            ReduceRoute::Tiled(tiled, _) => tiled.fmt(f),
        }
    }
}
