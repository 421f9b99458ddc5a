//! On one thread, a plan allocates nothing after its first run.

use stridewise::{Result, kernels::KernelError, prelude::*};
use stridewise_testkit::{Rng, allocated_by, arrange, seed};
use stridewise_tests::{buffer::*, settings::*};

const ONE: Threads<'static> = Threads::ONE;
const ASCENDING: SortOrder = SortOrder::Ascending;

/// Small and large, dense and gapped, and with up to the most axes that a layout holds inline.
const LAYOUTS: &[&str] = &[
    "(3,5):(5,1)",
    "(4,3,5):(1,50,9)",
    "(20,40):(40,1)",
    "(150,260):(1,150)",
    "(130,70):(-150,2)+19350",
    "(6,9,11,13):(1,7,1000,70)",
    "(2,3,2,3,2,3,4,5):(1,3,10,21,64,130,400,1700)",
    "(100000,3):(3,1)",
];

struct Case {
    input: Strided<f32>,
    axis: usize,
    machine: Machine,
    rng: Rng,
}

impl Case {
    /// Each layout along its first and its last axis, with caches that do and do not hold it.
    fn all() -> impl Iterator<Item = Case> {
        let mut rng = Rng::with_seed(seed());
        let machines = [Machine::host(), settings()[1].machine];
        let cases = LAYOUTS.iter().flat_map(move |layout| {
            machines.into_iter().flat_map(move |machine| [0, 1].map(|last| (layout, machine, last)))
        });
        cases.map(move |(layout, machine, last)| Case::new(layout, last, machine, rng.fork()))
    }

    fn new(layout: &str, last: usize, machine: Machine, mut rng: Rng) -> Case {
        let mut input = Strided::with_layout(&layout.parse().unwrap(), &mut rng);
        input.fill(|| moderate(&mut rng));
        Case { axis: last * (input.layout.rank() - 1), input, machine, rng }
    }

    /// An output of the input's shape, with another extent along the axis or without the axis.
    fn output<T: bytemuck::Pod>(&mut self, extent: Option<usize>) -> Strided<T> {
        let mut shape = self.input.layout.shape().to_vec();
        shape.splice(self.axis..=self.axis, extent);
        Strided::output(&shape, &mut self.rng)
    }

    fn extent(&self) -> Option<usize> {
        Some(self.input.layout.shape()[self.axis])
    }

    #[track_caller]
    fn assert_warm(&self, mut run: impl FnMut() -> Result<(), KernelError>) {
        run().unwrap();
        let Case { input, axis, machine, .. } = self;
        let bytes = allocated_by(|| run().unwrap());
        assert_eq!(bytes, 0, "along {axis} of {} on {machine}", input.layout);
    }
}

/// Runs a plan into an output twice.
macro_rules! assert_warm {
    ($case:expr, $run:expr) => {
        $case.assert_warm(|| $run.map(drop))
    };
}

#[test]
fn copies_and_maps() -> Result<()> {
    for mut case in Case::all() {
        let mut output = case.output::<f32>(case.extent());
        let (view, layout) = (&case.input.view(), &case.input.layout);
        let plan = CopyPlan::for_machine(layout, &output.layout, 4, case.machine)?;
        assert_warm!(case, plan.run(view, output.view_mut(), ONE));
        assert_warm!(case, plan.run(view, output.view_mut().transform(|x: f32| -x), ONE));
        let other = &view.clone().flip(0)?;
        let inputs = [(layout, 4), (other.layout(), 4)];
        let plan = MapPlan::for_machine(&inputs, &output.layout, case.machine)?;
        assert_warm!(case, plan.run((view, other), output.view_mut(), |(a, b)| a + b, ONE));
    }
    Ok(())
}

