//! Which windows of a reduction slide, and which way.

use smallvec::SmallVec;
use stridewise_index::plumbing::stepped;
use stridewise_layout::plumbing::PerAxis;

use super::order::{
    ALONG_WINDOW_LEN, ALWAYS_SLID_BYTES, DIRECT_STEP, DIRECT_WINDOW, DOUBLED_BYTES, FOLDED_WINDOW,
    LINE_POSITIONS, LINE_WINDOWS, LONG_LINE_LANES, MOST_DOUBLINGS, SHORT_WINDOW, WHOLE_LINE_LEN,
    WINDOW_LANES,
};
use super::window_taps::Taps;
use crate::engine::{Loops, OPERANDS, Window, WindowedAxes, distance, input_nest};

/// Any of the windows may have a single value.
#[derive(Clone, Debug)]
pub(crate) struct WindowRoles {
    pub down: Window,
    /// The axes of a band: the one along a line, and then any that lead to the lines *beside* it. Each window
    /// spans all the taps of its axis.
    pub axes: SmallVec<[Window; 4]>,
    pub taps: PerAxis<Taps>,
    /// From a result's offsets to those of its first taps. Operand 0 is the index of that value.
    pub shift: [isize; OPERANDS],
}

impl WindowRoles {
    /// Takes the windows that are worth it out of `axes`, and dissolves the others. A result has `count` values.
    pub fn take(axes: &mut WindowedAxes, count: usize, width: usize) -> WindowRoles {
        let mut roles = WindowRoles {
            down: Window::NONE,
            axes: SmallVec::new(),
            taps: PerAxis::new(),
            shift: [0; OPERANDS],
        };
        let (nearest, lanes) = (axes.windows[0], input_nest(&axes.kept, [0; OPERANDS]).inner());
        let lanes = if distance(&lanes) < distance(&nearest.values) { lanes.extent } else { 1 };
        let always_slides = width >= ALWAYS_SLID_BYTES && nearest.step == 1;
        let is_along = if lanes >= WINDOW_LANES {
            always_slides
                && !is_long(&nearest)
                && lanes <= WHOLE_LINE_LEN / LINE_WINDOWS / nearest.len()
        } else {
            // With a step, reading each window whole would need its values gathered first.
            is_long(&nearest)
                || (nearest.len() <= SHORT_WINDOW
                    && (always_slides || nearest.step > 1 || count > DIRECT_WINDOW))
        };

        // Only a band can have several windows on one axis.
        while let Some(at) = axes.windows.iter().position(|it| find_twin(it, axes).is_some()) {
            roles.add_axis(axes.windows.remove(at), axes);
        }
        let (has_twins, mut along) = (!roles.axes.is_empty(), Window::NONE);
        if !has_twins
            && always_slides
            && count == nearest.len()
            && lanes >= LONG_LINE_LANES
            && (count <= SHORT_WINDOW || is_long(&nearest))
        {
            roles.down = axes.windows.remove(0);
        } else if !has_twins && is_along {
            along = axes.windows.remove(0);
        }
        let vacant = [&mut roles.down, &mut along].into_iter().take(if has_twins { 1 } else { 2 });
        for role in vacant.filter(|role| role.len() == 1) {
            let long = (0..axes.windows.len()).filter(|&at| is_long(&axes.windows[at]));
            let longest = long.max_by_key(|&at| axes.windows[at].len() / axes.windows[at].step);
            *role = longest.map_or(Window::NONE, |at| axes.windows.remove(at));
        }

        // Only a window down keeps less than itself in scratch.
        let is_too_long = match roles.down.len() {
            1 => {
                passes(along.len()) > MOST_DOUBLINGS
                    || along.len() > ALONG_WINDOW_LEN / lanes.min(WINDOW_LANES)
            }
            len => along.len() > len.max(LINE_POSITIONS / 2),
        };
        if is_too_long && is_long(&along) {
            std::mem::swap(&mut along, &mut roles.down);
        }
        if !has_twins {
            roles.add_axis(along, axes);
        }
        for window in std::mem::take(&mut axes.windows) {
            match window.overlap() > FOLDED_WINDOW as f64 && is_long(&window) {
                true => roles.add_axis(window, axes),
                false => axes.dissolve(window),
            }
        }
        roles
    }

