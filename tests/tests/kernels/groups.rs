//! Reductions by label, against each group's values picked out and reduced by themselves.

use stridewise::{Number, Result, kernels::KernelError, prelude::*};
use stridewise_testkit::{Rng, affordable, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

/// An input, and labels for some of its axes.
struct Problem {
    input: Strided<f32>,
    axes: Vec<usize>,
    labels: Strided<i16>,
    count: usize,
}

impl Problem {
    fn new(shape: &[usize], axes: Vec<usize>, rng: &mut Rng) -> Problem {
        let value = |rng: &mut Rng| match rng.u16(..600) {
            0 => f32::NAN,
            1 => f32::MAX,
            _ => f32::from(rng.u8(1..50)),
        };
        let mut input = Strided::input(shape, rng, value);
        if rng.bool() {
            input = Strided::with_layout(&Layout::row_major(shape).unwrap(), rng);
            input.fill(|| value(rng));
        }
        let (count, run) = ([1, 2, 5, 40][rng.usize(..4)], [1, 1, 3, 200][rng.usize(..4)]);
        let (lane, mut label) = (Vec::from_iter(axes.iter().map(|&axis| shape[axis])), 0);
        let labels = Strided::input(&lane, rng, |rng| {
            if rng.usize(..run) == 0 {
                label = rng.i16(-1..count);
            }
            label
        });
        Problem { input, axes, labels, count: count as usize }
    }

    fn groups(&self) -> Groups<&[usize], View<'_, i16>> {
        Groups::new(&self.axes[..], self.labels.view(), self.count)
    }

    /// The shape of the results, and each one from its values with their positions in the lane.
    fn expected(&self, oracle: impl Fn(&[(usize, f64)]) -> f64) -> (Vec<usize>, Vec<f64>) {
        let (shape, values, labels) =
            (self.input.layout.shape(), self.input.values(), self.labels.values());
        let mut kept = Vec::from_iter(
            (0..shape.len()).filter(|it| !self.axes.contains(it)).map(|it| shape[it]),
        );
        let (lanes, inside) =
            (groups(shape, &self.axes), kept[self.axes[0]..].iter().product::<usize>());
        let mut results = vec![0.0; lanes.len() * self.count];
        for (number, lane) in lanes.iter().enumerate() {
            let mut members = vec![vec![]; self.count];
            for (position, &at) in lane.iter().enumerate().filter(|it| labels[it.0] >= 0) {
                members[labels[position] as usize].push((position, f64::from(values[at])));
            }
            for (group, members) in members.iter().enumerate() {
                results[(number / inside * self.count + group) * inside + number % inside] =
                    oracle(members);
            }
        }
        kept.insert(self.axes[0], self.count);
        (kept, results)
    }

    #[track_caller]
    fn check<U: Number>(
        &self,
        name: &str,
        rng: &mut Rng,
        kernel: Pending<'_, U>,
        oracle: impl Fn(&[(usize, f64)]) -> f64,
    ) {
        let ((shape, expected), Problem { input, axes, labels, count }) =
            (self.expected(oracle), self);
        let context = format!(
            "{name} of {} over {axes:?} by {count} labels in {}",
            input.layout, labels.layout
        );
        let found = reproducible(&shape, rng, &context, kernel).into_iter().map(U::cast).collect();
        let [found, expected] = [found, expected].map(Tensor::from);
        assert_near::<f64>(&found, &expected, 1e-5, &context);
    }

    fn check_all(&self, rng: &mut Rng) {
        let (view, none) = (&self.input.view(), self.labels.layout.len() as f64);
        let numbers = |members: &[(usize, f64)]| {
            Vec::from_iter(members.iter().map(|it| it.1).filter(|it| !it.is_nan()))
        };
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let sum = |members: &[(usize, f64)]| members.iter().fold(0.0, |sum, it| sum + it.1);
        macro_rules! check {
            ($number:ty: $kernel:ident($($argument:expr),*), $oracle:expr) => {
                let kernel = |setting: Setting, output: ViewMut<$number>| {
                    // Which NaN comes out is not promised.
                    let tidied = |it: $number| if it.cast::<f64>().is_nan() { f64::NAN.cast() } else { it };
                    setting.on(view).$kernel($($argument,)* output.transform(tidied)).map(drop)
                };
                self.check(stringify!($kernel), rng, &kernel, $oracle);
            };
        }
        check!(f64: sum_into(self.groups()), sum);
        check!(f64: mean_into(self.groups()), |members| sum(members) / members.len() as f64);
        check!(f64: mean_into(SkipNan(self.groups())), |members| mean(&numbers(members)));
        check!(f64: variance_into(SkipNan(self.groups()), 0), |members| {
            let centre = mean(&numbers(members));
            mean(&Vec::from_iter(numbers(members).iter().map(|it| (it - centre).powi(2))))
        });
        check!(f32: max_into(SkipNan(self.groups())), |members| numbers(members).into_iter().fold(f64::NAN, f64::max));
        check!(u32: argmin_into(SkipNan(self.groups())), |members| {
            let least = members.iter().filter(|it| !it.1.is_nan()).min_by(|a, b| a.1.total_cmp(&b.1));
            least.map_or(none, |it| it.0 as f64)
        });
        check!(f64: median_into(SkipNan(self.groups())), |members| {
            let mut sorted = numbers(members);
            sorted.sort_by(f64::total_cmp);
            sorted.get(sorted.len() / 2).map_or(f64::NAN, |upper| upper.midpoint(sorted[(sorted.len() - 1) / 2]))
        });
        check!(f32: logsumexp_into(SkipNan(self.groups())), |members| {
            let peak = numbers(members).into_iter().fold(f64::NAN, f64::max);
            peak + numbers(members).iter().map(|it| (it - peak).exp()).sum::<f64>().ln()
        });

        let halved = |setting: Setting, output: ViewMut<u32>| {
            let formula = view.lazy(|it| it as u8 / 2)?;
            let formula = formula.with_machine(setting.machine).with_threads(setting.threads);
            formula.sum_into(self.groups(), output).map(drop)
        };
        self.check("a formula", rng, &halved, |members| {
            members.iter().map(|it| f64::from(it.1 as u8 / 2)).sum()
        });
        let own = |setting: Setting, output: ViewMut<u8>| {
            let greatest = ops::Reduce::new(|it: f32| it as u8, u8::max, |it| it).initial(7);
            setting.on(view).reduce_into(greatest, self.groups(), output).map(drop)
        };
        self.check("a closure", rng, &own, |members| {
            members.iter().fold(7, |most, it| (it.1 as u8).max(most)).into()
        });
    }
}

