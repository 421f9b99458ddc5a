//! One entry of a case list.

use anyhow::Result;
use serde::Deserialize;
use stridewise::Layout;

/// A job. The optional fields make its input something other than dense and row-major.
#[derive(Clone, Debug, Deserialize)]
pub struct Case {
    pub name: String,
    #[serde(default)]
    pub family: String,
    pub op: String,
    pub dtype: String,
    pub shape: Vec<usize>,
    pub axes: Vec<isize>,
    /// The step along each axis; negative ones flip it.
    #[serde(default)]
    pub steps: Vec<isize>,
    /// Unused elements after each row.
    #[serde(default)]
    pub pad: usize,
    /// Unused elements before the first of each buffer.
    #[serde(default)]
    pub misalign: usize,
    /// The order of the values along the axis: see [`crate::data`].
    #[serde(default)]
    pub order: Option<String>,
    /// Whether to also time a plan that is made beforehand.
    #[serde(default)]
    pub planned: bool,
}

impl Case {
    /// The input's layout.
    pub fn layout(&self) -> Result<Layout> {
        let step = |axis: usize| self.steps.get(axis).copied().unwrap_or(1);
        let used = |axis: usize| self.shape[axis] * step(axis).unsigned_abs();
        let mut stored: Vec<usize> = (0..self.shape.len()).map(used).collect();
        if let Some(row) = stored.last_mut() {
            *row += self.pad;
        }
        let mut layout = Layout::row_major(stored)?;
        for axis in 0..self.shape.len() {
            layout = layout.slice_step(axis, ..used(axis), step(axis))?;
        }
        Ok(layout)
    }

    /// The axes, counted from the front.
    pub fn axes(&self) -> Vec<usize> {
        let rank = self.shape.len() as isize;
        self.axes.iter().map(|&axis| if axis < 0 { axis + rank } else { axis } as usize).collect()
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }
}
