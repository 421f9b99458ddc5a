//! Permuted copies, plain and through a transform.

use anyhow::Result;
use ndarray::Zip;
use stridewise::prelude::*;

use super::limits;
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    peers::*,
};

pub fn permute<T: Value>(case: &Case, bench: &mut Bench<'_>) -> Result<()> {
    let (source, axes) = (Source::<T>::new(case, 1)?, case.axes());
    let expected = source.view()?.permute(&axes)?;
    let (mut target, dense) =
        (Target::<T>::new(case, expected.shape()), Layout::row_major(expected.shape())?);
    let check = |target: &mut Target<T>| target.holds(expected.iter().copied());
    bench.reply.bytes = case.len() * size_of::<T>();
    let plan = CopyPlan::for_machine(expected.layout(), &dense, size_of::<T>(), bench.machine())?;
    bench.reply.plan = plan.to_string();

    let ours = |setting: &Setting, target: &mut Target<T>| {
        setting.apply(&source.view()?.permute(&axes)?).copy_into(target.view()?)?;
        Ok(())
    };
    bench.checked("stridewise", &mut target, ours, check)?;
    if case.planned {
        let planned = |setting: &Setting, target: &mut Target<T>| {
            plan.run(source.view()?.permute(&axes)?, target.view()?, setting.threads())?;
            Ok(())
        };
        bench.checked("planned", &mut target, planned, check)?;
    }
    limits::memcpy(bench, &source, target.buffer())?;
    if !bench.wants_peers() {
        return Ok(());
    }
    with_rank!(axes.len(), [1 2 3 4 5 6], D => bench.checked("ndarray", &mut target, |_, target| {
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
        bench.checked("strided-rs", &mut target, strided, check)?;
        let rten = |_: &_, target: &mut Target<T>| {
            let (view, (buffer, shape)) =
                (TensorView::from_data(&case.shape, source.buffer()), target.parts());
            TensorViewMut::from_data(shape, buffer).copy_from(&view.permuted(&axes));
            Ok(())
        };
        // rten has no negative strides.
        if source.is_dense() {
            bench.checked("rten", &mut target, rten, check)?;
        }
    }
    Ok(())
}

pub fn permute_scale<T: Value + Into<f32>>(case: &Case, bench: &mut Bench<'_>) -> Result<()> {
    let scale = |x: T| x.into() * (1.0 / 255.0);
    let (source, axes) = (Source::<T>::new(case, 1)?, case.axes());
    let expected = source.view()?.permute(&axes)?;
    let (mut target, dense) =
        (Target::<f32>::new(case, expected.shape()), Layout::row_major(expected.shape())?);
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
    bench.checked("stridewise", &mut target, ours, check)?;
    bench.time("limit", |setting| {
        setting.in_pieces(4 * case.len(), target.buffer(), |start, piece| {
            let pairs = piece.iter_mut().zip(&source.buffer()[start..]);
            limits::vectorised(
                #[inline(always)]
                || pairs.for_each(|(out, &x)| *out = scale(x)),
            );
        });
    })?;
    if !bench.wants_peers() {
        return Ok(());
    }
    with_rank!(axes.len(), [2 3 4], D => bench.checked("ndarray", &mut target, |_, target| {
        let view = ndarray_view::<T, D>(&source)?.permuted_axes(dim::<D>(axes.iter().copied()));
        Zip::from(ndarray_target::<f32, D>(target)?).and(view).for_each(|out, &x| *out = scale(x));
        Ok(())
    }, check))?;
    #[cfg(feature = "peers")]
    bench.checked(
        "strided-rs",
        &mut target,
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
    Ok(())
}
