//! A route that is kept, with the layouts that it was made for.

use std::fmt::Debug;

use stridewise_layout::Layout;
use stridewise_layout::plumbing::PerAxis;

use super::checks::{check_plannable, check_planned, check_shape, check_width};
use crate::engine::machine::Machine;
use crate::error::Result;

/// What is decided for a kernel of one input and one output.
pub(crate) trait Route: Sized {
    /// The kernel's arguments, such as its axes.
    type Request: Clone + Debug;

    /// Checks the request, and gives the shape of the results.
    fn shape<'s>(
        request: &Self::Request,
        input: &'s Layout,
        room: &'s mut PerAxis<usize>,
    ) -> Result<&'s [usize]>;

    /// For an input and an output of that shape.
    fn plan(
        request: &Self::Request,
        layouts: [&Layout; 2],
        width: usize,
        machine: Machine,
    ) -> Result<Self>;
}

/// An input as a plan expects it.
#[derive(Clone, Debug)]
pub(crate) struct Expected {
    pub layout: Layout,
    pub width: usize,
    pub machine: Machine,
}

impl Expected {
    pub fn new(layout: &Layout, width: usize, machine: Machine) -> Result<Self> {
        check_plannable(layout, width)?;
        Ok(Expected { layout: layout.clone(), width, machine })
    }

    #[inline(always)]
    pub fn check(&self, layout: &Layout, width: usize) -> Result<()> {
        check_width(self.width, width)?;
        check_planned("input", &self.layout, layout)
    }
}

/// The inside of a public plan. Its fields are private, so the route is always that of the rest.
#[derive(Clone, Debug)]
pub(crate) struct Planned<R: Route> {
    request: R::Request,
    input: Expected,
    output: Layout,
    route: R,
}

impl<R: Route> Planned<R> {
    pub fn new(
        request: &R::Request,
        [input, output]: [&Layout; 2],
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        let expected = Expected::new(input, width, machine)?;
        check_shape(output, R::shape(request, input, &mut PerAxis::new())?)?;
        check_plannable(output, 1)?;
        let route = R::plan(request, [input, output], width, machine)?;
        Ok(Planned { request: request.clone(), input: expected, output: output.clone(), route })
    }

    pub fn request(&self) -> &R::Request {
        &self.request
    }

    pub fn input(&self) -> &Expected {
        &self.input
    }

    pub fn output(&self) -> &Layout {
        &self.output
    }

    pub fn route(&self) -> &R {
        &self.route
    }
}
