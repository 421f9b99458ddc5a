use std::{cmp::Ordering, fmt::Debug};

use half::{bf16, f16};
use stridewise::{kernels::Number, prelude::*};
use stridewise_testkit::{Rng, affordable, allocated_by, is_drawn, offsets, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

use SortOrder::{Ascending, Descending};

/// A number whose order the oracle knows without the kernels' keys.
trait Sortable: Number + Debug {
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// Both zeros tie, and so do all NaNs, which are greatest.
    fn compare(self, other: Self) -> Ordering {
        self.partial_cmp(&other).unwrap_or(self.is_nan().cmp(&other.is_nan()))
    }

    fn bits(self) -> u128 {
        bytemuck::bytes_of(&self).iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte))
    }

    /// Like `compare`, but with -0 first.
    fn compare_signs(self, other: Self) -> Ordering {
        let zeros = self == Self::zeroed() && other == self;
        if zeros { other.bits().cmp(&self.bits()) } else { self.compare(other) }
    }
}

impl<T: Number + Debug> Sortable for T {}

/// The positions of each lane, among those of a row-major `shape`.
fn lanes(shape: &[usize], axis: usize) -> Vec<Vec<usize>> {
    let others = (0..shape.len()).filter(|&other| other != axis);
    let layout = Layout::row_major(shape).unwrap().permute(others.chain([axis])).unwrap();
    let all: Vec<usize> = offsets(&layout).into_iter().map(|offset| offset as usize).collect();
    all.chunks(shape[axis].max(1)).map(<[usize]>::to_vec).collect()
}

/// `values` as a list of lanes.
fn split<T: Copy>(values: &[T], lanes: &[Vec<usize>]) -> Vec<Vec<T>> {
    lanes.iter().map(|lane| lane.iter().map(|&at| values[at]).collect()).collect()
}

fn stable_order<T: Sortable>(lane: &[T], order: SortOrder) -> Vec<u32> {
    let mut indices: Vec<u32> = (0..lane.len() as u32).collect();
    indices.sort_by(|&a, &b| {
        let (a, b) = if order == Ascending { (a, b) } else { (b, a) };
        lane[a as usize].compare(lane[b as usize])
    });
    indices
}

/// Sorts each run of NaNs by its bits, since their order among themselves is not specified.
fn canonical<T: Sortable>(mut lane: Vec<T>) -> Vec<T> {
    lane.chunk_by_mut(|a, b| a.is_nan() && b.is_nan())
        .for_each(|run| run.sort_by_key(|nan| nan.bits()));
    lane
}

fn sorted<T: Sortable>(lane: &[T], order: SortOrder) -> Vec<T> {
    let mut lane = lane.to_vec();
    lane.sort_by(|&a, &b| if order == Ascending { a.compare_signs(b) } else { b.compare_signs(a) });
    canonical(lane)
}

/// Any bits, a few values that tie often, near neighbours beside extremes, or a pattern.
fn generator<T: Sortable>(rng: &mut Rng) -> impl FnMut(&mut Rng) -> T + use<T> {
    let special = [0.0, -0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN];
    let (kind, period, constant) = (rng.u8(..8), rng.i64(1..3000), random_bits::<T>(rng));
    let mut count = 0_i64;
    move |rng| {
        count += 1;
        match kind {
            0 | 1 => random_bits(rng),
            2 => special[rng.usize(..special.len())].cast(),
            3 if rng.u8(..50) == 0 => random_bits(rng),
            3 => {
                let mut near = constant;
                bytemuck::bytes_of_mut(&mut near)[0] = rng.u8(..);
                near
            }
            4 => constant,
            5 => (count % period - period / 2).abs().cast(),
            6 => (-count).cast(),
            _ => (rng.f64() * 200.0 - 100.0).cast(),
        }
    }
}

struct Problem<T> {
    input: Strided<T>,
    axis: usize,
    order: SortOrder,
    /// The input, lane by lane.
    lanes: Vec<Vec<T>>,
}

