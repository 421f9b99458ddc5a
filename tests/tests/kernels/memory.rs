//! Kernels stay within the memory that docs/behaviour.md promises.

use std::thread;

use half::bf16;
use stridewise::{Result, kernels::KernelError, prelude::*};
use stridewise_testkit::{affordable, allocated_by, retained_by};

const KIB: usize = 1 << 10;

/// Measures on a new thread, which has no scratch yet.
#[track_caller]
fn assert_takes_under(limit: usize, kernel: impl FnOnce() -> Result<(), KernelError> + Send) {
    let measure = || allocated_by(|| kernel().unwrap());
    let bytes = thread::scope(|scope| scope.spawn(measure).join().unwrap());
    assert!(bytes < limit, "it takes {bytes} bytes, and may take {limit}");
}

#[test]
fn scratch_is_within_the_table() -> Result<()> {
    const LEN: usize = 1 << 20;
    let (data, mut output) = (vec![1.0_f64; 2 * LEN], vec![0.0_f64; 2 * LEN]);
    for rows in [2, 16, 256, 4096, LEN / 16, LEN / 2] {
        let dense = View::row_major(&data[..LEN], [rows, LEN / rows])?;
        let gapped = View::new(&data, Layout::padded([rows, LEN / rows], [2 * LEN / rows, 2])?)?;
        for view in [dense.clone(), dense.transpose(), gapped] {
            // With no caches the output is streamed, which takes the most.
            let on = view.with_machine(Machine::host().with_caches(0, 0));
            let pair = &mut output[..];
            assert_takes_under(128 * KIB, || concatenate_into(1, &[on, on], pair).map(drop));
            let all = &mut output[..LEN];
            assert_takes_under(128 * KIB, || on.copy_into(&mut *all).map(drop));
            assert_takes_under(128 * KIB, || {
                (on, on).map_into(&mut *all, |(a, b)| a + b).map(drop)
            });
            for (axis, &extent) in view.shape().iter().enumerate() {
                assert_takes_under(1024 * KIB, || on.cumsum_into(axis, &mut *all).map(drop));
                assert_takes_under(1024 * KIB, || {
                    on.variance_into(axis, 0, &mut all[..LEN / extent]).map(drop)
                });
                if extent <= 4096 {
                    assert_takes_under(4096 * KIB, || {
                        on.normalize_into(ops::Softmax, axis, &mut *all).map(drop)
                    });
                    let order = SortOrder::Ascending;
                    assert_takes_under(2048 * KIB, || {
                        on.sort_into(axis, order, &mut *all).map(drop)
                    });
                    assert_takes_under(2048 * KIB, || {
                        on.argsort_into(axis, order, discard::<u32>(LEN))
                    });
                    assert_takes_under(2048 * KIB, || {
                        on.map_lanes_into(axis, extent, &mut *all, |_, _: &mut [f64]| ()).map(drop)
                    });
                }
            }
        }
    }
    Ok(())
}

#[test]
fn wide_values_and_many_results_shrink_the_tile() -> Result<()> {
    let (mut keys, mut values) =
        (Tensor::full([1024, 64], 1.0_f32)?, Tensor::full([1024, 64], [0.0_f32; 64])?);
    assert_takes_under(2048 * KIB, || keys.sort_with_values(0, SortOrder::Ascending, &mut values));

    let (bytes, qs) =
        (Tensor::full([8192, 8], 1_u8)?, Vec::from_iter((0..=1000).map(|q| f64::from(q) / 1e3)));
    assert_takes_under(1024 * KIB, || bytes.quantiles_into(1, &qs, discard::<f64>(8192 * 1001)));

    let (image, mut fullest) = (Tensor::full([256, 400], 7_u8)?, [0; 400]);
    let histogram = ops::Reduce::new(
        |level: u8| std::array::from_fn::<u32, 256, _>(|bin| u32::from(bin == usize::from(level))),
        |a, b| std::array::from_fn(|bin| a[bin] + b[bin]),
        |bins| bins[7],
    );
    assert_takes_under(1024 * KIB, || image.reduce_into(histogram, 0, &mut fullest).map(drop));
    assert_eq!(fullest, [256; 400]);
    Ok(())
}

