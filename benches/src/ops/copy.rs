//! Permuted copies, plain and through a transform.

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

pub fn permute<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (source, axes) = (Source::<T>::new(case, 1)?, case.axes());
    let expected = source.view()?.permute(&axes)?;
    let target = RefCell::new(Target::<T>::new(case, expected.shape()));
    let dense = Layout::row_major(expected.shape())?;
    let check = |target: &mut Target<T>| target.holds(expected.iter().copied());
    bench.reply.bytes = case.len() * size_of::<T>();
    let plan = CopyPlan::for_machine(expected.layout(), &dense, size_of::<T>(), bench.machine())?;
    bench.reply.plan = plan.to_string();

    let ours = |setting: &Setting, target: &mut Target<T>| {
        setting.apply(&source.view()?.permute(&axes)?).copy_into(target.view()?)?;
        Ok(())
    };
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, check)?;
    if case.planned {
        let planned = |setting: &Setting, target: &mut Target<T>| {
            plan.run(source.view()?.permute(&axes)?, target.view()?, setting.threads())?;
            Ok(())
        };
        race.checked("planned", &target, planned, check)?;
    }
    limits::copy(&mut race, size_of_val(source.touched()), &source, &target)?;
    if race.wants_peers() {
        with_rank!(axes.len(), [1 2 3 4 5 6], D => race.checked("ndarray", &target, |_, target| {
            let view = ndarray_view::<T, D>(&source)?.permuted_axes(dim::<D>(axes.iter().copied()));
            ndarray_target::<T, D>(target)?.assign(&view);
            Ok(())
        }, check))?;
        #[cfg(feature = "peers")]
        {
            use rten_tensor::{TensorView, TensorViewMut};
            let strided = |_: &_, target: &mut Target<T>| {
                let view = strided_view(&source)?.permute(&axes)?;
                Ok(strided_basic::copy_into(
                    &mut strided_target(target, &dense)?,
                    &view,
                    strided_basic::Exec::serial(),
                )?)
            };
            race.checked("strided-rs", &target, strided, check)?;
            let rten = |_: &_, target: &mut Target<T>| {
                let (view, (buffer, shape)) =
                    (TensorView::from_data(&case.shape, source.buffer()), target.parts());
                TensorViewMut::from_data(shape, buffer).copy_from(&view.permuted(&axes));
                Ok(())
            };
            // rten has no negative strides.
            if source.is_dense() {
                race.checked("rten", &target, rten, check)?;
            }
        }
    }
    race.run();
    Ok(())
}

pub fn permute_scale<T: Value + Into<f32>>(case: &Case, bench: &mut Bench) -> Result<()> {
    let scale = |x: T| x.into() * (1.0 / 255.0);
    let (source, axes) = (Source::<T>::new(case, 1)?, case.axes());
    let expected = source.view()?.permute(&axes)?;
    let target = RefCell::new(Target::<f32>::new(case, expected.shape()));
    let dense = Layout::row_major(expected.shape())?;
    let check = |target: &mut Target<f32>| target.holds(expected.iter().map(|&x| scale(x)));
    bench.reply.bytes = case.len() * size_of::<T>();
    bench.reply.plan =
        CopyPlan::for_machine(expected.layout(), &dense, size_of::<T>(), bench.machine())?
            .to_string();

    let ours = |setting: &Setting, target: &mut Target<f32>| {
        setting
            .apply(&source.view()?.permute(&axes)?)
            .copy_into(target.view()?.transform(scale))?;
        Ok(())
    };
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, check)?;
    limits::copy(&mut race, size_of_val(source.touched()), &source, &target)?;
    race.enter("limit", |setting| {
        setting.in_pieces(4 * case.len(), target.borrow_mut().buffer(), |start, piece| {
            let pairs = piece.iter_mut().zip(&source.buffer()[start..]);
            limits::vectorised(
                #[inline(always)]
                || pairs.for_each(|(out, &x)| *out = scale(x)),
            );
        });
    });
    if race.wants_peers() {
        with_rank!(axes.len(), [2 3 4], D => race.checked("ndarray", &target, |_, target| {
            let view = ndarray_view::<T, D>(&source)?.permuted_axes(dim::<D>(axes.iter().copied()));
            Zip::from(ndarray_target::<f32, D>(target)?).and(view).for_each(|out, &x| *out = scale(x));
            Ok(())
        }, check))?;
        #[cfg(feature = "peers")]
        race.checked(
            "strided-rs",
            &target,
            |_, target| {
                let view = strided_view(&source)?.permute(&axes)?;
                Ok(strided_basic::map_into(
                    &mut strided_target(target, &dense)?,
                    &view,
                    scale,
                    strided_basic::Exec::serial(),
                )?)
            },
            check,
        )?;
    }
    race.run();
    Ok(())
}

/// `permute_in_place`. After the first call the values are in no useful order, which costs the same.
pub fn permute_own_buffer<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (source, axes) = (Source::<T>::new(case, 1)?, case.axes());
    let (input, target) = (source.view()?, RefCell::new(Target::<T>::new(case, &case.shape)));
    input.copy_into(target.borrow_mut().view()?)?;
    let ours = |setting: &Setting, target: &mut Target<T>| {
        permute_in_place(target.buffer(), &case.shape, &axes, setting.threads())?;
        Ok(())
    };
    let right = input.permute(&axes)?;
    bench.reply.bytes = case.len() * size_of::<T>();
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, |target| target.holds(right.iter().copied()))?;
    limits::copy(&mut race, size_of_val(source.touched()), &source, &target)?;
    race.run();
    Ok(())
}