impl<T: Sortable> Problem<T> {
    fn new(shape: &[usize], axis: usize, rng: &mut Rng) -> Self {
        let values = generator(rng);
        let input = Strided::input(shape, rng, values);
        let lanes = split(&input.values(), &lanes(shape, axis));
        Problem { input, axis, order: if rng.bool() { Ascending } else { Descending }, lanes }
    }

    fn shape(&self, extent: usize) -> Vec<usize> {
        let mut shape = self.input.layout.shape().to_vec();
        shape[self.axis] = extent;
        shape
    }

    fn len(&self) -> usize {
        self.input.layout.shape()[self.axis]
    }

    /// Calls `check` with a plan and threads for each setting, and a description of them.
    fn each_plan(&self, mut check: impl FnMut(&SortPlan, Setting, &str)) {
        for setting in settings() {
            let (layout, width) = (&self.input.layout, size_of::<T>());
            let plan = SortPlan::for_machine(layout, self.axis, width, setting.machine).unwrap();
            check(&plan, setting, &format!("{layout} {:?} {setting:?}: {plan}", self.order));
        }
    }

    fn check_values(&self, rng: &mut Rng) {
        let (shape, view) = (self.shape(self.len()), self.input.view());
        let (places, mut output) = (lanes(&shape, self.axis), Strided::output(&shape, rng));
        let expected: Vec<T> = self.lanes.iter().flat_map(|it| sorted(it, self.order)).collect();
        let by_lane = |values: Vec<T>| -> Vec<T> {
            split(&values, &places).into_iter().flat_map(canonical).collect()
        };
        self.each_plan(|plan, Setting { machine, threads }, context| {
            if rng.bool() {
                plan.sort(&view, self.order, output.view_mut(), threads).unwrap();
            } else {
                let mut target = output.view_mut();
                view.copy_into(target.view_mut()).unwrap();
                let mut target = target.with_threads_mut(threads).with_machine(machine);
                target.sort_in_place(self.axis, self.order).unwrap();
            }
            assert_same_bits(&by_lane(output.take()), &expected, context);
        });
    }

    fn check_indices(&self, rng: &mut Rng) {
        let (len, view) = (self.len(), self.input.view());
        let k = [rng.usize(..=len), rng.usize(..=len.min(20)), len.min(1)][rng.usize(..3)];
        let orders: Vec<_> = self.lanes.iter().map(|it| stable_order(it, self.order)).collect();
        let first = |k: usize| -> (Vec<T>, Vec<u32>) {
            let pairs = self.lanes.iter().zip(&orders);
            pairs
                .flat_map(|(lane, order)| order[..k].iter().map(|&at| (lane[at as usize], at)))
                .unzip()
        };
        let (all, top) = (first(len), first(k));
        let [whole, kept] = [len, k].map(|extent| lanes(&self.shape(extent), self.axis));
        let [mut indices, mut top_indices] =
            [len, k].map(|extent| Strided::<u32>::output(&self.shape(extent), rng));
        let [mut keys, mut top_values] =
            [len, k].map(|extent| Strided::<T>::output(&self.shape(extent), rng));
        self.each_plan(|plan, Setting { machine, threads }, context| {
            if rng.bool() {
                plan.argsort(&view, self.order, indices.view_mut(), threads).unwrap();
            } else {
                let (mut target, mut values) = (keys.view_mut(), indices.view_mut());
                view.copy_into(target.view_mut()).unwrap();
                for lane in values.lanes_mut(self.axis).unwrap() {
                    (0..).zip(lane).for_each(|(at, value)| *value = at);
                }
                let mut target = target.with_threads_mut(threads).with_machine(machine);
                target.sort_with_values(self.axis, self.order, values).unwrap();
                assert_same_bits(&split(&keys.take(), &whole).concat(), &all.0, context);
            }
            assert_same_bits(&split(&indices.take(), &whole).concat(), &all.1, context);

            let (values, indices) = (top_values.view_mut(), top_indices.view_mut());
            plan.top_k(&view, k, self.order, values, indices, threads).unwrap();
            let context = format!("top {k} of {context}");
            assert_same_bits(&split(&top_indices.take(), &kept).concat(), &top.1, &context);
            assert_same_bits(&split(&top_values.take(), &kept).concat(), &top.0, &context);
        });
    }