#[test]
fn each_group_is_a_lane_in_any_layout() {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(40) {
        let most = affordable([300, 5_000, 30_000][rng.usize(..3)]);
        let (shape, axis) = random_shape_and_axis(rng, most);
        let axes = (0..shape.len()).filter(|&other| other == axis || rng.u8(..4) == 0).collect();
        Problem::new(&shape, axes, rng).check_all(rng);
    }
}

/// Values or rows that are dealt, in segments too, and groups that are taken in turn.
#[test]
#[cfg(not(miri))]
fn large_inputs_take_each_way() {
    let rng = &mut Rng::with_seed(seed());
    let jobs: [(&[usize], usize); 4] =
        [(&[300_000], 0), (&[9_000, 32], 0), (&[150, 700], 0), (&[6, 20_000], 1)];
    for (shape, axis) in jobs.into_iter().cycle().take(rounds(4)) {
        Problem::new(shape, vec![axis], rng).check_all(rng);
    }
}

#[test]
#[cfg(not(miri))]
fn long_rows_are_read_where_they_lie() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    let jobs = [
        (Layout::padded([40, 2100], [2103])?.flip(0)?, 1),
        (Layout::row_major([30, 15, 20, 26])?, 2),
    ];
    for (layout, reduced) in jobs.into_iter().take(affordable(2)) {
        let mut problem = Problem::new(layout.shape(), Vec::from_iter(0..reduced), rng);
        problem.input = Strided::with_layout(&layout, rng);
        problem.input.fill(|| f32::from(rng.u8(1..50)));
        problem.labels.fill(|| rng.i16(-1..20).min(1));
        problem.count = 2;
        problem.check_all(rng);
    }
    Ok(())
}

/// Counts convert their values first, a few rows at a time.
#[test]
fn short_rows_are_dealt_whole() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for [rows, lanes] in [[700, 16], [600, 77], [40, 1024]] {
        let values = Vec::from_iter((0..rows * lanes).map(|_| rng.u8(..).saturating_sub(100)));
        let labels = Vec::from_iter(
            (0..rows).map(|row| (row + rng.usize(..2) * (row % 2 * 2)) as i32 % 8 - 1),
        );
        let (mut sums, mut counts) = (vec![0; 7 * lanes], vec![0; 7 * lanes]);
        for (row, &label) in values.chunks(lanes).zip(&labels).filter(|it| *it.1 >= 0) {
            for (place, &value) in (label as usize * lanes..).zip(row) {
                sums[place] += u64::from(value);
                counts[place] += usize::from(value > 0);
            }
        }
        let (view, groups) =
            (View::row_major(&values, [rows, lanes])?, || Groups::new(0, &labels, 7));
        assert_eq!(view.sum(groups())?.as_slice(), sums);
        assert_eq!(view.count_nonzero(groups())?.as_slice(), counts);
    }
    Ok(())
}

