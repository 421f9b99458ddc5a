//! Cutting the moving windows of a quantile into chunks, whose values are ranked together.
//!
//! A chunk has some results of one window or of two. At each of its positions lie the values of all other
//! reduced axes.

use std::iter::successors;

use stridewise_index::LoopNest;
use stridewise_index::plumbing::stepped;
use stridewise_layout::plumbing::PerAxis;

use crate::engine::{Loops, OPERANDS, Window, WindowedAxes, input_nest, of_operand};
use crate::sort::leaves::{
    ChunkSide, DIGIT_COUNTS_BYTES, MOST_SIDE, SPARE_VALUES, planar_bytes, rank_set_bytes,
};
use crate::sort::tuning::{
    CHUNK_BYTES, CHUNK_LEN, CHUNK_WINDOWS, MOVING_OVERLAP, PLANAR_OVERLAP, PLANE_SIDE,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MovingWay {
    /// One window moves.
    Along,
    /// The same, with most of what the windows share left out.
    Thinned,
    /// Two do.
    Planar,
}

pub(crate) struct MovingPlan {
    pub way: MovingWay,
    /// The window down, which may have a single value, and the one along.
    pub windows: [Window; 2],
    /// A full chunk of each. The second counts values, not positions.
    pub sides: [ChunkSide; 2],
    /// The other reduced loops, nearest first.
    folded: PerAxis<Loops>,
    /// Over the other kept loops, for the inputs and the output.
    pub lanes: LoopNest<OPERANDS>,
    pub output: LoopNest<1>,
    pub input_bytes: usize,
}

/// Where the window is that overlaps most.
fn best(windows: &[Window], except: Option<usize>) -> Option<usize> {
    let places = (0..windows.len()).filter(|&at| Some(at) != except);
    places.max_by(|&a, &b| windows[a].overlap().total_cmp(&windows[b].overlap()))
}

/// Where the two windows are that should both move, the nearer one last.
fn best_pair(windows: &[Window], width: usize) -> Option<[usize; 2]> {
    let first = best(windows, None)?;
    let second = best(windows, Some(first)).filter(|&at| windows[at].overlap() > 2.0)?;
    let overlap = windows[first].overlap() * windows[second].overlap();
    // Each column has counts of its own, so a long window lies better across them.
    let is_turned = second < first || windows[first].len() > 4 * windows[second].len();
    (overlap * width.min(4) as f64 > PLANAR_OVERLAP).then_some(if is_turned {
        [first, second]
    } else {
        [second, first]
    })
}

/// About `most` of a window's results, so that its pieces are even. It has `folded` values at each position.
fn side(window: &Window, most: usize, folded: usize) -> ChunkSide {
    let results = window.results.extent.div_ceil(window.results.extent.div_ceil(most));
    ChunkSide { results, window: window.len() * folded, step: window.step * folded }
}

impl MovingPlan {
    /// Whether moving the windows is quicker than sorting each.
    pub fn suits(axes: &WindowedAxes, width: usize) -> bool {
        axes.windows.iter().any(|it| it.overlap() > MOVING_OVERLAP)
            || best_pair(&axes.windows, width).is_some()
    }

    /// For one [part](WindowedAxes::part), whose results each have `count` values.
    pub fn new(mut axes: WindowedAxes, count: usize, width: usize) -> MovingPlan {
        let input_bytes = axes.input_len().saturating_mul(width);
        let room = input_bytes.saturating_mul(2).max(CHUNK_BYTES);
        let fits = |way, sides| {
            // A little is left for the results on their way out, and for margins.
            regions(way, sides, width).into_iter().fold(0, usize::saturating_add)
                <= room - room / 64
        };
        let all = std::mem::take(&mut axes.windows);
        let planar = best_pair(&all, width).and_then(|pair| {
            Some((pair.map(Some), MovingWay::Planar, planar(pair.map(|at| all[at]), count, &fits)?))
        });
        let (chosen, way, sides) = planar.unwrap_or_else(|| {
            let at = best(&all, None).expect("there is a window");
            let (way, sides) = along(&all[at], count, &fits);
            ([None, Some(at)], way, sides)
        });
        (0..all.len())
            .filter(|&at| !chosen.contains(&Some(at)))
            .for_each(|at| axes.dissolve(all[at]));
        let written = axes.kept.iter().rev().map(|it| of_operand(it, 0));
        MovingPlan {
            way,
            windows: chosen.map(|at| at.map_or(Window::NONE, |at| all[at])),
            sides,
            lanes: input_nest(&axes.kept, axes.bases),
            output: LoopNest::from_loops(written, [axes.bases[0]]),
            folded: axes.folded,
            input_bytes,
        }
    }

    /// Into how many chunks the results of each window are cut.
    pub fn cuts(&self) -> [usize; 2] {
        [0, 1].map(|at| self.windows[at].results.extent.div_ceil(self.sides[at].results))
    }

    /// Over the values of a chunk that has so many results of each window, from the first of each.
    pub fn values(&self, firsts: [usize; 2], sides: [ChunkSide; 2]) -> LoopNest<OPERANDS> {
        let (mut loops, mut bases) = (self.folded.clone(), [0; OPERANDS]);
        for (at, window) in self.windows.iter().enumerate().rev() {
            loops.push(Loops { extent: window.positions(sides[at].results), ..window.values });
            bases = stepped(bases, window.results.strides, firsts[at]);
        }
        input_nest(&loops, bases)
    }

    /// The bytes of a chunk's values, of their ranks, and of what its way needs besides.
    pub fn regions(&self, width: usize) -> [usize; 3] {
        regions(self.way, self.sides, width)
    }
}

fn regions(way: MovingWay, [down, along]: [ChunkSide; 2], width: usize) -> [usize; 3] {
    let len = match way {
        MovingWay::Thinned => (3 * (along.len() - along.window) + SPARE_VALUES).max(CHUNK_LEN / 16),
        _ => down.len() * along.len(),
    };
    let more = match way {
        MovingWay::Along => rank_set_bytes(len),
        MovingWay::Thinned => rank_set_bytes(len).max(DIGIT_COUNTS_BYTES),
        MovingWay::Planar => planar_bytes([down.len(), along.len()]),
    };
    [len.saturating_mul(width), len.saturating_mul(size_of::<u64>()), more]
}

type Fits<'f> = &'f dyn Fn(MovingWay, [ChunkSide; 2]) -> bool;

fn along(window: &Window, count: usize, fits: Fits<'_>) -> (MovingWay, [ChunkSide; 2]) {
    let folded = count / window.len();
    let sides = |fresh: usize| {
        [side(&Window::NONE, 1, 1), side(window, fresh / (window.step * folded) + 1, folded)]
    };
    let fresh = CHUNK_LEN.saturating_sub(count).min(count.saturating_mul(CHUNK_WINDOWS));
    let whole = sides(fresh.max(count / 2));
    if fits(MovingWay::Along, whole) {
        return (MovingWay::Along, whole);
    }
    let mut shorter = successors(Some(count / 4), |fresh| Some(fresh * 3 / 4)).map(sides);
    let thinned = shorter.find(|&it| it[1].results == 1 || fits(MovingWay::Thinned, it));
    (MovingWay::Thinned, thinned.expect("the chunks shrink to one result"))
}

/// `None` if only so few results fit a chunk that moving one window is quicker.
fn planar(windows: [Window; 2], count: usize, fits: Fits<'_>) -> Option<[ChunkSide; 2]> {
    let folded = [1, count / windows[0].len() / windows[1].len()];
    let mut fresh = windows.map(|it| {
        let roomy = (3 * PLANE_SIDE).saturating_sub(it.len()).min(CHUNK_WINDOWS * it.len());
        roomy.max(it.len()).max(PLANE_SIDE)
    });
    loop {
        let sides =
            [0, 1].map(|at| side(&windows[at], fresh[at] / windows[at].step + 1, folded[at]));
        let [down, along] = sides.map(|it| it.len() as f64);
        // With one window, each result would add and remove a row or a column of the other.
        let moved = (sides[0].results * sides[1].results) as f64
            * (count / windows[0].len().max(windows[1].len())) as f64;
        if moved < down * along && fresh[0] < windows[0].len() {
            return None;
        }
        if down.max(along) <= MOST_SIDE as f64
            && down * along <= f64::from(i32::MAX)
            && fits(MovingWay::Planar, sides)
        {
            return Some(sides);
        }
        fresh = fresh.map(|it| it * 3 / 4);
    }
}