    fn check_selections(&self, rng: &mut Rng) {
        let Some(last) = self.len().checked_sub(1) else { return };
        let (n, qs, view) = (rng.usize(..=last), [rng.f64(), 1.0, 0.5, 0.0], self.input.view());
        let in_order: Vec<_> = self.lanes.iter().map(|it| sorted(it, Ascending)).collect();
        let mut shape = self.shape(qs.len());
        let (places, mut quantiles) =
            (lanes(&shape, self.axis), Strided::<f64>::output(&shape, rng));
        shape.remove(self.axis);
        let mut selected = Strided::<T>::output(&shape, rng);
        self.each_plan(|plan, Setting { threads, .. }, context| {
            plan.select_nth(&view, n, selected.view_mut(), threads).unwrap();
            for (found, lane) in selected.take().into_iter().zip(&in_order) {
                assert!(found.compare_signs(lane[n]).is_eq(), "{found:?} at {n} of {context}");
            }
            plan.quantiles(&view, &qs, quantiles.view_mut(), threads).unwrap();
            for (found, lane) in split(&quantiles.take(), &places).iter().zip(&in_order) {
                for (&found, q) in found.iter().zip(qs) {
                    let place = q * last as f64;
                    let [low, high] =
                        [place.floor(), place.ceil()].map(|at| lane[at as usize].cast::<f64>());
                    let expected = match () {
                        () if lane[last].is_nan() => f64::NAN,
                        () if low == high => low,
                        () => low * (1.0 - place.fract()) + high * place.fract(),
                    };
                    let tolerance = 1e-15 * low.abs().max(high.abs()).min(f64::MAX) + 1e-320;
                    let right =
                        found.compare(expected).is_eq() || (found - expected).abs() <= tolerance;
                    assert!(right, "quantile {q} is {found}, not {expected}: {context}");
                }
            }
        });
    }
}

/// Random shapes, then lanes on both sides of each strategy's limits.
fn problems<T: Sortable>(count: usize, check: fn(&Problem<T>, &mut Rng)) {
    let mut rng = Rng::with_seed(seed() + size_of::<T>() as u64);
    for _ in 0..rounds(count) {
        let most = [300, 3000, 20_000][rng.usize(..3)];
        let mut shape = random_shape(&mut rng, most);
        let mut axis = rng.usize(..shape.len().max(1));
        if shape.is_empty() || (!cfg!(miri) && rng.u8(..4) == 0) {
            let len = (1 << rng.u32(..if cfg!(miri) { 6 } else { 15 })) + rng.usize(..3) - 1;
            let len = if rng.bool() { len } else { rng.usize(len..=2 * len) };
            (shape, axis) = (vec![rng.usize(1..=(70_000 / len.max(1)).clamp(1, 70)), len], 1);
        }
        check(&Problem::new(&shape, axis, &mut rng), &mut rng);
    }
}

#[test]
fn values_are_a_sorted_permutation_of_the_bits() {
    problems::<f32>(100, Problem::check_values);
    problems::<u8>(40, Problem::check_values);
    problems::<f16>(30, Problem::check_values);
    problems::<bf16>(10, Problem::check_values);
    problems::<f64>(40, Problem::check_values);
    problems::<u64>(10, Problem::check_values);
    problems::<i128>(10, Problem::check_values);
}

#[test]
fn indices_follow_a_stable_order() {
    problems::<f32>(80, Problem::check_indices);
    problems::<u8>(30, Problem::check_indices);
    problems::<f64>(50, Problem::check_indices);
    problems::<i128>(10, Problem::check_indices);
    // Lanes that a sieve takes if few are kept.
    let rng = &mut Rng::with_seed(seed());
    for axis in (0..rounds(24)).map(|round| round % 2) {
        let mut shape = [rng.usize(1..5); 2];
        shape[axis] = rng.usize(128..500);
        Problem::<f32>::new(&shape, axis, rng).check_indices(rng);
        Problem::<i16>::new(&shape, axis, rng).check_indices(rng);
    }
}

