//! Sums of two inputs, one of them transposed or broadcast.

use std::cell::RefCell;

use anyhow::Result;
use ndarray::Zip;
use stridewise::prelude::*;

use super::limits;
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    peers::*,
    race::Race,
};

/// `add_transposed` and `add_last_axis`.
pub fn add<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (transposed, rank) = (case.op == "add_transposed", case.shape.len());
    let (axes, stored) = if transposed {
        let axes = case.axes();
        let mut stored = vec![0; rank];
        axes.iter().zip(&case.shape).for_each(|(&axis, &extent)| stored[axis] = extent);
        (axes, stored)
    } else {
        let mut stored = vec![1; rank];
        stored[rank - 1] = case.shape[rank - 1];
        ((0..rank).collect(), stored)
    };
    let x = Source::<T>::new(case, 1)?;
    let z = Source::<T>::new(&Case { shape: stored, steps: vec![], pad: 0, ..case.clone() }, 2)?;
    let (x_view, z_view) = (x.view()?, z.view()?.permute(&axes)?);
    let spread = z_view.broadcast_to(&case.shape)?;
    let target = RefCell::new(Target::<T>::new(case, &case.shape));
    let dense = Layout::row_major(&case.shape)?;
    let check = |target: &mut Target<T>| {
        target.holds(x_view.iter().zip(spread.iter()).map(|(&x, &z)| x.add(z)))
    };
    let inputs = [(x_view.layout(), size_of::<T>()), (z_view.layout(), size_of::<T>())];
    let plan = MapPlan::for_machine(&inputs, &dense, bench.machine())?;
    bench.reply.plan = plan.to_string();
    bench.reply.bytes = case.len() * size_of::<T>();

    let sum = |(x, z): (T, T)| x.add(z);
    let ours = |setting: &Setting, target: &mut Target<T>| {
        let (x, z) = (x.view()?, z.view()?.permute(&axes)?);
        (setting.apply(&x), z).map_into(target.view()?, sum)?;
        Ok(())
    };
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, check)?;
    if case.planned {
        let planned = |setting: &Setting, target: &mut Target<T>| {
            let inputs = (x.view()?, z.view()?.permute(&axes)?);
            plan.run(inputs, target.view()?, sum, setting.threads())?;
            Ok(())
        };
        race.checked("planned", &target, planned, check)?;
    }
    if transposed && x.is_dense() {
        race.enter("limit", |setting| {
            setting.in_pieces(
                case.len() * size_of::<T>(),
                target.borrow_mut().buffer(),
                |start, piece| {
                    let all = piece.iter_mut().zip(&x.buffer()[start..]).zip(&z.buffer()[start..]);
                    limits::vectorised(
                        #[inline(always)]
                        || all.for_each(|((out, &x), &z)| *out = x.add(z)),
                    );
                },
            );
        });
    }
    let read = size_of_val(x.touched()) + if transposed { size_of_val(z.buffer()) } else { 0 };
    limits::copy(&mut race, read, &x, &target)?;
    if race.wants_peers() {
        with_rank!(rank, [2 3 4], D => race.checked("ndarray", &target, |_, target| {
            let z = ndarray_view::<T, D>(&z)?.permuted_axes(dim::<D>(axes.iter().copied()));
            let all = Zip::from(ndarray_target::<T, D>(target)?).and(ndarray_view::<T, D>(&x)?);
            all.and_broadcast(z).for_each(|out, &x, &z| *out = x.add(z));
            Ok(())
        }, check))?;
        #[cfg(feature = "peers")]
        {
            let strided = |_: &_, target: &mut Target<T>| {
                let z = strided_view(&z)?.permute(&axes)?.broadcast(&case.shape)?;
                let (mut out, serial) =
                    (strided_target(target, &dense)?, strided_basic::Exec::serial());
                Ok(strided_basic::zip_map2_into(&mut out, &strided_view(&x)?, &z, T::add, serial)?)
            };
            race.checked("strided-rs", &target, strided, check)?;
        }
    }
    race.run();
    Ok(())
}

/// Adds two tensors of halves through `f32`. The limit is the same sum of `f32`s.
pub fn add_as_f32<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    type Operands<T> = ([Source<T>; 2], RefCell<Target<T>>);
    fn operands<T: Value>(case: &Case) -> Result<Operands<T>> {
        let target = RefCell::new(Target::new(case, &case.shape));
        Ok(([Source::new(case, 1)?, Source::new(case, 2)?], target))
    }
    let (([x, z], target), ([wide_x, wide_z], wide)) =
        (operands::<T>(case)?, operands::<f32>(case)?);
    let (x_view, z_view) = (x.view()?, z.view()?);
    bench.reply.bytes = case.len() * size_of::<T>();
    let ours = |setting: &Setting, target: &mut Target<T>| {
        (setting.apply(&x.view()?), z.view()?).map_as_f32_into(target.view()?, |(x, z)| x + z)?;
        Ok(())
    };
    let in_f32 = |setting: &Setting, target: &mut Target<f32>| {
        (setting.apply(&wide_x.view()?), wide_z.view()?)
            .map_into(target.view()?, |(x, z)| x + z)?;
        Ok(())
    };
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, |target| {
        target.holds(x_view.iter().zip(z_view.iter()).map(|(&x, &z)| x.add(z)))
    })?;
    let wide_views = (wide_x.view()?, wide_z.view()?);
    race.checked("limit", &wide, in_f32, |target| {
        target.holds(wide_views.0.iter().zip(wide_views.1.iter()).map(|(&x, &z)| x + z))
    })?;
    race.run();
    Ok(())
}