#[test]
fn reductions() -> Result<()> {
    for mut case in Case::all() {
        let (mut output, mut whole) = (case.output::<i64>(None), [0.0_f32]);
        let (view, layout) = (&case.input.view(), &case.input.layout);
        let plan = ReducePlan::for_machine(layout, case.axis, &output.layout, 4, case.machine)?;
        assert_warm!(case, plan.run(ops::Sum, view, output.view_mut(), ONE));
        assert_warm!(case, plan.run(ops::ArgMax, view, output.view_mut(), ONE));
        // Totals too large for what was planned.
        let wide = ops::Reduce::new(|x: f32| [x; 40], |a, _| a, |total| total[0] as i64);
        assert_warm!(case, plan.run(wide, view, output.view_mut(), ONE));

        // Zeros leave a variance in doubt, so it is redone.
        let zeros = vec![0.0_f32; stridewise_testkit::buffer_len(layout)];
        let (zeros, scalar) = (&View::new(&zeros, layout.clone())?, Layout::row_major([])?);
        let plan = ReducePlan::for_machine(layout, Axes::ALL, &scalar, 4, case.machine)?;
        for view in [view, zeros] {
            assert_warm!(case, plan.run(ops::Variance::new(0), view, &mut whole, ONE));
        }
    }
    Ok(())
}

#[test]
fn scans() -> Result<()> {
    for mut case in Case::all() {
        let mut output = case.output::<f32>(case.extent());
        let (view, layout) = (&case.input.view(), &case.input.layout);
        for mode in [ScanMode::Inclusive, ScanMode::ReverseExclusive] {
            let plan =
                ScanPlan::for_machine(layout, case.axis, mode, &output.layout, 4, case.machine)?;
            assert_warm!(case, plan.run(ops::Sum, view, output.view_mut(), ONE));
            // The long lanes leave the range, and are redone.
            assert_warm!(case, plan.run(ops::Product, view, output.view_mut(), ONE));
            let own = ops::Accumulate::new(0.0, f32::max);
            assert_warm!(case, plan.run(own, view, output.view_mut(), ONE));
        }
    }
    Ok(())
}

fn check_lanes(mut case: Case) -> Result<()> {
    let (mut output, mut wide) = (case.output::<f32>(Some(2)), case.output::<f64>(Some(2)));
    let (layout, axis, machine) = (case.input.layout.clone(), case.axis, case.machine);
    let mut target = Strided::<f32>::with_layout(&layout, &mut case.rng);
    let view = &case.input.view();
    let plan = LanePlan::for_machine(&layout, axis, &output.layout, 4, machine)?;
    assert_warm!(case, plan.run(view, output.view_mut(), |lane, to| to.fill(lane[1]), ONE));
    let plan = LanePlan::for_machine(&layout, axis, &wide.layout, 4, machine)?;
    assert_warm!(case, plan.run(view, wide.view_mut(), |_, to| to.fill(1.0_f64), ONE));
    let plan = LanePlan::for_machine(&layout, axis, &layout, 4, machine)?;
    assert_warm!(case, plan.run_in_place(target.view_mut(), <[f32]>::reverse, ONE));
    Ok(())
}

#[test]
fn slice_kernels() -> Result<()> {
    Case::all().try_for_each(check_lanes)
}

fn check_sorts(mut case: Case) -> Result<()> {
    let (mut values, mut indices) =
        (case.output::<f32>(case.extent()), case.output::<u32>(case.extent()));
    let (mut two, mut places) = (case.output::<f32>(Some(2)), case.output::<u32>(Some(2)));
    let mut one = case.output::<f32>(None);
    let mut keys = Strided::<f32>::with_layout(&case.input.layout, &mut case.rng);
    let view = &case.input.view();
    let plan = SortPlan::for_machine(view.layout(), case.axis, 4, case.machine)?;
    assert_warm!(case, plan.sort(view, ASCENDING, values.view_mut(), ONE));
    assert_warm!(case, plan.argsort(view, ASCENDING, indices.view_mut(), ONE));
    assert_warm!(case, plan.top_k(view, 2, ASCENDING, two.view_mut(), places.view_mut(), ONE));
    assert_warm!(case, plan.select_nth(view, 1, one.view_mut(), ONE));
    assert_warm!(case, plan.quantile(view, 0.5, one.view_mut(), ONE));
    assert_warm!(case, plan.quantiles(view, [0.1, 0.9], two.view_mut(), ONE));
    // The keys are disordered again before each run.
    case.assert_warm(|| plan.sort_in_place(view.copy_into(keys.view_mut())?, ASCENDING, ONE));
    case.assert_warm(|| {
        plan.sort_with_values(view.copy_into(keys.view_mut())?, ASCENDING, indices.view_mut(), ONE)
    });
    Ok(())
}

