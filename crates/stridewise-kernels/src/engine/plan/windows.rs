//! Finding moving windows among the axes of a reduction, by their strides.

use stridewise_index::plumbing::stepped;
use stridewise_index::{Loop, LoopNest};
use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Axes, Layout};

use super::plane::{Loops, OPERANDS};

/// A dilated window is found if it has more than this many values for each position.
const DILATED_OVERLAP: f64 = 8.0;

/// A kept axis and a reduced one that walk the same positions, in every input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    /// From one result to the next. Operand 0 is the output.
    pub results: Loops,
    /// From one position to the next. Operand 0 is the index among a result's values.
    pub values: Loops,
    /// The positions from one result to the next.
    pub step: usize,
    /// The positions from one value to the next. It is 1 in a [part](WindowedAxes::part).
    dilation: usize,
}

impl Window {
    pub const NONE: Window = {
        let once = Loops { extent: 1, strides: [0; OPERANDS] };
        Window { results: once, values: once, step: 1, dilation: 1 }
    };

    pub fn len(&self) -> usize {
        self.values.extent
    }

    /// The positions that some results cover.
    pub fn positions(&self, results: usize) -> usize {
        (results - 1) * self.step + (self.len() - 1) * self.dilation + 1
    }

    /// How many windows hold a position, on average.
    pub fn overlap(&self) -> f64 {
        let (results, len) = (self.results.extent as f64, self.len() as f64);
        results * len
            / ((results - 1.0) * self.step as f64 + (len - 1.0) * self.dilation as f64 + 1.0)
    }

    /// `None` unless the two axes overlap, and their strides have the same ratio in every input.
    pub fn of(results: Loops, values: Loops) -> Option<Window> {
        let mut pairs = results.strides.iter().zip(&values.strides).skip(1);
        let Some((&first, &second)) = pairs.clone().find(|pair| *pair.1 != 0) else {
            // Along a broadcast axis every position is the same one.
            return pairs.all(|pair| *pair.0 == 0).then_some(Window {
                results,
                values,
                step: 1,
                dilation: 1,
            });
        };
        let [apart, stride] = [first, second].map(isize::unsigned_abs);
        if apart >= stride.saturating_mul(values.extent)
            || stride >= apart.saturating_mul(results.extent)
        {
            return None;
        }
        let (mut unit, mut rest) = (stride, apart % stride);
        while rest > 0 {
            (unit, rest) = (rest, unit % rest);
        }
        let window = Window { results, values, step: apart / unit, dilation: stride / unit };
        let is_alike =
            pairs.all(|(&a, &b)| a as i128 * second as i128 == b as i128 * first as i128);
        (is_alike && (window.dilation == 1 || window.overlap() > DILATED_OVERLAP)).then_some(window)
    }

    /// Whether the results run against the values.
    fn is_opposed(&self) -> bool {
        descends(&self.results) != descends(&self.values)
    }

    fn is_dilated(&self) -> bool {
        self.dilation > 1
    }

    /// If a folded axis walks the same positions: the window that spans both, and how many of its positions
    /// lie between two of this one's, and between two of the axis's. The last is negative if that runs backwards.
    pub fn spanning(&self, folded: Loops) -> Option<(Window, usize, isize)> {
        let spacing = Window::of(folded, Loops { extent: usize::MAX, ..self.values })?;
        let (finer, apart) = (spacing.dilation, spacing.step);
        let values = Loops {
            extent: (self.len() - 1) * finer + (folded.extent - 1) * apart + 1,
            strides: of_inputs(self.values).strides.map(|stride| stride / finer as isize),
        };
        let sign = if spacing.is_opposed() { -1 } else { 1 };
        Some((Window { values, step: self.step * finer, ..*self }, finer, sign * apart as isize))
    }
}

/// The axes of a reduction that have more than one position. Each list has the nearest in memory first.
#[derive(Clone, Debug)]
pub(crate) struct WindowedAxes {
    pub windows: PerAxis<Window>,
    /// The other kept axes, whose operand 0 is the output.
    pub kept: PerAxis<Loops>,
    /// The other reduced axes, whose operand 0 is the index among a result's values.
    pub folded: PerAxis<Loops>,
    /// The offsets of the first result and its first value.
    pub bases: [isize; OPERANDS],
}

impl WindowedAxes {
    /// `None` if no two axes overlap. `each` gives the loop over an axis of an input that is not empty, and
    /// `written` the output's stride along one that is kept.
    pub fn of(
        axes: Axes,
        rank: usize,
        each: &dyn Fn(usize) -> Loops,
        written: &dyn Fn(usize) -> isize,
    ) -> Option<Self> {
        let mut found = WindowedAxes {
            windows: PerAxis::new(),
            kept: PerAxis::new(),
            folded: PerAxis::new(),
            bases: [0; OPERANDS],
        };
        let (mut reduced, mut index_stride) = (PerAxis::new(), 1);
        for (axis, mut each) in
            (0..rank).rev().map(|axis| (axis, each(axis))).filter(|it| it.1.extent > 1)
        {
            if axes.contains(axis) {
                each.strides[0] = index_stride;
                index_stride *= each.extent as isize;
                insert_by_distance(&mut reduced, each);
            } else {
                each.strides[0] = written(axis);
                insert_by_distance(&mut found.kept, each);
            }
        }
        reduced.iter().for_each(|&values| found.pair(values));
        for kept in found.kept.iter_mut().filter(|kept| descends(kept)) {
            turn(kept, &mut found.bases);
        }
        (!found.windows.is_empty()).then_some(found)
    }