#[test]
fn a_scatter_takes_memory_for_its_values_and_not_for_its_target() -> Result<()> {
    let mut table = Tensor::full([10_000, 256], bf16::ZERO)?;
    let (rows, values) = (View::row_major(&[7, 7], [2, 1])?, Tensor::full([2, 256], bf16::ONE)?);
    assert_takes_under(32 * KIB, || table.scatter_add_along_axis(0, rows, &values));
    let (rows, ones) = (Vec::from_iter(0..2000), View::from(&[bf16::ONE]));
    let rows = View::row_major(&rows, [2000, 1])?;
    assert_takes_under(48 * 2000 + KIB, || table.scatter_add_along_axis(0, rows, ones));
    let (mut lane, places) = (Tensor::full([1 << 22], 0.0_f32)?, Vec::from_iter(0..10_000));
    assert_takes_under(32 * KIB + 48 * 10_000, || {
        lane.scatter_add_along_axis(0, &places[..], [1.0])
    });
    Ok(())
}

#[test]
fn a_mask_takes_a_byte_for_each_element_unless_it_is_row_major() -> Result<()> {
    let (all, mut kept) = (Tensor::full([1024, 1024], true)?, vec![false; 1 << 20]);
    for (mask, limit) in [(all.view(), 128 * KIB), (all.transpose(), all.len() + 128 * KIB)] {
        assert_takes_under(limit, || mask.nonzero_into(discard::<u32>(2 << 20)));
        assert_takes_under(limit, || all.compress_into(0, &mask, &mut kept).map(drop));
    }
    Ok(())
}

#[test]
fn a_thread_does_not_keep_large_scratch() -> Result<()> {
    let lane = Tensor::full([2 << 20], 1.0_f32)?;
    assert!(allocated_by(|| lane.median(0)) > 8 << 20);
    assert!(retained_by(|| drop(lane.median(0))) < 64 << 10);
    Ok(())
}

#[test]
fn each_part_of_a_join_takes_a_few_words() -> Result<()> {
    const PARTS: usize = 2_000_000;
    let (one, two) = (View::from(&[1_u8]), View::from(&[2_u8]));
    let (parts, mut joined) = ([&one, &two].repeat(PARTS / 2), vec![0_u8; PARTS]);
    let (limit, expected) = (4 * size_of::<usize>() * PARTS, [1, 2].repeat(PARTS / 2));
    assert_takes_under(limit, || concatenate_into(0, &parts, &mut joined[..]).map(drop));
    assert!(joined == expected);

    // An output with gaps goes block by block.
    let mut gapped = Tensor::full([PARTS, 2], 0_u8)?;
    let column = gapped.view_mut().slice(1, ..1)?;
    assert_takes_under(limit, || stack_into(0, &parts, column).map(drop));
    assert!(gapped.into_iter().step_by(2).eq(expected));

    let layouts = Vec::from_iter(parts.iter().map(|part| part.layout()));
    let output = Layout::row_major([PARTS, 1])?;
    assert_takes_under(limit, || ConcatenatePlan::stack(&layouts, 0, &output, 1).map(drop));
    Ok(())
}

#[test]
fn a_formula_is_never_stored() -> Result<()> {
    let points = Tensor::full([200, 128], 1.0_f32)?;
    let pairs = (points.view().insert_axis(1)?, &points).lazy(|(a, b)| (a - b) * (a - b))?;
    let (nothing, all) = (|len| discard::<f32>(len), pairs.shape().iter().product());
    assert_takes_under(1024 * KIB, || pairs.sum_into(-1, nothing(200 * 200)));
    assert_takes_under(1024 * KIB, || pairs.max_into(Axes::ALL, nothing(1)));
    assert_takes_under(1024 * KIB, || pairs.cumsum_into(0, nothing(all)));
    assert_takes_under(1024 * KIB, || pairs.softmax_into(-1, nothing(all)));
    let lane = View::from(&[1.0_f32]).broadcast_to([4 << 20])?;
    assert_takes_under(1024 * KIB, || lane.lazy(f32::abs)?.top_k(0, 10).map(drop));
    Ok(())
}

/// A view with a window of each axis and length, and the axes along those.
fn moving<'t, T>(input: &'t Tensor<T>, windows: &[[usize; 2]]) -> Result<(View<'t, T>, Axes)> {
    let view =
        windows.iter().try_fold(input.view(), |view, &[axis, len]| view.windows(axis, len, 1))?;
    let axes = Axes::new(input.rank()..view.rank(), view.rank())?;
    Ok((view, axes))
}