#[test]
fn selections_match_a_full_sort() {
    problems::<f32>(60, Problem::check_selections);
    problems::<u8>(20, Problem::check_selections);
    problems::<f64>(30, Problem::check_selections);
}

/// Sorts look first for lanes that are in order already, or in the opposite order.
fn check_trends<T: Sortable>() {
    let rng = &mut Rng::with_seed(seed());
    let shapes = [([40, 37], 0), ([37, 300], 1), ([3, 2500], 1), ([700, 2], 0)];
    for (shape, axis) in shapes.into_iter().take(affordable(shapes.len())) {
        let (layout, places) = (Layout::row_major(shape).unwrap(), lanes(&shape, axis));
        for (kind, order) in (0..6).flat_map(|kind| [(kind, Ascending), (kind, Descending)]) {
            if !is_drawn(rng) {
                continue;
            }
            let mut values = vec![T::zeroed(); layout.len()];
            let (len, stray) = (shape[axis], rng.usize(..places.len()));
            for (number, places) in places.iter().enumerate() {
                // There are ties, which reversing a lane must not reorder.
                let pool: Vec<T> = (0..len / 2).map(|_| random_bits(rng)).collect();
                let drawn: Vec<T> = (0..len).map(|_| pool[rng.usize(..pool.len())]).collect();
                let mut lane = match kind % 3 {
                    0 => sorted(&drawn, Ascending),
                    1 => sorted(&drawn, Descending),
                    _ => vec![drawn[0]; len],
                };
                // One element of one lane is out of place, which the look must not miss.
                if kind >= 3 && number == stray {
                    lane[[0, len - 1, rng.usize(..len)][rng.usize(..3)]] = random_bits(rng);
                }
                places.iter().zip(lane).for_each(|(&at, value)| values[at] = value);
            }
            let (mut input, mut rest) = (Strided::with_layout(&layout, rng), values.iter());
            input.fill(|| *rest.next().unwrap());
            let problem = Problem { input, axis, order, lanes: split(&values, &places) };
            problem.check_values(rng);
            problem.check_indices(rng);
            problem.check_selections(rng);
        }
    }
}

#[test]
fn presorted_reversed_and_constant_lanes() {
    check_trends::<u8>();
    check_trends::<i16>();
    check_trends::<f32>();
    check_trends::<f64>();
    check_trends::<i128>();
}

#[test]
fn networks_sort_every_length() {
    let mut rng = Rng::with_seed(seed());
    for len in 0..rounds(600) {
        let values: Vec<f32> = (0..len * 16).map(|_| rng.f32()).collect();
        let view = View::row_major(&values, [len, 16]).unwrap();
        let places = lanes(&[len, 16], 0);
        let expected: Vec<_> =
            split(&values, &places).iter().map(|it| sorted(it, Ascending)).collect();
        for level in SimdLevel::available() {
            let found = view.with_machine(Machine::host().with_simd(level)).sort(0, Ascending);
            assert_eq!(split(found.unwrap().as_slice(), &places), expected, "{len} on {level}");
        }
    }
}

#[test]
fn the_allocating_forms_have_the_documented_shapes() -> stridewise::Result<()> {
    let view = View::row_major(&[4.0_f32, f32::NAN, 1.0, 3.0, -0.0, 0.0], [2, 3])?;
    assert_eq!(view.argsort(1, Descending)?.as_slice(), [1, 0, 2, 0, 1, 2]);
    assert_eq!(view.top_k(-1, 2)?.1.as_slice(), [1, 0, 0, 1]);
    assert_eq!(view.bottom_k(-1, 1)?.0.as_slice(), [1.0, 0.0]);
    assert_eq!(view.select_nth(0, 0)?.as_slice(), [3.0, 0.0, 0.0]);
    assert_eq!(view.median(0)?.to_string(), "[3.5, NaN, 0.5]");
    assert_eq!(view.quantiles(1, [0.0, 0.75])?.as_slice()[2..], [0.0, 1.5]);
    assert_eq!(view.quantiles(1, [])?.shape(), [2, 0]);
    Ok(())
}