#[test]
fn the_groups_take_the_place_of_the_first_axis() -> Result<()> {
    let cube = Tensor::from_fn([2, 3, 4], |at| (100 * at[0] + 10 * at[1] + at[2]) as f32)?;
    let by_row = Groups::new([0, 2], [0_u8, 0, 0, 0, 1, 1, 1, 1], 2);
    assert_eq!(
        cube.max(by_row)?,
        Tensor::from_fn([2, 3], |at| (100 * at[0] + 10 * at[1] + 3) as f32)?
    );
    assert_eq!(cube.max(KeepDims(by_row))?.shape(), [2, 3, 1]);
    assert_eq!(cube.argmax(by_row)?.as_slice(), [3, 3, 3, 7, 7, 7]);
    let ends = cube.quantiles(by_row, [0.0, 1.0])?;
    assert_eq!(
        ends,
        Tensor::from_fn([2, 2, 3], |at| (100 * at[0] + 3 * at[1] + 10 * at[2]) as f32)?
    );
    Ok(())
}

#[test]
fn an_empty_group_is_an_empty_lane() -> Result<()> {
    let (values, groups) = (View::from(&[3_i32, 4]), Groups::new(0, [2, -5], 3));
    assert_eq!(values.sum(groups)?.as_slice(), [0, 0, 3]);
    assert_eq!(values.product(groups)?.as_slice(), [1, 1, 3]);
    assert!(values.mean(groups)?[[0]].is_nan());
    assert!(matches!(values.max(groups), Err(KernelError::EmptyGroup { group: 0, .. })));
    assert!(matches!(values.median(groups), Err(KernelError::EmptyGroup { group: 0, .. })));
    assert_eq!(values.sum(Groups::new(0, [-1, -1], 0))?.shape(), [0]);
    Ok(())
}

#[test]
fn the_first_label_that_is_too_large_is_named_before_anything_is_written() -> Result<()> {
    let len = affordable(400_000);
    for (run, setting) in
        [1, 5_000].into_iter().flat_map(|run| settings().into_iter().map(move |it| (run, it)))
    {
        let (values, mut sums) = (Tensor::full([len], 1.0_f32)?, [-1.0_f32; 3]);
        let mut labels = Vec::from_iter((0..len).map(|at| (at / run % 3) as u64));
        (labels[len / 3], labels[len - 1]) = (u64::MAX, 3);
        // What is left in scratch must not be taken for the totals of the segments that were never read.
        Tensor::full([3000], -1_i64)?.max(Groups::new(0, Vec::from_iter(0..3000), 3000))?;
        let error = setting
            .on(&values.view())
            .sum_into(Groups::new(0, &labels[..], 3), &mut sums)
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("label {} at [{}] is out of range for 3 groups", u64::MAX, len / 3)
        );
        assert_eq!(sums, [-1.0; 3]);
    }
    Ok(())
}

#[test]
fn a_vast_count_is_refused_or_costs_nothing() -> Result<()> {
    const VAST: usize = 1 << (usize::BITS - 3);
    let groups = Groups::new(0, [0_u8, 1, 0], VAST);
    assert!(View::from(&[1.0_f32; 3]).sum_into(groups, discard::<f32>(VAST)).is_err());
    let nothing = Tensor::full([3, 0], 0.0_f32)?;
    assert_eq!(nothing.sum(groups)?.shape(), [VAST, 0]);
    assert_eq!(nothing.median(groups)?.shape(), [VAST, 0]);
    assert!(nothing.sum(Groups::new(0, [0, 2, 0], 2)).is_err());
    Ok(())
}

#[test]
fn sums_stay_exact_and_accurate() -> Result<()> {
    let stamps = View::from(&[i64::MAX, 5, 1, -2]);
    assert_eq!(stamps.sum(Groups::new(0, [0, 1, 0, 0], 2))?.as_slice(), [i64::MAX - 1, 5]);
    assert!(stamps.sum(Groups::new(0, [0, 0, 1, 1], 2)).is_err());

    let len = affordable(3_000_000) / 2 * 2;
    let (tenths, labels) =
        (Tensor::full([len], 0.1_f32)?, Vec::from_iter((0..len).map(|at| (at % 2) as u8)));
    assert_eq!(tenths.mean(Groups::new(0, &labels[..], 2))?.as_slice(), [0.1; 2]);
    Ok(())
}
