//! Small inputs take shorter ways. A plan must take the same ones, or ones with the same arithmetic.

use stridewise::{Result, prelude::*};
use stridewise_testkit::{Rng, seed};
use stridewise_tests::buffer::*;

const ONE: Threads<'static> = Threads::ONE;

/// Matrices with each power of two of elements up to 512 KiB, and with a row less and a row more.
/// Each is row-major, column-major and gapped.
fn inputs(rng: &mut Rng) -> impl Iterator<Item = Strided<f64>> {
    let sizes =
        (4..=16).flat_map(|power| [1, 7, 8, 64].map(|columns| ((1 << power) / columns, columns)));
    let shapes = sizes
        .filter(|&(rows, _)| rows > 1)
        .flat_map(|(rows, columns)| [rows - 1, rows, rows + 1].map(|rows| [rows, columns]));
    let layouts = shapes.flat_map(|shape @ [_, columns]| {
        [
            Layout::row_major(shape),
            Layout::column_major(shape),
            Layout::padded(shape, [2 * columns + 1, 2]),
        ]
    });
    layouts.take(if cfg!(miri) { 9 } else { usize::MAX }).map(|layout| {
        let mut input = Strided::with_layout(&layout.unwrap(), rng);
        input.fill(|| moderate(rng));
        input
    })
}

#[test]
fn a_plan_gives_the_bits_of_the_direct_call() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for input in inputs(&mut rng.fork()) {
        let (view, layout) = (&input.view(), &input.layout);
        for axes in [&[0][..], &[1], &[0, 1]] {
            let (sums, variances) = (view.sum(axes)?, view.variance(axes, 0)?);
            let mut output = Strided::<f64>::output(sums.shape(), rng);
            let plan = ReducePlan::new(layout, axes, &output.layout, 8)?;
            plan.run(ops::Sum, view, output.view_mut(), ONE)?;
            assert_same_bits(&output.take(), sums.as_slice(), format!("{layout}: {plan}"));
            plan.run(ops::Variance::new(0), view, output.view_mut(), ONE)?;
            assert_same_bits(&output.take(), variances.as_slice(), format!("{layout}: {plan}"));
        }
        // A scan's shorter way also needs a row-major output, which this is only at times.
        let mut output = Strided::<f64>::output(view.shape(), rng);
        for axis in 0..2 {
            let plan = ScanPlan::new(layout, axis, ScanMode::Inclusive, &output.layout, 8)?;
            plan.run(ops::Sum, view, output.view_mut(), ONE)?;
            assert_same_bits(
                &output.take(),
                view.cumsum(axis)?.as_slice(),
                format!("{layout}: {plan}"),
            );
        }
    }
    Ok(())
}

#[test]
fn a_plan_and_the_direct_call_move_the_same_values() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for input in inputs(&mut rng.fork()) {
        let (view, layout, values) = (&input.view(), &input.layout, input.values());
        let (dense, mut found) = (Layout::row_major(view.shape())?, vec![0.0; values.len()]);
        let copied = CopyPlan::new(layout, &dense, 8)?.run(view, &mut found[..], ONE)?;
        assert!(*copied == values && view.to_tensor()?.as_slice() == values, "copy of {layout}");

        let negated = Vec::from_iter(values.iter().map(|value| -value));
        let mapped =
            MapPlan::new(&[(layout, 8)], &dense)?.run((view,), &mut found[..], |(x,)| -x, ONE)?;
        assert!(*mapped == negated && view.map(|x| -x)?.as_slice() == negated, "map of {layout}");

        let backwards = Vec::from_iter((0..view.shape()[0]).rev());
        let (backwards, rows) = (&View::from(&backwards[..]), values.rchunks(view.shape()[1]));
        let expected = Vec::from_iter(rows.flatten().copied());
        let plan = TakePlan::new(layout, 0, backwards.layout(), &dense, 8)?;
        assert!(*plan.run(view, backwards, &mut found[..], ONE)? == expected, "{layout}: {plan}");
        assert!(view.take(0, backwards)?.as_slice() == expected, "take of {layout}");
    }
    Ok(())
}
