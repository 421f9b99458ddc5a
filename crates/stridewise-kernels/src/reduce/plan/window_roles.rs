//! Which windows of a reduction slide, and which way.

use super::order::{
    ALONG_WINDOW_LEN, ALWAYS_SLID_BYTES, DIRECT_STEP, DIRECT_WINDOW, DOUBLED_BYTES, LINE_POSITIONS,
    LINE_WINDOWS, LONG_LINE_LANES, MOST_DOUBLINGS, SHORT_WINDOW, WHOLE_LINE_LEN, WINDOW_LANES,
};
use crate::engine::{Loops, OPERANDS, Window, WindowedAxes, distance, input_nest};

/// A second window on the positions of the one along.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Twin {
    pub len: usize,
    /// The positions from one of its values to the next.
    pub apart: usize,
}

/// Any of them may have a single value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WindowRoles {
    pub along: Window,
    pub twin: Twin,
    pub down: Window,
}

impl WindowRoles {
    /// Takes the windows that are worth it out of `axes`, and dissolves the others. A result has `count` values.
    pub fn take(axes: &mut WindowedAxes, count: usize, width: usize) -> WindowRoles {
        let mut roles = WindowRoles {
            along: Window::NONE,
            twin: Twin { len: 1, apart: 1 },
            down: Window::NONE,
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

        if let Some((window, folded, spacing)) = find_twin(axes) {
            let twin = Twin { len: spacing.results.extent, apart: spacing.step };
            (roles.along, roles.twin) = (axes.windows.remove(window), twin);
            axes.remove_folded(folded, spacing.is_opposed());
        } else if always_slides
            && count == nearest.len()
            && lanes >= LONG_LINE_LANES
            && (count <= SHORT_WINDOW || is_long(&nearest))
        {
            roles.down = axes.windows.remove(0);
        } else if is_along {
            roles.along = axes.windows.remove(0);
        }
        for role in [&mut roles.down, &mut roles.along].into_iter().filter(|role| role.len() == 1) {
            let long = (0..axes.windows.len()).filter(|&at| is_long(&axes.windows[at]));
            let longest = long.max_by_key(|&at| axes.windows[at].len() / axes.windows[at].step);
            *role = longest.map_or(Window::NONE, |at| axes.windows.remove(at));
        }
        std::mem::take(&mut axes.windows).into_iter().for_each(|window| axes.dissolve(window));

        // Only a window down keeps less than itself in scratch.
        let WindowRoles { along, twin, down } = roles;
        let is_too_long = match down.len() {
            1 => {
                passes(along.len()) > MOST_DOUBLINGS
                    || along.len() > ALONG_WINDOW_LEN / lanes.min(WINDOW_LANES)
            }
            len => along.len() > len.max(LINE_POSITIONS / 2),
        };
        if twin.len == 1 && is_too_long && is_long(&along) {
            (roles.along, roles.down) = (down, along);
        }
        roles
    }

    pub fn slides(&self) -> bool {
        self.along.len() > 1 || self.down.len() > 1
    }

    /// The positions of a line that has some results.
    pub fn positions(&self, results: usize) -> usize {
        self.along.positions(results) + (self.twin.len - 1) * self.twin.apart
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

/// A window, and a folded axis that walks its positions far enough to be worth sliding, as the results of another.
fn find_twin(axes: &WindowedAxes) -> Option<(usize, usize, Window)> {
    let twin = |window: &Window, &folded: &Loops| {
        let spacing = Window::of(folded, Loops { extent: usize::MAX, ..window.values })?;
        (is_long(&Window::of(window.results, folded)?) && !spacing.is_dilated()).then_some(spacing)
    };
    axes.windows.iter().enumerate().find_map(|(at, window)| {
        axes.folded
            .iter()
            .enumerate()
            .find_map(|(other, folded)| Some((at, other, twin(window, folded)?)))
    })
}
