//! Rolls, repeats, patterns, copies within a view, and moves of elements known only by their width.

use stridewise::{Result, prelude::*};
use stridewise_testkit::{Rng, coordinates, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

/// For each position of `shape`, the element of the view whose coordinates `from` gives, by axis.
fn gathered(view: &View<u16>, shape: &[usize], from: impl Fn(usize, usize) -> usize) -> Vec<u16> {
    let element = |at: Vec<usize>| {
        *view.get(Vec::from_iter((0..at.len()).map(|axis| from(axis, at[axis])))).unwrap()
    };
    coordinates(shape).into_iter().map(element).collect()
}

#[test]
fn rolls_wrap_round() {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(100) {
        let (shape, _) = random_shape_and_axis(rng, 9000);
        let shifts = Vec::from_iter(
            (0..rng.usize(..5)).map(|_| (rng.usize(..shape.len()), rng.isize(-5000..5000))),
        );
        let input = Strided::input(&shape, rng, random_bits);
        let (view, context) = (input.view(), format!("{shifts:?} of {}", input.layout));
        let right = gathered(&view, &shape, |axis, at| {
            let shift: isize = shifts.iter().filter(|it| it.0 == axis).map(|it| it.1).sum();
            (at as isize - shift).rem_euclid(shape[axis] as isize) as usize
        });
        let found = reproducible(&shape, rng, &context, &|setting, output| {
            setting.on(&view).roll_into(shifts.clone(), output).map(drop)
        });
        assert_same_bits(&found, &right, &context);
        let mut target = Strided::output(&shape, rng);
        view.copy_into(target.view_mut()).unwrap();
        target.view_mut().roll_in_place(shifts).unwrap();
        assert_same_bits(&target.take(), &right, context);
    }
}

#[test]
fn patterns_are_copied_in_one_pass() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(40) {
        let [h, w, p, q, c, n] = [20, 20, 5, 9, 4, 3].map(|most| rng.usize(1..most));
        let input = Strided::input(&[h * p, w * q, c], rng, random_bits::<u16>);
        let (view, shape) = (input.view(), [w * h, c * n * p * q]);
        let element = |at: Vec<usize>| view[[at[1] * p + at[4], at[0] * q + at[5], at[2]]];
        let right = Vec::from_iter(coordinates(&[w, h, c, n, p, q]).into_iter().map(element));
        let (pattern, sizes) = ("(h p) (w q) c -> (w h) (c n p q)", [("p", p), ("w", w), ("n", n)]);
        let context = format!("{sizes:?} of {}", input.layout);
        let found = reproducible(&shape, rng, &context, &|setting, output| {
            setting.on(&view).rearranged_into(pattern, sizes, output).map(drop)
        });
        assert_same_bits(&found, &right, &context);

        // An output of positions, which is written in order.
        let (mut reversed, places) = (vec![0; right.len()], Vec::from_iter((0..right.len()).rev()));
        view.rearranged_into(pattern, sizes, Output::<u16>::scatter(&mut reversed, &places)?)?;
        assert!(reversed.iter().rev().eq(&right), "{context}");
    }
    assert_eq!(View::from(&[1_u16]).rearranged("a -> (a n) 2", [("n", 0)])?.shape(), [0, 2]);
    Ok(())
}

#[test]
fn repeats_and_tiles() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(50) {
        let (shape, axis) = random_shape_and_axis(rng, 2000);
        let (input, count) = (Strided::input(&shape, rng, random_bits), rng.usize(..5));
        let (view, context, mut grown) =
            (input.view(), format!("{count} along {axis} of {}", input.layout), shape.clone());
        grown[axis] *= count;
        let found = reproducible(&grown, rng, &context, &|setting, output| {
            setting.on(&view).repeat_into(axis, count, output).map(drop)
        });
        assert_same_bits(
            &found,
            &gathered(&view, &grown, |along, at| if along == axis { at / count } else { at }),
            &context,
        );

        let mut counts = vec![1; shape.len() - axis];
        counts[0] = count;
        let found = reproducible(&grown, rng, &context, &|setting, output| {
            setting.on(&view).tile_into(&counts, output).map(drop)
        });
        assert_same_bits(&found, &gathered(&view, &grown, |along, at| at % shape[along]), &context);
    }
    let tiled = View::from(&[1, 2]).tile([2, 2])?;
    assert_eq!((tiled.shape(), tiled.as_slice()), (&[2, 4][..], &[1, 2, 1, 2, 1, 2, 1, 2][..]));
    assert!(View::from(&[1, 2]).repeat(0, usize::MAX).is_err());
    Ok(())
}

