//! Reductions over overlapping windows, whose cost must not grow with the window.
//!
//! The input is read as *lines*. One window axis may lie *along* a line, and each of its positions
//! then has a few neighbouring lanes. More may lead to the lines *beside* it, which make a *slab*. One may run
//! *down* from slab to slab. Any other reduced axes are folded as a line is read.

use std::fmt;
use std::ops::Range;

use stridewise_index::plumbing::stepped;
use stridewise_index::{Loop, LoopNest};
use stridewise_layout::plumbing::{PerAxis, Tuple};

use super::order::{
    BAND_BYTES, DIRECT_INDEXED_LEN, NARROW_ROUNDINGS, RING_BYTES, SPLICED_LINE_LEN, WINDOW_LANES,
};
use super::window_blocks::WindowBlocks;
use super::window_roles::{WindowRoles, doublings};
use super::window_sizes::{TotalSizes, band_size, least_positions, slab_depth, slab_results};
use crate::engine::{
    Batches, Loops, Machine, OPERANDS, Window, WindowedAxes, distance, input_nest, of_inputs,
    of_operand,
};

/// A few slabs, which are reduced and written together.
pub(crate) struct WindowBand {
    /// The inputs' offsets at the start of the first line, or at position 0 of a window down.
    pub offsets: [isize; OPERANDS],
    /// The same for all bands with those offsets.
    pub column: usize,
    /// Its slabs, counted over the whole output. With a window down, these are its results.
    pub lines: Range<usize>,
    /// Which piece it has of the results beside a line.
    pub beside: usize,
    /// Its results along each line, and the lanes of each.
    pub results: Range<usize>,
    pub lanes: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Sliding {
    pub machine: Machine,
    /// The values in each result.
    pub count: usize,
    pub roles: WindowRoles,
    pub blocks: WindowBlocks,
    /// The kept loop inside a line.
    pub lanes: Loops,
    /// The other kept loops. Without a window down, a batch of them is a band.
    pub outer: LoopNest<OPERANDS>,
    pub batches: Batches,
    /// The other reduced loops. Operand 0 is the index among a result's values.
    pub folded: LoopNest<OPERANDS>,
    /// The most slabs of a band, results along a line, and lanes.
    pub size: [usize; 3],
    /// Into how many bands the results down, those along, those beside and the lanes are cut.
    cuts: [usize; 4],
    /// The most results of a band on each axis beside. A pass shortens the windows, but keeps these.
    most_beside: PerAxis<usize>,
    /// Over the output: the outer loops, the results down, those beside, those along, and the lanes.
    pub output: LoopNest<1>,
    /// The values of the input, each counted once.
    pub input_len: usize,
    /// Whether its windows were cut or folded to spare scratch.
    is_shrunk: bool,
}

impl Sliding {
    /// For one [part](WindowedAxes::part). The others are worth sliding if the first [is](WindowRoles::slides).
    pub fn new(
        axes: &mut WindowedAxes,
        width: usize,
        sizes: TotalSizes,
        machine: Machine,
    ) -> Sliding {
        let windows = axes.windows.iter().map(Window::len);
        let count = axes.folded.iter().map(|it| it.extent).chain(windows).product();
        let input_len = axes.input_len();
        let mut roles = WindowRoles::take(axes, count, width);
        let (room, mut is_shrunk) = (input_len.saturating_mul(2 * width).max(BAND_BYTES), false);
        loop {
            let plan = Sliding::of(axes, roles.clone(), [count, width, sizes.kept], machine);
            let kept = plan.kept_slots().iter().sum::<usize>() * sizes.kept;
            let fits = plan.band_len().saturating_mul(sizes.in_band + kept) <= room;
            if roles.taps.len() < 2 || fits || !roles.shrink(axes) {
                return Sliding { input_len, is_shrunk, ..plan };
            }
            is_shrunk = true;
        }
    }

