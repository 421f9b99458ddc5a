use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytemuck::Pod;
use half::{bf16, f16};
use stridewise::{Number, Result, prelude::*};
use stridewise_testkit::{Rng, affordable, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

fn for_random_shapes(count: usize, most: usize, check: &dyn Fn(&[usize], &mut Rng)) {
    let mut rng = Rng::with_seed(seed() + count as u64);
    for round in 0..rounds(count) {
        check(&random_shape(&mut rng, most / [1, 10, 60][round % 3]), &mut rng);
    }
}

/// An input that broadcasts to `shape`, and its values once it has.
fn operand<T: Pod>(shape: &[usize], rng: &mut Rng) -> (Strided<T>, Vec<T>) {
    let mut own = shape.to_vec();
    if rng.u8(..3) == 0 {
        own.drain(..rng.usize(..=shape.len()));
        own.iter_mut().filter(|_| rng.bool()).for_each(|extent| *extent = 1);
    }
    let mut input = Strided::input(&own, rng, random_bits);
    let stretched = input.layout.broadcast_to(shape).unwrap();
    let own = std::mem::replace(&mut input.layout, stretched);
    let values = input.values();
    input.layout = own;
    (input, values)
}

#[test]
fn two_inputs_are_not_fused_into_a_multiply_add() {
    let formula = |(a, b): (f32, u8)| a * f32::from(b) + a;
    for_random_shapes(120, 30_000, &|shape, rng| {
        let (a, (b, bs)) = (Strided::input(shape, rng, moderate), operand(shape, rng));
        let context = format!("{} and {}", a.layout, b.layout);
        let found = reproducible(shape, rng, &context, &|setting, output| {
            (setting.on(&a.view()), b.view()).map_into(output, formula).map(drop)
        });
        let expected: Vec<f32> = a.values().into_iter().zip(bs).map(formula).collect();
        assert_same_bits(&found, &expected, context);
    });
}

#[test]
fn numbers_of_any_types_are_computed_as_f32s() {
    for_random_shapes(40, 30_000, &|shape, rng| {
        let a = Strided::<f16>::input(shape, rng, moderate);
        let ((b, bs), c) =
            (operand::<i16>(shape, rng), Strided::<f32>::input(shape, rng, moderate));
        let (context, formula) =
            (format!("{} and {}", a.layout, b.layout), |(a, b, c): (f32, f32, f32)| {
                a * c + b / 9.0
            });
        let exact = a.values().into_iter().zip(bs).zip(c.values());
        let exact = exact.map(|((a, b), c)| formula((a.to_f32(), f32::from(b), c)));
        let found = reproducible(shape, rng, &context, &|setting, output: ViewMut<f16>| {
            (setting.on(&a.view()), b.view(), c.view()).map_as_f32_into(output, formula).map(drop)
        });
        assert_same_bits(&found, &exact.clone().map(f16::from_f32).collect::<Vec<_>>(), &context);
        let found = (a.view(), b.view(), c.view()).map_as_f32::<bf16>(formula).unwrap();
        assert_same_bits(
            found.as_slice(),
            &exact.map(bf16::from_f32).collect::<Vec<_>>(),
            &context,
        );
    });
}

#[test]
fn four_inputs_of_different_widths_by_a_plan() {
    let formula =
        |(a, b, c, d): (u8, u64, [u8; 3], u16)| b ^ u64::from(a ^ c[2]) << 20 ^ u64::from(d);
    for_random_shapes(100, 30_000, &|shape, rng| {
        let a = Strided::input(shape, rng, random_bits);
        let ((b, bs), (c, cs), (d, ds)) =
            (operand(shape, rng), operand(shape, rng), operand(shape, rng));
        let inputs = [(&a.layout, 1), (&b.layout, 8), (&c.layout, 3), (&d.layout, 2)];
        let context = format!("{inputs:?}");
        let found = reproducible(shape, rng, &context, &|setting, output| {
            let plan = MapPlan::for_machine(&inputs, output.layout(), setting.machine)?;
            let views = (a.view(), b.view(), c.view(), d.view());
            plan.run(views, output, formula, setting.threads).map(drop)
        });
        let expected =
            a.values().into_iter().enumerate().map(|(at, a)| formula((a, bs[at], cs[at], ds[at])));
        assert_same_bits(&found, &expected.collect::<Vec<_>>(), context);
    });
}

#[test]
fn three_inputs_with_empty_and_over_aligned_elements() {
    let formula = |(a, (), c): (Aligned, (), u8)| Aligned([a.0[15] ^ u64::from(c); 16]);
    for_random_shapes(20, 3000, &|shape, rng| {
        let (a, (c, cs)) = (Strided::input(shape, rng, random_bits), operand(shape, rng));
        let nothing = View::row_major(&[()], []).unwrap();
        let found = reproducible(shape, rng, "", &|setting, output| {
            (setting.on(&a.view()), &nothing, c.view()).map_into(output, formula).map(drop)
        });
        assert!(a.values().into_iter().zip(cs).map(|(a, c)| formula((a, (), c))).eq(found));
    });
}

#[test]
fn in_place() {
    for_random_shapes(60, 30_000, &|shape, rng| {
        let (other, others) = operand::<u16>(shape, rng);
        let found = reproducible(shape, rng, "", &|setting, mut output: ViewMut<u64>| {
            let mut target = output.with_threads_mut(setting.threads).with_machine(setting.machine);
            target.fill(5);
            target.update_from((other.view(),), |x, (other,)| *x += u64::from(other))?;
            target.map_in_place(|x| *x *= 3);
            Ok(())
        });
        assert!(others.iter().map(|&other| (5 + u64::from(other)) * 3).eq(found));
    });
}

#[test]
fn results_that_own_something_are_made_and_dropped_once() {
    for_random_shapes(12, 3000, &|shape, rng| {
        let (input, token) = (Strided::<Aligned>::input(shape, rng, random_bits), Arc::new(()));
        let (view, calls) = (input.view(), AtomicUsize::new(0));
        let owning = |x: Aligned| {
            calls.fetch_add(1, Relaxed);
            (x.0[3], token.clone())
        };
        for setting in settings() {
            let mut made = setting.on(&view).map(owning).unwrap();
            setting.on(&view).map_into(&mut made, owning).unwrap();
            assert!(made.as_slice().iter().map(|x| x.0).eq(input.values().iter().map(|x| x.0[3])));
            assert_eq!(calls.swap(0, Relaxed), 2 * view.len());
            assert_eq!(Arc::strong_count(&token), 1 + view.len());
        }
    });
}

#[test]
fn refusals_write_nothing() -> Result<()> {
    let (a, b) = (View::row_major(&[1_u8; 6], [2, 3])?, View::from(&[1_u8; 3]));
    let (mut output, add) = ([9_u8; 6], |(a, b): (u8, u8)| a + b);
    assert!((&a, &b.slice(0, 1..)?).map_into(&mut output, add).is_err());
    assert!((&b, &b).map_into(&mut output, add).is_err());

    let plan = |inputs: &[_]| MapPlan::new(inputs, a.layout());
    let (first, second) = ((a.layout(), 1), (b.layout(), 1));
    assert!(plan(&[]).is_err() && plan(&[first; 7]).is_err() && plan(&[second]).is_err());
    for wrong in [&[first][..], &[first, first], &[first, (b.layout(), 2)]] {
        assert!(plan(wrong)?.run((&a, &b), &mut output, add, Threads::ONE).is_err());
    }
    assert_eq!(output, [9; 6]);
    assert_eq!(plan(&[first, second])?.run((&a, &b), &mut output, add, Threads::ONE)?, [2; 6]);
    Ok(())
}

#[test]
fn updates_as_f32_round_each_element_once() -> Result<()> {
    fn check<T: Number>(rng: &mut Rng) -> Result<()> {
        let shape = random_shape(rng, affordable(20_000));
        let x = Strided::<half::f16>::input(&shape, rng, moderate);
        let scale = Strided::<u8>::input(&shape[shape.len() / 2..], rng, |rng| rng.u8(..9));
        for Setting { machine, threads } in settings() {
            let mut y = Strided::<T>::output(&shape, rng);
            y.fill(|| (rng.f64() * 100.0).cast());
            let expected = (y.view(), x.view(), scale.view())
                .map_as_f32::<T>(|(y, x, scale)| y + x * scale)?;
            let (mut target, inputs) = (y.view_mut(), (x.view(), scale.view()));
            let mut on = target.with_threads_mut(threads).with_machine(machine);
            on.update_as_f32(inputs, |y, (x, scale)| *y += x * scale)?;
            assert_same_bits(&y.take(), expected.as_slice(), &y.layout);
        }
        Ok(())
    }
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(10) {
        check::<half::f16>(rng)?;
        check::<f32>(rng)?;
        check::<i16>(rng)?;
    }
    let mut bytes = Tensor::from(vec![1_u8, 200]);
    let refusal = bytes.update_as_f32((View::from(&[2.0_f32]),), |y, (x,)| *y *= x).unwrap_err();
    assert!(refusal.to_string().contains("400"), "{refusal}");
    Ok(())
}

#[test]
fn two_outputs_take_rows_whatever_their_gaps() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(60) {
        let shape = [rng.usize(1..5), rng.usize(1..70), rng.usize(1..100)];
        let mut padded = || {
            let row = shape[2] + rng.usize(..2) * 5;
            Layout::padded(shape, [row * shape[1] + rng.usize(..2) * 3, row, 1])
        };
        let layouts = [padded()?, padded()?, padded()?];
        let [mut x, mut first, mut second] =
            layouts.map(|it| Strided::<u32>::with_layout(&it, rng));
        x.fill(|| rng.u32(..));
        let row = Strided::<u32>::input(&shape[rng.usize(..3)..], rng, |rng| rng.u32(..));
        let others: Vec<u32> = row.view().broadcast_to(shape)?.iter().copied().collect();
        for setting in settings() {
            let outputs = first.view_mut().zip(second.view_mut())?;
            (setting.on(&x.view()), row.view()).map_into(outputs, |(x, row)| (row, x))?;
            assert_same_bits(&first.take(), &others, &first.layout);
            assert_same_bits(&second.take(), &x.values(), &second.layout);
        }
    }
    Ok(())
}
