//! Running a built-in reduction over moving windows.

use std::convert::Infallible;
use std::{iter, ptr};

use stridewise_layout::Axes;

use super::leaf::{AnyReducer, Operation};
use super::lines::{LineReader, READ_LEN};
use super::slider::{Slider, SliderLeaves};
use crate::engine::{KeptScratch, Needs, Outlet, Source, Stores, Work, Worker};
use crate::error::Result;
use crate::reduce::leaves::{Divisor, Reducer};
use crate::reduce::plan::{ReduceRoute, Sliding, TotalSizes, WindowBand};

/// A reducer and its retries.
const MOST_REDUCERS: usize = 3;

type PartWork<'w> = &'w dyn Fn(&Sliding) -> Result<()>;

/// Writes every result, or returns `None` if the axes are no windows or the leaf should not slide.
///
/// # Safety
/// As for [`reduce`](super::reduce), and the source is not empty.
#[inline(never)]
pub(crate) unsafe fn slide(
    source: &Source<'_>,
    axes: Axes,
    operation: &Operation<'_>,
    (planned, kept): (Option<&ReduceRoute>, Option<&KeptScratch>),
    outlet: &Outlet<'_>,
) -> Option<Result<()>> {
    let AnyReducer::BuiltIn(reducer, ddof) = operation.leaf else { return None };
    let (is_indexed, machine) = (operation.indexed, source.machine());
    // Plans are large, so each but the first is lent only while it is run.
    let run = |first: &Sliding, count: usize, other: &dyn Fn(usize, PartWork<'_>) -> Result<()>| {
        let mut work = |outlet: &Outlet<'_>| {
            // SAFETY: the plan is for these operands.
            let part = &|plan: &Sliding| unsafe {
                by_bands(source, (plan, kept), (reducer, ddof), is_indexed, outlet)
            };
            part(first).and_then(|()| (1..count).try_for_each(|number| other(number, part)))
        };
        // SAFETY: the parts' bands cover the results once.
        (first.roles.slides() && (!is_indexed || first.suits_indices()))
            .then(|| unsafe { outlet.in_any_order(machine.isa(), &mut work) })
    };
    let kept = iter::once(reducer).chain(reducer.retries).map(|it| it.total_bytes).sum();
    // Three rooms. Results, which are at most half as many, take two more and a sum for each reducer.
    let in_band = 3 * operation.leaf.most_total_bytes() + reducer.result_bytes + kept / 2;
    let sizes = TotalSizes { kept, in_band };
    match planned {
        Some(ReduceRoute::Sliding(parts)) if parts.iter().all(|it| it.serves(sizes)) => {
            run(&parts[0], parts.len(), &|number, work| work(&parts[number]))
        }
        Some(ReduceRoute::Sliding(_)) | None => {
            let windows = source.windows(axes, outlet.layout, false);
            let windows = windows.as_ref()?;
            let plan = |part| Sliding::new(&mut windows.part(part), source.width, sizes, machine);
            run(&plan(0), windows.parts(), &|number, work| work(&plan(number)))
        }
        Some(_) => None,
    }
}