#[test]
fn bad_requests_write_nothing() {
    let data = [1.0_f32; 600];
    let view = View::row_major(&data, [2, 300]).unwrap();
    let (mut values, mut narrow, mut wide) = ([7.0_f32; 4], [7_u8; 4], [7_u32; 5]);
    let mut keys = Tensor::from_vec(vec![2.0_f32, 1.0], [2]).unwrap();
    let messages = [
        view.top_k(0, 3).map(drop),
        view.top_k_into(1, 2, &mut values, &mut narrow).map(drop),
        view.top_k_into(1, 2, &mut values, &mut wide).map(drop),
        view.sort(2, Ascending).map(drop),
        view.select_nth(0, 2).map(drop),
        view.quantile(0, 1.5).map(drop),
        view.quantile(0, f64::NAN).map(drop),
        view.clone().slice(0, 0..0).unwrap().median(0).map(drop),
        keys.sort_with_values(0, Ascending, ViewMut::row_major(&mut wide, [5]).unwrap()),
    ];
    let causes = [
        "the top 3 of an axis of extent 2",
        "extent 300 has indices that do not fit u8",
        "[2, 2]",
        "axis 2 is out of range for rank 2",
        "rank 2 is out of range for an axis of extent 2",
        "1.5 is not between 0 and 1",
        "NaN is not between 0 and 1",
        "of shape [0, 300] hold none",
        "keys of shape [2] cannot order values of shape [5]",
    ];
    for (message, cause) in messages.map(|it| it.unwrap_err().to_string()).iter().zip(causes) {
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(
        (values, narrow, wide, keys.as_slice()),
        ([7.0; 4], [7; 4], [7; 5], &[2.0, 1.0][..])
    );
}

#[test]
#[cfg_attr(miri, ignore = "too large")]
fn scratch_is_a_tile_at_most() {
    let input = Tensor::full([1024, 2048], 1.0_f32).unwrap();
    let mut output = input.clone();
    for axis in [0, 1] {
        let bytes = allocated_by(|| input.sort_into(axis, Ascending, output.view_mut()).map(drop));
        assert!(bytes < 1 << 20, "{bytes} bytes along axis {axis}");
    }
    let flat = input.view().reshape([-1]).unwrap();
    assert!(allocated_by(|| flat.top_k(0, 10)) < 1 << 20);
}

#[test]
fn lanes_of_a_few_runs_keep_their_ties_in_order() -> stridewise::Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(60) {
        let mut lane = Vec::new();
        for _ in 0..rng.usize(1..7) {
            let (start, step, repeats) = (rng.i32(-99..99), rng.i32(-2..3), rng.i32(1..3));
            lane.extend((0..rng.i32(1..6000)).map(|at| start + at / repeats * step));
        }
        let mut expected = Vec::from_iter(0..lane.len());
        expected.sort_by_key(|&index| lane[index]);
        assert_eq!(View::from(&lane).argsort(0, SortOrder::Ascending)?.as_slice(), expected);
        let k = lane.len() / 2;
        assert_eq!(View::from(&lane).bottom_k(0, k)?.1.as_slice(), &expected[..k]);
        // Many of these have the greatest rank or the least, and so tie with a run that has ended.
        let bytes = Vec::from_iter(lane.iter().map(|&value| value.clamp(-128, 127) as i8));
        for (order, sign) in [(SortOrder::Ascending, 1), (SortOrder::Descending, -1)] {
            expected.sort_by_key(|&index| (sign * i32::from(bytes[index]), index));
            assert_eq!(View::from(&bytes).argsort(0, order)?.as_slice(), expected);
        }
    }
    Ok(())
}