    /// Makes a window of a reduced axis and the kept one that it overlaps most with, or else folds it.
    fn pair(&mut self, values: Loops) {
        let candidates = self
            .kept
            .iter()
            .enumerate()
            .filter_map(|(at, &kept)| Some((at, Window::of(kept, values)?)));
        let Some((at, mut window)) =
            candidates.max_by(|a, b| a.1.overlap().total_cmp(&b.1.overlap()))
        else {
            return self.folded.push(values);
        };
        self.kept.remove(at);
        if window.is_opposed() {
            turn(&mut window.results, &mut self.bases);
        }
        self.windows.push(window);
    }

    /// Where an axis has several windows, makes the one that overlaps most its window, and folds the others.
    pub fn with_longest_windows(mut self) -> Self {
        for window in self.windows.iter_mut() {
            for folded in self.folded.iter_mut() {
                if let Some(longer) = Window::of(window.results, *folded)
                    && longer.overlap() > window.overlap()
                {
                    *folded = std::mem::replace(window, longer).values;
                }
            }
            if window.is_opposed() {
                turn(&mut window.results, &mut self.bases);
            }
        }
        self.folded.sort_unstable_by_key(distance);
        self
    }

    /// How many [parts](Self::part) have each result once between them.
    pub fn parts(&self) -> usize {
        1 << self.windows.iter().filter(|it| !it.results.extent.is_multiple_of(it.dilation)).count()
    }

    /// Some of the results, with no dilated window.
    ///
    /// Results that are a dilation apart make a plain window, so a round of that many is one more kept axis.
    /// A last round that is not whole is in a part of its own.
    pub fn part(&self, mut number: usize) -> WindowedAxes {
        let mut part = self.clone();
        for Window { results, dilation, .. } in part.windows.iter_mut().filter(|it| it.is_dilated())
        {
            let (mut rounds, mut round) =
                (results.extent / *dilation, Loops { extent: *dilation, ..*results });
            let (strides, left) =
                (stepped([0; _], results.strides, *dilation), results.extent % *dilation);
            if left > 0 && number % 2 == 1 {
                part.bases = stepped(part.bases, strides, rounds);
                (rounds, round.extent) = (1, left);
            }
            number >>= u32::from(left > 0);
            insert_by_distance(&mut part.kept, round);
            (*results, *dilation) = (Loops { extent: rounds, strides }, 1);
        }
        part
    }

    /// About how many values are read, if each counts once.
    pub fn input_len(&self) -> usize {
        let others = self.kept.iter().chain(&self.folded);
        let positions = self.windows.iter().map(|it| it.positions(it.results.extent));
        let len =
            others.clone().map(|it| it.extent).chain(positions).fold(1, usize::saturating_mul);
        // The other axes may overlap too, but no input has more than it spans.
        let loops = self.windows.iter().flat_map(|it| [&it.results, &it.values]).chain(others);
        let span = |operand: usize| {
            let reach = |it: &Loops| (it.extent - 1) * it.strides[operand].unsigned_abs().max(1);
            loops.clone().map(reach).fold(1, usize::saturating_add)
        };
        (1..OPERANDS).map(span).fold(0, usize::max).min(len)
    }

    /// Takes out a folded axis. If it runs `backwards`, the first value is then its last.
    pub fn remove_folded(&mut self, at: usize, backwards: bool) {
        let mut each = of_inputs(self.folded.remove(at));
        if backwards {
            turn(&mut each, &mut self.bases);
        }
    }

    /// Takes a window for two ordinary axes.
    pub fn dissolve(&mut self, window: Window) {
        insert_by_distance(&mut self.kept, window.results);
        insert_by_distance(&mut self.folded, window.values);
    }
}

/// The output's stride along a kept axis of an input of this `rank`. In place of the reduced axes, it has each
/// of them, or none, or with `has_list` just the first.
pub(crate) fn written_stride(
    output: &Layout,
    (axes, rank): (Axes, usize),
    has_list: bool,
    axis: usize,
) -> isize {
    let before =
        if output.rank() == rank { 0 } else { axes.iter().filter(|&it| it < axis).count() };
    output.strides()[axis - before.saturating_sub(has_list.into())]
}

/// The nest of the inputs alone over some loops, which are given nearest first.
pub(crate) fn input_nest(loops: &[Loops], mut bases: [isize; OPERANDS]) -> LoopNest<OPERANDS> {
    bases[0] = 0;
    LoopNest::from_loops(loops.iter().rev().map(|&each| of_inputs(each)), bases)
}

pub(crate) fn of_inputs(mut each: Loops) -> Loops {
    each.strides[0] = 0;
    each
}

/// The same loop of one operand.
pub(crate) fn of_operand(each: &Loops, operand: usize) -> Loop<1> {
    Loop { extent: each.extent, strides: [each.strides[operand]] }
}

/// How far a step moves in all the inputs. One that moves in none counts as the farthest.
pub(crate) fn distance(each: &Loops) -> usize {
    each.strides[1..]
        .iter()
        .fold(0_usize, |sum, it| sum.saturating_add(it.unsigned_abs()))
        .wrapping_sub(1)
}

fn insert_by_distance(loops: &mut PerAxis<Loops>, each: Loops) {
    if each.extent > 1 {
        loops.insert(loops.partition_point(|it| distance(it) <= distance(&each)), each);
    }
}

/// Whether the first input that moves goes down through memory.
fn descends(each: &Loops) -> bool {
    each.strides[1..].iter().find(|&&stride| stride != 0).is_some_and(|&stride| stride < 0)
}

fn turn(each: &mut Loops, bases: &mut [isize; OPERANDS]) {
    *bases = stepped(*bases, each.strides, each.extent - 1);
    each.strides = each.strides.map(isize::wrapping_neg);
}
