//! The canonical description of a family of TADs.

use core::fmt;

use stridewise_layout::{Axes, IntoAxes, Layout, Shape, Strides};

use crate::Result;

/// A shape and strides, the axes that stay inside each TAD, and `keep_unities`.
///
/// Descriptors that mean the same are equal. The order and sign in which the axes were given, the
/// base offset, and strides that mean nothing are all forgotten.
///
/// ```
/// use stridewise_tad::{Layout, TadDescriptor};
///
/// let layout = Layout::row_major([2, 3, 4])?;
/// assert_eq!(TadDescriptor::new(&layout, [-1, 1])?, TadDescriptor::new(&layout, [1, 2])?);
/// # Ok::<(), stridewise_tad::TadError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TadDescriptor {
    parent: Layout,
    axes: Axes,
    keep_unities: bool,
}

/// The layout's shape and strides, from offset 0.
pub(crate) fn canonical(layout: &Layout) -> Result<Layout> {
    Ok(layout.canonical().with_offset(0)?)
}

impl TadDescriptor {
    /// Describes the TADs of `layout` that span `axes`. No axes gives one TAD for each element,
    /// and all of them one TAD.
    pub fn new(layout: &Layout, axes: impl IntoAxes) -> Result<Self> {
        let axes = Axes::new(axes, layout.rank())?;
        Ok(TadDescriptor { parent: canonical(layout)?, axes, keep_unities: false })
    }

    /// Sets whether each TAD keeps the other axes, in place and with extent 1.
    #[must_use]
    pub fn with_keep_unities(self, keep_unities: bool) -> Self {
        // With no other axis the flag changes nothing, so it must not tell descriptors apart.
        let keep_unities = keep_unities && self.axes.len() < self.parent.rank();
        TadDescriptor { keep_unities, ..self }
    }

    /// The parent's shape and strides, in [canonical](Layout::canonical) form, from offset 0.
    pub fn parent(&self) -> &Layout {
        &self.parent
    }

    /// The axes inside each TAD.
    pub fn axes(&self) -> Axes {
        self.axes
    }

    /// Whether each TAD keeps other axes with extent 1.
    pub fn keep_unities(&self) -> bool {
        self.keep_unities
    }

    /// The layout inside each TAD and the layout of their first elements.
    pub(crate) fn divide(&self) -> Result<(Layout, Layout)> {
        let parent = &self.parent;
        let outer = parent.project(self.axes.complement(parent.rank()))?;
        if !self.keep_unities {
            return Ok((parent.project(self.axes)?, outer));
        }
        let axis = |axis| match self.axes.contains(axis) {
            true => (parent.shape()[axis], parent.strides()[axis]),
            false => (1, 0),
        };
        let axes = (0..parent.rank()).map(axis);
        let shape: Shape = axes.clone().map(|(extent, _)| extent).collect();
        let strides: Strides = axes.map(|(_, stride)| stride).collect();
        Ok((Layout::new(shape, strides, 0)?, outer))
    }
}

impl fmt::Display for TadDescriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unities = if self.keep_unities { ", keeping unities" } else { "" };
        write!(f, "{} along {:?}{unities}", self.parent, self.axes)
    }
}