/// # Safety
/// As for [`slide`], with an outlet that is not ordered.
unsafe fn by_bands(
    source: &Source<'_>,
    (plan, kept): (&Sliding, Option<&KeptScratch>),
    (wide, ddof): (&'static Reducer, usize),
    is_indexed: bool,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let narrow = wide.narrow.filter(|it| plan.suits_narrow(it.reducer.total_bytes));
    let reducer = narrow.map_or(wide, |narrow| &narrow.reducer);
    let of_middles = match narrow {
        // Its pieces are so long that a sweep in `f32` would take all the roundings.
        Some(_) if plan.blocks.are_spliced => &wide.retries[0],
        _ if plan.blocks.has_wide_middle() => wide,
        _ => reducer,
    };
    let leaves =
        || {
            let retries = reducer.retries.iter().map(|retry| (retry, retry));
            iter::once((reducer, of_middles))
                .chain(retries)
                .map(|(reducer, of_middles)| SliderLeaves { reducer, of_middles, is_indexed })
        };
    let (leaf, shortcut) = (AnyReducer::BuiltIn(reducer, ddof), narrow.zip(outlet.of_f32s()));
    let (machine, len) = (plan.machine, plan.band_len());
    let [totals, _, first, second] = leaf.regions(len, plan.band_results());
    let (staged, spare) = (READ_LEN * source.width, Reducer::spare_bytes(len.min(READ_LEN)));
    // Each reducer keeps its own, so that a retry need not start again for every band.
    let rings = leaves().flat_map(|it| it.kept_bytes(plan)).fold(0, usize::saturating_add);
    let regions = [totals, totals, totals, staged, spare, first, second, rings];
    let (read, scratch) = (
        plan.input_len.saturating_mul(source.width),
        regions.into_iter().fold(0, usize::saturating_add),
    );
    let work = Work {
        items: plan.bands(),
        threads: source
            .threads_with(scratch, read)
            .at_most(machine.useful_threads(read.saturating_mul(4))),
        isa: machine.isa(),
        streams: machine.streams_beside(outlet.bytes(), read),
        needs: Needs { kept, ..Needs::of(&regions) },
        footprints: &[],
    };
    work.run(&|Worker { stores, regions }, numbers| {
        let [a, b, c, staged, spare, first, second, mut rings] = regions.take();
        let reader = LineReader { plan, source, isa: stores.isa, staged, spare };
        let mut sliders = [const { None }; MOST_REDUCERS];
        for (slider, leaves) in sliders.iter_mut().zip(leaves()) {
            *slider = Some(Slider::new(reader, leaves, [a, b, c], &mut rings));
        }
        for band in numbers.map(|number| plan.band(number)) {
            // SAFETY: the regions are this worker's, and so are the band's results.
            unsafe {
                let mut reduce = |reducer: &Reducer| {
                    let slider = sliders.iter_mut().flatten().find(|slider| slider.is_of(reducer));
                    slider.expect("each has one").reduce(&band)
                };
                let totals = reduce(reducer);
                let results = totals.len / reducer.total_bytes;
                if let Some((narrow, floats)) = &shortcut {
                    let (room, divisor) = (
                        first.front(results * size_of::<f32>()),
                        Divisor { count: plan.count, ddof },
                    );
                    if (narrow.finish)(stores.isa, totals.bytes(), room.bytes(), divisor) {
                        put(floats, stores, plan, &band, room.start());
                        continue;
                    }
                }
                let Ok(values) =
                    leaf.settle(stores.isa, [results, plan.count], [first, second], &mut |leaf| {
                        match leaf {
                            AnyReducer::BuiltIn(retry, _) if !ptr::eq(retry, reducer) => {
                                Ok::<_, Infallible>(reduce(retry))
                            }
                            _ => Ok(totals),
                        }
                    });
                put(outlet, stores, plan, &band, values);
            }
        }
    })
}

/// # Safety
/// `values` are the band's results, in scratch, and no other thread has those.
unsafe fn put(
    outlet: &Outlet<'_>,
    stores: &mut Stores<'_>,
    plan: &Sliding,
    band: &WindowBand,
    mut values: *const u8,
) {
    let (lanes, along) = (plan.lanes.extent, plan.roles.along().results.extent);
    // Only whole lines make a band of several, so its results follow each other in the nest.
    let count = band.lines.len() * band.results.len();
    let (runs, len) =
        if band.lanes.len() == lanes { (1, count * lanes) } else { (count, band.lanes.len()) };
    let mut put_line = |line: usize| {
        let first = (line * along + band.results.start) * lanes + band.lanes.start;
        for start in (0..runs).map(|run| first + run * lanes) {
            // SAFETY: these are some of the band's positions, and their values.
            unsafe { outlet.put_range(stores, &plan.output, start..start + len, values) };
            values = values.wrapping_add(len * outlet.value_bytes);
        }
    };
    if plan.roles.axes.len() == 1 {
        return put_line(band.lines.start);
    }
    let depth: usize = plan.roles.axes[1..].iter().map(|it| it.results.extent).product();
    for [_, line] in plan.result_lines(band).offsets() {
        put_line(band.lines.start * depth + line as usize);
    }
}