    fn of(
        axes: &WindowedAxes,
        mut roles: WindowRoles,
        [count, width, kept_bytes]: [usize; 3],
        machine: Machine,
    ) -> Sliding {
        let (along, down, has_along) = (*roles.along(), roles.down, !roles.taps.is_empty());
        let lanes = Some(input_nest(&axes.kept, axes.bases).inner())
            .filter(|lanes| !has_along || distance(lanes) < distance(&along.values))
            .map_or(Window::NONE.results, of_inputs);
        let (mut inside, mut len) = (0, 1);
        while len < lanes.extent {
            (inside, len) = (inside + 1, len * axes.kept[inside].extent);
        }
        let (inside, outside) = axes.kept.split_at(inside);

        let least = least_positions(&roles).saturating_mul(slab_depth(&roles));
        let are_spliced = down.len() > 1 && !has_along && lanes.extent < SPLICED_LINE_LEN;
        let shortest = if are_spliced { lanes.extent } else { least.max(WINDOW_LANES) };
        let spent = roles.taps.iter().filter_map(|it| doublings(it.len, size_of::<f32>(), 1)).sum();
        let ring = RING_BYTES / kept_bytes.max(TotalSizes::USUAL.kept);
        let blocks = WindowBlocks::new(
            &down,
            are_spliced,
            [shortest, ring, width],
            (NARROW_ROUNDINGS - 2).saturating_sub(spent),
        );
        let most = ring / blocks.slots().iter().sum::<usize>();
        let [lines, results, breadth] = band_size(&roles, (lanes, are_spliced), most, width);

        let outer = input_nest(outside, axes.bases);
        let first_input =
            LoopNest::from_loops(outer.loops().iter().map(|it| of_operand(it, 1)), [0]);
        let batches = Batches::new(first_input, [if down.len() > 1 { 1 } else { lines }; 2], width);
        let lines = match down.len() {
            1 => batches.lanes,
            _ if are_spliced => blocks.results,
            _ => lines.min(down.results.extent),
        };
        let windows = [&down].into_iter().chain(roles.axes.iter().rev()).map(|it| &it.results);
        let written = outside.iter().rev().chain(windows).chain(inside.iter().rev());
        let output = LoopNest::from_loops(written.map(|it| of_operand(it, 0)), [axes.bases[0]]);
        let most_beside: PerAxis<_> = roles.axes[1..].iter().map(slab_results).collect();
        let beside = roles.axes[1..].iter().zip(&most_beside[..]);
        let cuts = [
            down.results.extent.div_ceil(lines),
            along.results.extent.div_ceil(results),
            beside.map(|(axis, &most)| axis.results.extent.div_ceil(most)).product(),
            lanes.extent.div_ceil(breadth),
        ];
        let folded = axes.folded.iter().rev().copied().chain(roles.take_pieces());
        Sliding {
            machine,
            count,
            roles,
            blocks,
            lanes,
            outer,
            batches,
            folded: LoopNest::from_loops(folded, [0; OPERANDS]),
            size: [lines, results, breadth],
            cuts,
            most_beside,
            output,
            input_len: 0,
            is_shrunk: false,
        }
    }

    /// Whether it is also what [`new`](Self::new) gives for these sizes, if it was made for the usual ones.
    pub fn serves(&self, TotalSizes { kept, in_band }: TotalSizes) -> bool {
        !self.is_shrunk && kept <= TotalSizes::USUAL.kept && in_band <= TotalSizes::USUAL.in_band
    }

    /// The plan of one of the [passes](WindowRoles::band_passes) over a band.
    pub fn pass(&self, number: usize) -> Sliding {
        let mut plan = self.clone();
        plan.roles.choose_pass(number);
        let folded = self.folded.loops().iter().copied().chain(plan.roles.take_pieces());
        plan.folded = LoopNest::from_loops(folded, [0; OPERANDS]);
        plan
    }

    /// Whether the arg forms should slide.
    pub fn suits_indices(&self) -> bool {
        self.count > DIRECT_INDEXED_LEN
    }

    /// Whether totals of `f32`s, of `total_bytes` in all, are rounded few enough times.
    pub fn suits_narrow(&self, total_bytes: usize) -> bool {
        let (WindowRoles { taps, down, .. }, blocks) = (&self.roles, self.blocks);
        let merges = |len: usize| doublings(len, total_bytes, 1).unwrap_or(len);
        let [lines, more] = match blocks {
            WindowBlocks { are_spliced: true, edge, .. } => [1, 1 + merges(edge + 1)],
            WindowBlocks { pieces: 1.., pitch, edge, .. } => [pitch + edge, 2],
            _ => [down.len(), 0],
        };
        let read = self.folded.len().saturating_mul(lines).saturating_add(more);
        let roundings = taps.iter().map(|it| merges(it.len)).fold(read, usize::saturating_add);
        roundings <= NARROW_ROUNDINGS && self.roles.band_passes() == 1
    }

    /// The totals of a full slab.
    pub fn slab_len(&self) -> usize {
        (self.roles.along().positions(self.size[1]) * self.size[2])
            .saturating_mul(slab_depth(&self.roles))
    }