#[test]
fn a_copy_within_reads_before_it_writes() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(80) {
        // Wide elements, so that a few thousand do not fit in scratch.
        let shape = random_shape(rng, 9000);
        let mut target = Strided::<[u64; 9]>::output(&shape, rng);
        target.fill(|| [rng.u64(..); 9]);
        let lens = Vec::from_iter(
            shape.iter().map(|&extent| extent - rng.usize(..=extent / [1, 4, 9][extent % 3])),
        );
        let [starts, corner] = [(); 2].map(|()| {
            Vec::from_iter((0..shape.len()).map(|axis| rng.usize(..=shape[axis] - lens[axis])))
        });
        let ranges = |starts: &[usize]| {
            Vec::from_iter(starts.iter().zip(&lens).map(|(&start, len)| start..start + len))
        };
        let mut right = target.view().to_tensor()?;
        target
            .view()
            .slice_box(ranges(&starts))?
            .copy_into(right.view_mut().slice_box(ranges(&corner))?)?;
        target.view_mut().copy_within(ranges(&starts), &corner)?;
        assert_same_bits(
            &target.take(),
            right.as_slice(),
            format!("{starts:?} to {corner:?} of {lens:?} in {}", target.layout),
        );
    }
    Ok(())
}

#[test]
fn elements_may_be_known_only_by_their_width() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for rows in [3, 90] {
        let table = Tensor::from_fn([70, rows], |_| rng.u32(..))?;
        let (view, indices) = (table.view().transpose(), View::from(&[2_i8, -1, 2]));
        // One byte in, so that no element is aligned.
        let bytes = [&[0], bytemuck::cast_slice::<u32, u8>(table.as_slice())].concat();
        let (input, from) = (&bytes[1..], view.layout());
        let check = |right: Tensor<u32>, run: &dyn Fn(&mut [u8], &Layout) -> Result<()>| {
            let mut output = vec![0; 4 * right.len() + 1];
            assert!(
                run(&mut output[2..], right.layout()).is_err()
                    && output.iter().all(|&byte| byte == 0)
            );
            run(&mut output[1..], right.layout()).unwrap();
            assert_eq!(&output[1..], bytemuck::cast_slice::<_, u8>(right.as_slice()));
        };
        check(view.take(1, &indices)?, &|output, to| {
            Ok(TakePlan::new(from, 1, indices.layout(), to, 4)?.run_bytes(
                input,
                from,
                &indices,
                output,
                to,
                Threads::ONE,
            )?)
        });
        check(view.pad([(1, 2); 2], PadMode::Constant(7))?, &|output, to| {
            let (plan, seven) = (PadPlan::new(from, [(1, 2); 2], to, 4)?, 7_u32.to_ne_bytes());
            assert!(
                plan.run_bytes(
                    input,
                    from,
                    PadMode::Constant(&seven[1..]),
                    output,
                    to,
                    Threads::ONE
                )
                .is_err()
            );
            Ok(plan.run_bytes(input, from, PadMode::Constant(&seven), output, to, Threads::ONE)?)
        });
        check(concatenate(0, &[&view; 2])?, &|output, to| {
            let plan = ConcatenatePlan::new(&[from; 2], 0, to, 4)?;
            assert!(
                plan.run_bytes(&[(input, from), (&input[1..], from)], output, to, Threads::ONE)
                    .is_err()
            );
            Ok(plan.run_bytes(&[(input, from); 2], output, to, Threads::ONE)?)
        });
    }
    Ok(())
}
