//! What a plan has decided for a reduction.

use std::fmt;

use stridewise_layout::{Axes, Layout};

use crate::{
    machine::Machine,
    plan::{
        batches::{AxisOrder, nest_over},
        reduce::{Demands, Sliding, Small, Tiled, USUAL_TOTAL_BYTES},
    },
};

/// A reduction's plan, for any operation.
#[derive(Clone, Debug)]
pub(crate) enum Route {
    Nothing,
    Small(Small),
    Sliding(Box<Sliding>),
    /// Upwards through memory; and in logical order, if that differs.
    Tiled(Box<Tiled>, Option<Box<Tiled>>),
}

impl Route {
    pub fn new(
        input: &Layout,
        axes: Axes,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Route {
        let tiled = |forwards| {
            let demands = Demands { forwards, total_bytes: USUAL_TOTAL_BYTES };
            Box::new(Tiled::new(input, axes, output, width, demands, machine))
        };
        if input.is_empty() {
            Route::Nothing
        } else if let Some(small) = Small::of(input, axes, width) {
            Route::Small(small)
        } else if let Some(sliding) = Sliding::new(input, axes, output, width, machine) {
            Route::Sliding(Box::new(sliding))
        } else {
            let in_memory = AxisOrder::of(input, axes).nest(input, Axes::NONE);
            let differs = in_memory.loops() != nest_over(input, axes).loops();
            Route::Tiled(tiled(false), differs.then(|| tiled(true)))
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Route::Nothing => f.write_str("nothing"),
            Route::Small(small) => small.fmt(f),
            Route::Sliding(sliding) => sliding.fmt(f),
            Route::Tiled(tiled, _) => tiled.fmt(f),
        }
    }
}