    /// Gives a band the axis of a window, and takes the folded axes that are more windows on that.
    fn add_axis(&mut self, mut window: Window, axes: &mut WindowedAxes) {
        let (axis, first) = (self.axes.len(), self.taps.len());
        if window.len() > 1 {
            self.taps.push(Taps::new(axis, window.len(), 1, window.values.strides[0]));
        }
        while let Some((at, (spanning, finer, apart))) = find_twin(&window, axes) {
            let Loops { extent, strides: [index_step, ..] } = axes.folded[at];
            axes.remove_folded(at, apart < 0);
            if apart < 0 {
                self.shift[0] += (extent - 1) as isize * index_step;
            }
            self.taps[first..].iter_mut().for_each(|taps| taps.apart *= finer);
            let index_step = index_step * apart.signum();
            self.taps.push(Taps::new(axis, extent, apart.unsigned_abs(), index_step));
            window = spanning;
        }
        self.axes.push(window);
    }

    #[inline]
    pub fn along(&self) -> &Window {
        &self.axes[0]
    }

    pub fn slides(&self) -> bool {
        !self.taps.is_empty() || self.down.len() > 1
    }

    /// Trades some time for a smaller band, or says that it cannot.
    pub(super) fn shrink(&mut self, axes: &mut WindowedAxes) -> bool {
        let candidates = self.taps.iter_mut().filter(|taps| taps.len > 1);
        if self.down.len() == 1 {
            let Some(widest) = candidates.max_by_key(|taps| taps.reach()) else { return false };
            widest.cut(widest.repeats + widest.repeats / 4 + 1);
        } else {
            // A window down remembers its lines, so it cannot take several passes.
            match candidates.min_by_key(|taps| taps.len).filter(|it| it.len < self.down.len()) {
                Some(shortest) => shortest.cut(usize::MAX),
                None => axes.dissolve(std::mem::replace(&mut self.down, Window::NONE)),
            }
        }
        self.span_taps();
        true
    }

    fn span_taps(&mut self) {
        self.axes.iter_mut().for_each(|axis| axis.values.extent = 1);
        self.taps.iter().for_each(|taps| self.axes[taps.axis].values.extent += taps.reach());
    }

    /// Each window that was cut with a rest doubles the passes over a band. Their totals are then merged.
    pub fn band_passes(&self) -> usize {
        1 << self.taps.iter().filter(|taps| taps.rest > 0).count()
    }

    /// Leaves the taps of one of those passes.
    pub(super) fn choose_pass(&mut self, mut number: usize) {
        for taps in self.taps.iter_mut().filter(|taps| taps.rest > 0) {
            if number % 2 == 1 {
                let pieces = taps.pieces(&self.axes[taps.axis]);
                self.shift = stepped(self.shift, pieces.strides, pieces.extent);
                (taps.len, taps.repeats) = (1, taps.rest);
            }
            (taps.rest, number) = (0, number / 2);
        }
        self.span_taps();
    }

    /// Takes out the loops over the pieces of windows that have no rest. Their indices rise, as a leaf needs.
    pub(super) fn take_pieces(&mut self) -> PerAxis<Loops> {
        let mut loops = PerAxis::new();
        for taps in self.taps.iter_mut().filter(|taps| taps.repeats > 1 && taps.rest == 0) {
            let mut pieces = taps.pieces(&self.axes[taps.axis]);
            if taps.index_step < 0 {
                self.shift = stepped(self.shift, pieces.strides, pieces.extent - 1);
                pieces.strides = pieces.strides.map(isize::wrapping_neg);
            }
            loops.push(pieces);
            taps.repeats = 1;
        }
        loops
    }
}

/// The merges that make windows of `len` by doubling.
pub(super) fn passes(len: usize) -> usize {
    (len.ilog2() + len.count_ones() - 1) as usize
}

/// The same, if that is the quicker way for such totals.
pub(crate) fn doublings(len: usize, total_bytes: usize, period: usize) -> Option<usize> {
    let is_quicker =
        |&passes: &usize| passes * total_bytes <= DOUBLED_BYTES || period >= WINDOW_LANES / 4;
    Some(passes(len)).filter(|passes| *passes <= MOST_DOUBLINGS && is_quicker(passes))
}

fn is_long(window: &Window) -> bool {
    window.overlap() > if window.step < DIRECT_STEP { DIRECT_WINDOW } else { DIRECT_STEP } as f64
}

/// A folded axis that is worth sliding as one more window on the same positions, with [`Window::spanning`].
fn find_twin(window: &Window, axes: &WindowedAxes) -> Option<(usize, (Window, usize, isize))> {
    let positions = |window: &Window| window.positions(window.results.extent) as f64;
    axes.folded.iter().enumerate().filter(|_| window.len() > 1).find_map(|(at, &folded)| {
        let found = window.spanning(folded)?;
        let gain = folded.extent as f64 * positions(window) / positions(&found.0);
        (gain > DIRECT_WINDOW as f64).then_some((at, found))
    })
}
