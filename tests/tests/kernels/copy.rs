use std::{
    fmt::Debug,
    mem::MaybeUninit,
    rc::Rc,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytemuck::Pod;
use stridewise::{Result, prelude::*};
use stridewise_testkit::{
    Rng, affordable, allocated_by, arrange, buffer_len, is_drawn, offsets, rounds, seed,
};
use stridewise_tests::{buffer::*, settings::*};

/// Copies plainly and through a transform, under every setting.
fn check<T: Pod + Debug + Send + Sync>(input: &Strided<T>, output: &mut Strided<T>) {
    check_under(&settings(), input, output);
}

fn check_under<T: Pod + Debug + Send + Sync>(
    settings: &[Setting],
    input: &Strided<T>,
    output: &mut Strided<T>,
) {
    let expected = input.values();
    for &Setting { machine, threads } in settings {
        let plan =
            CopyPlan::for_machine(&input.layout, &output.layout, size_of::<T>(), machine).unwrap();
        let context = format!("{} to {} on {machine}: {plan}", input.layout, output.layout);
        plan.run(input.view(), output.view_mut(), threads).unwrap();
        assert_same_bits(&output.take(), &expected, &context);

        let calls = AtomicUsize::new(0);
        let counted = output.view_mut().transform(|value: T| {
            calls.fetch_add(1, Relaxed);
            value
        });
        input.view().with_machine(machine).with_threads(threads).copy_into(counted).unwrap();
        assert_same_bits(&output.take(), &expected, format!("transformed {context}"));
        assert_eq!(calls.into_inner(), expected.len(), "{context}");
    }
}

fn random_layouts<T: Pod + Debug + Send + Sync>(count: usize) {
    let mut rng = Rng::with_seed(seed() + size_of::<T>() as u64);
    for _ in 0..rounds(count) {
        let most = [300, 5000, 150_000][rng.usize(..3)] / size_of::<T>().isqrt().max(1);
        let shape = random_shape(&mut rng, most);
        check(
            &Strided::<T>::input(&shape, &mut rng, random_bits),
            &mut Strided::output(&shape, &mut rng),
        );
    }
}

#[test]
fn register_widths() {
    random_layouts::<u8>(250);
    random_layouts::<u16>(150);
    random_layouts::<f32>(250);
    random_layouts::<u64>(150);
}

#[test]
fn other_widths() {
    random_layouts::<[u8; 3]>(200);
    random_layouts::<[u16; 3]>(100);
    random_layouts::<u128>(100);
    random_layouts::<[u32; 25]>(40);
    random_layouts::<[u8; 2049]>(10);
}

/// Every short extent beside a long one: interleaving, deinterleaving and reordering in pixels.
fn thin_tiles<T: Pod + Debug + Send + Sync>() {
    let mut rng = Rng::with_seed(seed());
    for thin in (1..=17).take(affordable(17)) {
        let shape = [rng.usize(130..400), thin];
        let (packed, planar) =
            (Layout::row_major(shape).unwrap(), Layout::column_major(shape).unwrap());
        let grey = Layout::new(shape, [1, 0], 0).unwrap();
        let flips =
            [&packed, &planar].map(|layout| [layout.flip(0).unwrap(), layout.flip(1).unwrap()]);
        for from in flips.as_flattened().iter().chain([&packed, &planar, &grey]) {
            let mut input = Strided::<T>::with_layout(from, &mut rng);
            input.fill(|| random_bits(&mut rng));
            for to in [&packed, &planar] {
                if is_drawn(&mut rng) {
                    check(&input, &mut Strided::with_layout(to, &mut rng));
                }
            }
        }
    }
}

#[test]
fn short_extents() {
    thin_tiles::<u8>();
    thin_tiles::<u16>();
    thin_tiles::<[u8; 3]>();
    thin_tiles::<u32>();
    thin_tiles::<u64>();
}

/// Pixels to planes and back, in a batch of small images or in patches of each.
fn thin_tiles_in_batches<T: Pod + Debug + Send + Sync>() {
    let mut rng = Rng::with_seed(seed());
    for round in 0..rounds(35) {
        let (channels, side) = (2 + round % 7, [4, 8, 16, 19, 33][round % 5]);
        let shape = [rng.usize(2..40), rng.usize(1..9), rng.usize(1..4), side, channels];
        let pixels = Layout::row_major(shape).unwrap().permute([0, 2, 4, 1, 3]).unwrap();
        let planes = Layout::row_major(pixels.shape()).unwrap();
        let pixels = if rng.bool() { pixels.flip(rng.usize(..5)).unwrap() } else { pixels };
        for (from, to) in [(&pixels, &planes), (&planes, &pixels)] {
            let mut input = Strided::<T>::with_layout(from, &mut rng);
            input.fill(|| random_bits(&mut rng));
            check(&input, &mut Strided::with_layout(to, &mut rng));
        }
    }
}

#[test]
fn short_extents_in_batches() {
    thin_tiles_in_batches::<u8>();
    thin_tiles_in_batches::<u16>();
    thin_tiles_in_batches::<u32>();
}

/// Transposes of a matrix whose rows are `pitch` apart, as it is and flipped each way.
fn transposes<T: Pod + Debug + Send + Sync>(pitch: usize) {
    let mut rng = Rng::with_seed(seed());
    for _ in 0..rounds(3) {
        let shape = [rng.usize(14..80), rng.usize(14..150)];
        let matrix = Layout::padded(shape, [pitch.max(shape[1])]).unwrap();
        for from in [matrix.flip(0).unwrap(), matrix.flip(1).unwrap(), matrix] {
            let mut input = Strided::<T>::with_layout(&from, &mut rng);
            input.fill(|| random_bits(&mut rng));
            let to = Layout::column_major(shape).unwrap();
            check(&input, &mut Strided::with_layout(&to, &mut rng));
        }
    }
}

#[test]
fn transposes_of_pixels_and_of_crowded_rows() {
    transposes::<[u8; 3]>(0);
    transposes::<[u16; 3]>(151);
    transposes::<u8>(1024);
    transposes::<u16>(1024);
}

/// Permutations whose sides are lines long, so that they go in strips when they are streamed. The
/// output's rows are whole lines or not, follow each other or not, and start anywhere in a line.
fn strips<T: Pod + Debug + Send + Sync>() {
    let (mut rng, line) = (Rng::with_seed(seed()), 64 / size_of::<T>());
    for round in 0..rounds(12) {
        let long = |rng: &mut Rng| [rng.usize(4..9) * line, rng.usize(4 * line..40 * line)];
        let columns = match long(&mut rng)[round % 2] {
            columns if round % 6 > 3 => columns / 2,
            columns => columns,
        };
        let rows = rng.usize(line..(300_000 / columns).clamp(line + 1, 1100));
        // With a large L2 every strip is narrow, but only an output that is larger still is streamed.
        let has_large_l2 = round % 3 == 2;
        let least = if has_large_l2 { (1 << 20) / (rows * columns * size_of::<T>()) } else { 0 };
        let shape = [rows, least + rng.usize(1..3), columns];
        let from = Layout::column_major(shape).unwrap();
        let from = if rng.bool() { from.flip(rng.usize(..3)).unwrap() } else { from };
        let mut input = Strided::<T>::with_layout(&from, &mut rng);
        input.fill(|| random_bits(&mut rng));
        let pitch = columns + [0, 0, line, 3, columns.wrapping_neg() % (4 * line)][rng.usize(..5)];
        let to = Layout::padded(shape, [shape[1] * pitch, pitch]).unwrap();
        let to = if rng.bool() { to.flip(rng.usize(..3)).unwrap() } else { to };
        let mut settings = settings();
        if has_large_l2 {
            settings.retain(|it| it.machine == it.machine.with_caches(0, 0));
            settings.dedup_by_key(|it| it.machine);
            settings.iter_mut().for_each(|it| it.machine = it.machine.with_caches(1 << 20, 0));
        }
        check_under(&settings, &input, &mut Strided::with_layout(&to, &mut rng));
    }
}

/// Channels that are too many for a shuffle and too few for a square, to planes and back. A block that runs on
/// into the next pixel must not touch a gap or pass the end.
fn short_lines<T: Pod + Debug + Send + Sync>() {
    let mut rng = Rng::with_seed(seed());
    for channels in (3..16 / size_of::<T>()).rev().take(affordable(13)) {
        let [images, pixels] = [rng.usize(1..4), rng.usize(64..700)];
        let gap = rng.usize(..3) / 2;
        let shape = [images, pixels, channels];
        let packed =
            Layout::padded(shape, [pixels * (channels + gap) + 5, channels + gap]).unwrap();
        let packed = if rng.u8(..4) == 0 { packed.flip(rng.usize(..3)).unwrap() } else { packed };
        // In the second, the images alternate.
        for planes in [[0, 2, 1], [2, 1, 0]] {
            let planar =
                Layout::row_major(planes.map(|axis| shape[axis])).unwrap().permute(planes).unwrap();
            for [from, to] in [[&packed, &planar], [&planar, &packed]] {
                let mut input = Strided::<T>::with_layout(from, &mut rng);
                input.fill(|| random_bits(&mut rng));
                check(&input, &mut Strided::with_layout(to, &mut rng));
            }
        }
    }
}

#[test]
fn transposes_of_short_lines() {
    short_lines::<u8>();
    short_lines::<u16>();
}

#[test]
fn transposes_in_strips() {
    strips::<u8>();
    strips::<u16>();
    strips::<[u8; 4]>();
    strips::<u32>();
    strips::<u64>();
}

/// Transposes whose input is dense or evenly spaced for only a stretch at a time.
fn stretches<T: Pod + Debug + Send + Sync>() {
    let mut rng = Rng::with_seed(seed());
    let kinds = [(2, 1), (3, 1), (7, 1), (16, 2), (37, -2), (19, 3), (300, 2), (17, 4)];
    for (stretch, step) in kinds.into_iter().take(affordable(8)) {
        let shape = [rng.usize(16..70), rng.usize(200..600) / stretch + 1, stretch];
        let spread = [shape[0], shape[1], stretch * isize::unsigned_abs(step)];
        let padded = Layout::padded(spread, [shape[1] * (spread[2] + 1), spread[2] + 1]).unwrap();
        let mut input =
            Strided::<T>::with_layout(&padded.slice_step(2, .., step).unwrap(), &mut rng);
        input.fill(|| random_bits(&mut rng));
        let to = Layout::row_major([shape[1], stretch, shape[0]]).unwrap();
        check(&input, &mut Strided::with_layout(&to.permute([2, 0, 1]).unwrap(), &mut rng));
    }
}

/// Doubled pixels are a pattern in each row. A small transposed block may sit inside a large one.
fn patterns<T: Pod + Debug + Send + Sync>() {
    let mut rng = Rng::with_seed(seed());
    let (rows, columns) = (rng.usize(2..9), rng.usize(64..100));
    let doubled = Layout::padded([rows, 1, columns, 1], [columns + 1, columns, 1]).unwrap();
    let nested = Layout::row_major([3, rng.usize(2..30), rng.usize(17..40), 2]).unwrap();
    for layout in [doubled.broadcast_to([rows, 2, columns, 2]), nested.permute([2, 1, 3, 0])] {
        let mut input = Strided::<T>::with_layout(&layout.unwrap(), &mut rng);
        input.fill(|| random_bits(&mut rng));
        let to = Layout::row_major(input.layout.shape()).unwrap();
        check(&input, &mut Strided::with_layout(&to, &mut rng));
    }
}

#[test]
fn patterns_within_rows_and_within_transposes() {
    patterns::<u8>();
    patterns::<u16>();
    patterns::<u64>();
}

#[test]
fn transposes_of_short_and_gapped_stretches() {
    stretches::<u8>();
    stretches::<u16>();
    stretches::<u32>();
}

#[test]
fn long_runs_at_any_distance_within_a_page() -> Result<()> {
    let mut rng = Rng::with_seed(seed());
    for lead in [0, 1, 16, 31, 32, 4095] {
        let (mut buffer, len) = (vec![0_u8; 5 << 12], rng.usize(2048..5000));
        let (input, output) = buffer.split_at_mut(2 << 12);
        rng.fill(input);
        View::from(&input[..len]).copy_into(&mut output[lead..][..len])?;
        let expected = [&vec![0; lead], &input[..len], &[0; 200]].concat();
        assert_same_bits(&output[..expected.len()], &expected, lead);
    }
    Ok(())
}

#[test]
fn unaligned_bytes_of_any_width() -> Result<()> {
    let mut rng = Rng::with_seed(seed());
    for width in (0..70).chain([127, 128, 129, 256, 257, 2048, 5000]).take(affordable(77)) {
        let shape = random_shape(&mut rng, 60_000 / width.max(4));
        let (from, to) = (arrange(&shape, &mut rng), arrange(&shape, &mut rng));
        let mut input = vec![0; 1 + buffer_len(&from) * width];
        rng.fill(&mut input);
        let mut expected = vec![0; 3 + buffer_len(&to) * width];
        for (from, to) in offsets(&from).into_iter().zip(offsets(&to)) {
            expected[3 + to as usize * width..][..width]
                .copy_from_slice(&input[1 + from as usize * width..][..width]);
        }
        for Setting { machine, threads } in settings() {
            let (plan, mut output) =
                (CopyPlan::for_machine(&from, &to, width, machine)?, vec![0; expected.len()]);
            plan.run_bytes(&input[1..], &from, &mut output[3..], &to, threads)?;
            assert_same_bits(&output, &expected, &plan);
        }
    }
    Ok(())
}

#[test]
fn every_kind_of_output() -> Result<()> {
    let mut rng = Rng::with_seed(seed());
    for _ in 0..rounds(60) {
        let shape = random_shape(&mut rng, 20_000);
        let input = Strided::<u16>::input(&shape, &mut rng, random_bits);
        let (view, expected) = (input.view(), input.values());
        let (len, mut output) = (expected.len(), Strided::<u16>::output(&shape, &mut rng));
        let folded: Vec<usize> = (0..len).map(|position| position % 5).collect();
        for Setting { machine, threads } in settings() {
            let input = view.with_machine(machine).with_threads(threads);
            assert_eq!(input.to_tensor()?.as_slice(), expected);
            assert_eq!(input.to_tensor_cloned()?.as_slice(), expected);

            let mut fresh = vec![MaybeUninit::uninit(); len];
            let both = (&mut fresh).transform(|x: u16| f32::from(x)).zip(output.view_mut())?;
            let (floats, _): (&mut [f32], _) = input.copy_into(both.transform(|x| (x, x)))?;
            assert!(floats.iter().copied().eq(expected.iter().map(|&x| f32::from(x))));
            input.copy_into(output.view_mut().update(|stored, x: u16| *stored ^= x))?;
            assert_eq!(output.take(), vec![0; len]);

            let (mut last, mut expected_last) = ([0; 5], [0; 5]);
            input.copy_into((&mut last).scatter(&folded)?)?;
            folded.iter().zip(&expected).for_each(|(&at, &x)| expected_last[at] = x);
            assert_eq!(last, expected_last);
        }
    }
    Ok(())
}

#[test]
fn types_that_are_not_plain_bytes() -> Result<()> {
    let shared = Rc::new(());
    let tensor = Tensor::from_vec((0..600).map(|n| (n, shared.clone())).collect(), [20, 30])?;
    let mut turned = tensor.view().transpose().to_tensor_cloned()?;
    tensor.view().transpose().flip(0)?.copy_cloned_into(&mut turned)?;
    assert_eq!((turned[[0, 1]].0, Rc::strong_count(&shared)), (59, 1201));
    assert_eq!(Tensor::full([40, 50], ())?.view().transpose().to_tensor()?.shape(), [50, 40]);
    Ok(())
}

#[test]
fn refusals_write_nothing() -> Result<()> {
    let (data, mut output) = ([1_u16; 6], [0_u16; 6]);
    let view = View::row_major(&data, [2, 3])?;
    let plan = CopyPlan::new(view.layout(), view.layout(), 2)?;
    assert!(view.copy_into(ViewMut::row_major(&mut output, [3, 2])?).is_err());
    assert!(view.copy_into(&mut output[..5]).is_err());
    assert!(plan.run(view.flip(0)?, &mut output, Threads::ONE).is_err());
    assert!(
        plan.run(&view, ViewMut::new(&mut output, Layout::column_major([2, 3])?)?, Threads::ONE)
            .is_err()
    );
    assert!(
        plan.run(
            View::row_major(&[1_u8; 6], [2, 3])?,
            (&mut output).transform(|x: u8| u16::from(x)),
            Threads::ONE
        )
        .is_err()
    );
    let bytes = bytemuck::cast_slice_mut(&mut output);
    assert!(plan.run_bytes(&[1; 11], view.layout(), bytes, view.layout(), Threads::ONE).is_err());
    let repeated = Layout::new([2, 3], [0, 1], 0)?;
    let plan = CopyPlan::new(view.layout(), &repeated, 2)?;
    assert!(plan.run_bytes(&[1; 12], view.layout(), bytes, &repeated, Threads::ONE).is_err());
    assert_eq!(output, [0; 6]);
    assert!(view.select(0, 0)?.broadcast_to([isize::MAX as usize / 3, 3])?.to_tensor().is_err());
    Ok(())
}

#[test]
fn copies_do_not_allocate_once_the_thread_is_warm() -> Result<()> {
    let (input, mut output) = (vec![1.0_f32; 1 << 14], vec![0.0; 1 << 14]);
    let tiny = || {
        Ok::<_, stridewise::Error>(
            View::row_major(&input[..64], [4; 3])?
                .permute([2, 0, 1])?
                .copy_into(&mut output[..64])?
                .len(),
        )
    };
    // A tiny one needs no scratch, so not even the first allocates.
    assert_eq!(allocated_by(tiny), 0);
    for shape in [&[128, 128][..], &[4; 7]] {
        let view = View::row_major(&input, shape)?.transpose();
        for Setting { machine, .. } in settings() {
            let plan =
                CopyPlan::for_machine(view.layout(), &Layout::row_major(shape)?, 4, machine)?;
            plan.run(&view, &mut output, Threads::ONE)?;
            plan.run(&view, (&mut output).transform(|x: f32| x), Threads::ONE)?;
            assert_eq!(
                allocated_by(|| plan.run(&view, &mut output, Threads::ONE).unwrap().len()),
                0
            );
            let halved = (&mut output).transform(|x: f32| x / 2.0);
            assert_eq!(allocated_by(|| plan.run(&view, halved, Threads::ONE).unwrap().len()), 0);
        }
    }
    Ok(())
}

#[test]
#[cfg(panic = "unwind")]
fn a_panic_in_a_transform_reaches_the_caller_even_if_a_pool_swallows_it() -> Result<()> {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    let tensor = Tensor::from_vec((0..90_000).collect(), [300, 300])?;
    let swallowing =
        |_: usize, work: &(dyn Fn() + Sync)| drop(catch_unwind(AssertUnwindSafe(work)));
    let machine = Machine::host().with_caches(0, 0);
    for threads in [Threads::ONE, Threads::CURRENT_POOL, Threads::own(2, &swallowing)] {
        let mut output = vec![-1; 90_000];
        let failing = (&mut output).transform(|x: i32| {
            if x == 45_150 { std::panic::resume_unwind(Box::new(())) } else { x }
        });
        let view = tensor.view().transpose();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            view.with_machine(machine).with_threads(threads).copy_into(failing).is_ok()
        }));
        assert!(outcome.is_err());
        assert!(
            output.iter().zip(&view).all(|(&found, &expected)| found == -1 || found == expected)
        );
    }
    Ok(())
}

#[test]
#[cfg(not(any(miri, target_family = "wasm")))]
fn scratch_fits_a_small_stack() {
    let copy = || {
        let tensor = Tensor::full([700, 900], 1_u32)?;
        let machine = Machine::host().with_caches(0, 0);
        Ok::<_, stridewise::Error>(
            tensor.view().transpose().with_machine(machine).to_tensor()?.into_vec(),
        )
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(copy).unwrap();
    assert_eq!(thread.join().unwrap(), Ok(vec![1; 630_000]));
}