#[test]
#[cfg(target_pointer_width = "64")]
fn long_windows_take_little_scratch() -> Result<()> {
    let jobs: [(&[usize], &[[usize; 2]]); 13] = [
        (&[4_000_000], &[[0, 1_000_000]]),
        (&[40_000_000], &[[0, 10_000_000]]),
        (&[10_000_001], &[[0, 10_000_000]]),
        (&[1_000_000], &[[0, 950_000]]),
        (&[40_000, 100], &[[0, 30_000]]),
        (&[1_000, 4_000], &[[0, 365]]),
        (&[20, 200_000], &[[0, 12], [1, 150_000]]),
        (&[2_000, 2_000], &[[0, 1_000], [1, 1_000]]),
        (&[700, 700], &[[0, 301], [1, 301]]),
        (&[700, 700], &[[0, 690], [1, 680]]),
        (&[1_000_000], &[[0, 490_000], [0, 490_000]]),
        (&[100, 100, 100], &[[0, 60], [1, 60], [2, 60]]),
        (&[30, 30, 30, 30], &[[0, 20], [1, 20], [2, 20], [3, 20]]),
    ];
    for (shape, windows) in jobs.into_iter().take(affordable(jobs.len())) {
        let floats = Tensor::full(shape, 1.0_f32)?;
        check_scratch_of_windows(&floats, windows)?;
        if floats.len() <= 4_000_000 && windows.len() == 1 {
            let (view, axes) = moving(&floats, windows)?;
            let results = discard::<f32>(view.shape()[..shape.len()].iter().product());
            assert_takes_under(4096 * KIB, || view.logsumexp_into(axes, results));
        }
        if shape.iter().product::<usize>() <= 1_000_000 {
            check_scratch_of_windows(&Tensor::full(shape, 1_u8)?, windows)?;
        }
    }
    Ok(())
}

#[cfg(target_pointer_width = "64")]
fn check_scratch_of_windows<T: stridewise::Number>(
    input: &Tensor<T>,
    windows: &[[usize; 2]],
) -> Result<()> {
    let (view, axes) = moving(input, windows)?;
    let results = view.shape()[..input.rank()].iter().product();
    let most = (2 * size_of_val(input.as_slice())).max(4096 * KIB);
    let limit = if windows.len() == 1 { 4096 * KIB } else { most };
    assert_takes_under(limit, || view.mean_into(axes, discard::<f32>(results)));
    assert_takes_under(limit, || view.argmax_into(axes, discard::<usize>(results)));
    if input.len() > 4_000_000 {
        return Ok(());
    }
    assert_takes_under(limit, || view.variance_into(axes, 0, discard::<f32>(results)));
    if size_of::<T>() == 4 {
        let logs = view.lazy(|value| value.cast::<f32>())?;
        assert_takes_under(limit, || logs.logsumexp_into(axes, discard::<f32>(results)));
    }
    // A median takes every value of any further window.
    if windows.len() <= input.rank() && input.rank() <= 2 {
        assert_takes_under(most, || view.median_into(axes, discard::<f32>(results)));
    }
    Ok(())
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_plan_of_long_windows_allocates_once() -> Result<()> {
    // Two such windows on one axis take more scratch than a thread keeps.
    let input = Tensor::full([4_000_000], 1.0_f32)?;
    for windows in [&[[0, 400_000]][..], &[[0, 200_000], [0, 100_000]]] {
        let (view, axes) = moving(&input, windows)?;
        let mut means = Tensor::full([view.shape()[0]], 0.0_f32)?;
        let plan = ReducePlan::new(view.layout(), axes, means.layout(), 4)?;
        let mut run = || plan.run(ops::Mean, &view, &mut means, Threads::ONE).map(drop);
        run()?;
        assert_eq!(allocated_by(|| run().unwrap()), 0, "{plan}");
    }
    Ok(())
}

#[test]
fn groups_take_memory_for_their_labels_and_not_for_the_input() -> Result<()> {
    let days = Tensor::full([2_000, 2_000], 1.0_f32)?;
    let labels = Vec::from_iter((0..2_000).map(|day| day % 12));
    for groups in [0, 1].map(|axis| Groups::new(axis, &labels[..], 12)) {
        assert_takes_under(1024 * KIB, || days.mean_into(groups, discard::<f32>(12 * 2_000)));
        assert_takes_under(1536 * KIB, || {
            days.variance_into(groups, 0, discard::<f32>(12 * 2_000))
        });
        assert_takes_under(2048 * KIB, || days.median_into(groups, discard::<f32>(12 * 2_000)));
    }
    Ok(())
}