#[test]
fn sorts() -> Result<()> {
    Case::all().try_for_each(check_sorts)
}

#[test]
fn takes_and_scatters() -> Result<()> {
    for mut case in Case::all() {
        let (mut taken, mut by) = (case.output::<f32>(Some(3)), case.output::<i32>(Some(3)));
        by.fill(|| case.rng.i32(-2..2));
        let mut target = Strided::<f32>::with_layout(&case.input.layout, &mut case.rng);
        let (view, list) = (&case.input.view(), &View::from(&[1, 0, -1]));
        let (layout, axis, machine) = (view.layout(), case.axis, case.machine);
        let plan = TakePlan::for_machine(layout, axis, list.layout(), &taken.layout, 4, machine)?;
        assert_warm!(case, plan.run(view, list, taken.view_mut(), ONE));
        let plan =
            TakePlan::along_axis_for_machine(layout, axis, &by.layout, &taken.layout, 4, machine)?;
        assert_warm!(case, plan.run(view, by.view(), taken.view_mut(), ONE));
        let plan = ScatterPlan::for_machine(layout, axis, &by.layout, &taken.layout, 4, machine)?;
        assert_warm!(case, plan.run(target.view_mut(), by.view(), taken.view(), ONE));
        assert_warm!(case, plan.run_add(target.view_mut(), by.view(), taken.view(), ONE));
    }
    Ok(())
}

#[test]
fn joins_and_pads() -> Result<()> {
    for mut case in Case::all() {
        let shape = case.input.layout.shape().to_vec();
        let other = Strided::<f32>::with_layout(&arrange(&shape, &mut case.rng), &mut case.rng);
        // Few parts take a shorter way than many.
        for count in [2, 9] {
            let mut joined = case.output::<f32>(Some(count * shape[case.axis]));
            let mut parts = vec![case.input.view(); count];
            parts[1] = other.view();
            let layouts: Vec<_> = parts.iter().map(View::layout).collect();
            let plan =
                ConcatenatePlan::for_machine(&layouts, case.axis, &joined.layout, 4, case.machine)?;
            assert_warm!(case, plan.run(&parts, joined.view_mut(), ONE));
            // A ninth axis would take a layout to the heap.
            if shape.len() < 8 {
                let mut stacked =
                    Strided::<f32>::output(&[&shape[..], &[count]].concat(), &mut case.rng);
                let plan = ConcatenatePlan::stack_for_machine(
                    &layouts,
                    -1,
                    &stacked.layout,
                    4,
                    case.machine,
                )?;
                assert_warm!(case, plan.run(&parts, stacked.view_mut(), ONE));
            }
        }
        let padded: Vec<_> = shape.iter().map(|extent| extent + 1).collect();
        let (mut padded, view) =
            (Strided::<f32>::output(&padded, &mut case.rng), &case.input.view());
        let widths = vec![(1, 0); shape.len()];
        let plan = PadPlan::for_machine(view.layout(), widths, &padded.layout, 4, case.machine)?;
        for mode in [PadMode::Constant(0.0), PadMode::Reflect] {
            assert_warm!(case, plan.run(view, mode, padded.view_mut(), ONE));
        }
    }
    Ok(())
}

#[test]
fn scratch_too_large_for_a_thread_stays_with_the_plan() -> Result<()> {
    // One lane of over 4 MiB, with gaps so that it must be staged.
    let case = || Case::new("(1100000):(2)", 0, Machine::host(), Rng::with_seed(seed()));
    check_sorts(case())?;
    check_lanes(case())?;

    let mut target = Tensor::full([1_100_000], half::bf16::ZERO)?;
    let (indices, values) =
        (&View::from(&[7]).broadcast_to([200_000])?, &View::from(&[half::bf16::ONE]));
    let plan = ScatterPlan::new(target.layout(), 0, indices.layout(), values.layout(), 2)?;
    let mut add = || plan.run_add(&mut target, indices, values, ONE).unwrap();
    assert!(allocated_by(&mut add) > 4 << 20);
    assert_eq!(allocated_by(&mut add), 0);
    Ok(())
}
