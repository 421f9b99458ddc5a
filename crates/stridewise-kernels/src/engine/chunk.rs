//! What a leaf is told about the moving windows in a row of values.

/// Some windows of one lane, counted in values.
#[derive(Clone, Copy)]
pub(crate) struct MovingChunk {
    pub results: usize,
    pub window: usize,
    pub step: usize,
}

impl MovingChunk {
    pub fn len(&self) -> usize {
        (self.results - 1) * self.step + self.window
    }
}