    /// The totals of a full band, before its taps are taken.
    pub fn band_len(&self) -> usize {
        self.slab_len()
            * if self.blocks.are_spliced { 2 * self.blocks.edge + 1 } else { self.size[0] }
    }

    /// The results of a full band.
    pub fn band_results(&self) -> usize {
        self.most_beside.iter().copied().chain(self.size).product()
    }

    /// The [`slots`](WindowBlocks::slots) of the window down, if there is one.
    pub fn kept_slots(&self) -> [usize; 2] {
        if self.roles.down.len() > 1 { self.blocks.slots() } else { [0; 2] }
    }

    pub fn bands(&self) -> usize {
        self.batches.count * self.cuts.iter().product::<usize>()
    }

    /// Bands that follow each other down the lines have consecutive numbers.
    pub fn band(&self, number: usize) -> WindowBand {
        let ([downs, alongs, besides, acrosses], down) = (self.cuts, &self.roles.down);
        let (along, piece) =
            (self.roles.along(), |side, at, whole| piece(at, self.size[side], whole));
        let (lines, column) = (piece(0, number % downs, down.results.extent), number / downs);
        let (results, rest) = (piece(1, column % alongs, along.results.extent), column / alongs);
        let (beside, rest) = if besides > 1 { (rest % besides, rest / besides) } else { (0, rest) };
        let (lanes, batch) =
            (piece(2, rest % acrosses, self.lanes.extent), self.batches.get(rest / acrosses).lanes);
        let first = batch.start * down.results.extent;
        let mut offsets = self.outer.offsets_at(batch.start).expect("the batch exists");
        offsets = stepped(offsets, of_inputs(along.results).strides, results.start);
        for (axis, results) in self.beside(beside) {
            offsets = stepped(offsets, of_inputs(axis.results).strides, results.start);
        }
        WindowBand {
            offsets: stepped(offsets, self.lanes.strides, lanes.start),
            column,
            lines: if down.len() > 1 { first + lines.start..first + lines.end } else { batch },
            beside,
            results,
            lanes,
        }
    }

    /// Each axis that leads to the lines beside, with its results in [a band](WindowBand::beside).
    #[inline]
    pub fn beside(&self, mut number: usize) -> impl Iterator<Item = (&Window, Range<usize>)> {
        self.roles.axes[1..].iter().zip(&self.most_beside[..]).map(move |(axis, &most)| {
            let all = axis.results.extent;
            let at = number % all.div_ceil(most);
            number /= all.div_ceil(most);
            (axis, piece(at, most, all))
        })
    }

    /// For each line of a band's slab that has results: its number there, and that among a slab of all results.
    pub fn result_lines(&self, band: &WindowBand) -> LoopNest<2> {
        let (mut loops, mut strides, mut first) = (PerAxis::new(), [1, 1], 0);
        for (axis, results) in self.beside(band.beside) {
            let steps = [strides[0] * axis.step, strides[1]].map(|it| it as isize);
            loops.push(Loop { extent: results.len(), strides: steps });
            first += results.start * strides[1];
            strides =
                [strides[0] * axis.positions(results.len()), strides[1] * axis.results.extent];
        }
        LoopNest::from_loops(loops.into_iter().rev(), [0, first as isize])
    }
}

#[inline]
fn piece(number: usize, len: usize, whole: usize) -> Range<usize> {
    number * len..whole.min((number + 1) * len)
}

impl fmt::Display for Sliding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([lines, results, lanes], WindowRoles { taps, down, .. }) = (self.size, &self.roles);
        write!(f, "windows of {} down", down.len())?;
        if down.len() > 1 {
            let WindowBlocks { results, pieces, are_spliced, .. } = self.blocks;
            write!(
                f,
                " ({results} {} {pieces} pieces)",
                if are_spliced { "spliced around" } else { "around" }
            )?;
        }
        write!(f, " and {} along", taps.first().map_or(1, |it| it.len))?;
        for taps in taps.iter().skip(1) {
            write!(f, ", then {}{}", taps.len, if taps.axis > 0 { " beside" } else { "" })?;
        }
        let folded: PerAxis<_> = self.folded.loops().iter().map(|it| of_operand(it, 1)).collect();
        write!(f, ", over {}, for {}", Tuple(&folded[..]), Tuple(self.batches.nest.loops()))?;
        write!(f, "; bands of {lines} lines of {results} x {lanes}")
    }
}
