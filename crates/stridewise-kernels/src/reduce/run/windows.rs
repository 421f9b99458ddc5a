//! Running a built-in reduction over moving windows.

use std::convert::Infallible;
use std::{iter, ptr};

use stridewise_layout::Axes;

use super::leaf::AnyReducer;
use super::slider::{Slider, SliderRegions};
use crate::engine::{Needs, Outlet, Source, Stores, Work, Worker};
use crate::error::Result;
use crate::reduce::leaves::{Divisor, NARROW_ROUNDINGS, NarrowReducer, Reducer};
use crate::reduce::plan::{ReduceRoute, Sliding, WindowBand};

/// A reducer and its retries.
const MOST_REDUCERS: usize = 3;

/// Writes every result, or returns `None` if the axes are no windows or the leaf cannot slide.
///
/// # Safety
/// As for [`reduce`](super::reduce), and the source is not empty.
#[inline(never)]
pub(super) unsafe fn slide(
    source: &Source<'_>,
    axes: Axes,
    leaf: AnyReducer<'_>,
    planned: Option<&ReduceRoute>,
    outlet: &Outlet<'_>,
) -> Option<Result<()>> {
    let AnyReducer::BuiltIn(reducer @ Reducer { slide: Some(_), .. }, ddof) = leaf else {
        return None;
    };
    let fresh;
    let plan = match planned {
        Some(ReduceRoute::Sliding(plan)) => plan,
        Some(_) => return None,
        None => {
            fresh =
                Sliding::new(source.layout, axes, outlet.layout, source.width, source.machine());
            fresh.as_ref()?
        }
    };
    let narrow =
        reducer.narrow.filter(|it| plan.roundings(it.reducer.total_bytes) < NARROW_ROUNDINGS);
    let reducer = narrow.map_or(reducer, |narrow| &narrow.reducer);
    // SAFETY: the plan is for these operands, and its bands cover the results once.
    Some(unsafe {
        outlet.in_any_order(plan.machine.isa(), &mut |outlet| {
            by_bands(source, plan, (reducer, ddof), narrow, outlet)
        })
    })
}

/// # Safety
/// As for [`slide`], with an outlet that is not ordered. A `narrow` has that reducer.
unsafe fn by_bands(
    source: &Source<'_>,
    plan: &Sliding,
    (reducer, ddof): (&'static Reducer, usize),
    narrow: Option<&NarrowReducer>,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let (leaf, shortcut) = (AnyReducer::BuiltIn(reducer, ddof), narrow.zip(outlet.of_f32s()));
    let (machine, len) = (plan.machine, plan.size[0] * plan.line_len());
    let reducers = || iter::once(reducer).chain(reducer.retries);
    let [totals, spare, first, second] = leaf.regions(len, plan.size.iter().product());
    // Each reducer keeps its own ring, so that a retry need not start again for every band.
    let rings = reducers().map(|it| Slider::ring_bytes(plan, it)).fold(0, usize::saturating_add);
    let regions =
        [totals, totals, totals, plan.line_len() * plan.width, spare, first, second, rings];
    let read = (plan.bands() * len)
        .saturating_mul(plan.width * plan.down.step)
        .saturating_mul(plan.folded.nest.len());
    let work = Work {
        items: plan.bands(),
        threads: source.threads.at_most(machine.useful_threads(read.saturating_mul(4))),
        isa: machine.isa(),
        streams: machine.streams_beside(outlet.bytes(), read),
        needs: Needs::of(&regions),
        footprints: &[],
    };
    work.run(&|Worker { stores, regions }, numbers| {
        let [a, b, c, staged, spare, first, second, mut rings] = regions.take();
        let mut sliders = [const { None }; MOST_REDUCERS];
        for (slider, reducer) in sliders.iter_mut().zip(reducers()) {
            let rooms = SliderRegions { bands: [a, b, c], staged, spare };
            *slider = Some(Slider::new(plan, reducer, source.first(), rooms, rings));
            rings = rings.after(Slider::ring_bytes(plan, reducer));
        }
        for band in numbers.map(|number| plan.band(number)) {
            let results = band.lines.len() * band.results.len() * band.lanes.len();
            // SAFETY: the regions are this worker's, and so are the band's results.
            unsafe {
                let mut reduce = |reducer: &Reducer| {
                    let slider = sliders.iter_mut().flatten().find(|slider| slider.is_of(reducer));
                    slider.expect("each has one").reduce(&band)
                };
                let totals = reduce(reducer);
                if let Some((narrow, floats)) = &shortcut {
                    let (room, divisor) = (
                        first.front(results * size_of::<f32>()),
                        Divisor { count: plan.count, ddof },
                    );
                    if (narrow.finish)(
                        stores.isa,
                        totals.front(results * reducer.total_bytes).bytes(),
                        room.bytes(),
                        divisor,
                    ) {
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
    values: *const u8,
) {
    // Only whole lines make a band of several, so its results follow each other in the nest.
    let (lanes, count) = (plan.lanes.extent, band.lines.len() * band.results.len());
    let first =
        (band.lines.start * plan.along.results + band.results.start) * lanes + band.lanes.start;
    let (runs, len) =
        if band.lanes.len() == lanes { (1, count * lanes) } else { (count, band.lanes.len()) };
    for run in 0..runs {
        let (start, values) =
            (first + run * lanes, values.wrapping_add(run * len * outlet.value_bytes));
        // SAFETY: these are some of the band's positions, and their values.
        unsafe { outlet.put_range(stores, &plan.output, start..start + len, values) };
    }
}
