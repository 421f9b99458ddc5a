//! Accessors and lists as operands, and the calls that spare a user an allocation or a bound.

use std::{borrow::Cow, mem::MaybeUninit};

use stridewise::{KernelOutput, ReduceOp, Result, ScanOp, SortOrder::Ascending, prelude::*};
use stridewise_testkit::{Rng, allocated_by, rounds, seed};
use stridewise_tests::buffer::*;

#[test]
fn an_accessor_gives_what_its_view_does() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(30) {
        let shape = [rng.usize(..9), rng.usize(1..40), rng.usize(..6)];
        let (input, mut output) =
            (Strided::input(&shape, rng, moderate::<f32>), Strided::<f32>::output(&shape, rng));
        let (view, other) = (input.view(), input.view().flip(1)?);
        let a = view.accessor::<3>()?;
        let b = a.flip(1)?;
        assert_eq!(a.sum(1)?, view.sum(1)?);
        assert_eq!(a.with_threads(Threads::ONE).sort(1, Ascending)?, view.sort(1, Ascending)?);
        assert_eq!(stack(1, &[a, b, a])?, stack(1, &[&view, &other, &view])?);
        let differences = (&view, &other).map(|(x, y)| x - y)?;
        assert_eq!((a, &b).map(|(x, y)| x - y)?, differences);

        let mut target = output.view_mut();
        let mut target = target.accessor_mut::<3>()?;
        a.copy_into(&mut target)?;
        target.update_from((b,), |x, (y,)| *x -= y)?;
        assert!(target.iter().eq(&differences));
        assert!(b.copy_into(target)?.iter().eq(&other));
        assert_eq!(output.take(), other.to_tensor()?.into_vec());
    }
    let mut room = [MaybeUninit::uninit(); 2];
    let target = ViewMut::from(&mut room);
    let target = stridewise::access::AccessorMut::<_, 1>::try_from(target)?.flip(0)?;
    assert_eq!(View::from(&[1.0_f32, 2.0]).copy_into(target)?[[1]], 2.0);
    Ok(())
}

#[test]
fn lists_are_indices_masks_and_values() -> Result<()> {
    let (table, picks) = (Tensor::from_vec(vec![10, 11, 12], [3])?, vec![2_usize, 0]);
    for found in [
        table.take(0, &picks)?,
        table.take(0, &picks[..])?,
        table.take(0, [-1, 0])?,
        table.take_along_axis(0, picks.clone())?,
        table.flip(0)?.compress(0, [true, false, true])?,
    ] {
        assert_eq!(found.as_slice(), [12, 10]);
    }
    let mut target = table.clone();
    target.scatter_add_along_axis(0, &picks, [5, 7])?;
    assert_eq!(target.as_slice(), [17, 11, 17]);

    // The kernels do not shadow a list's own methods.
    let mut picks = picks;
    picks.sort();
    assert_eq!(picks, [0, 2]);
    Ok(())
}

#[test]
fn one_number_takes_no_allocation() -> Result<()> {
    let data = Vec::from_iter((0..4000).map(|n| n as f32));
    for len in [0, 12, 4000] {
        let view = View::row_major(&data[..len], [len / 4, 4])?.transpose();
        let total = (0..len).sum::<usize>() as f32;
        assert_eq!(view.sum_all()?, total);
        assert_eq!(allocated_by(|| assert_eq!(view.sum_all(), Ok(total))), 0);
        assert_eq!(view.reduce_all(ops::ArgMax).ok(), len.checked_sub(1));
    }
    Ok(())
}

#[test]
fn contiguous_elements_are_borrowed() -> Result<()> {
    let table = Tensor::from_vec(vec![1, 2, 3, 4], [2, 2])?;
    assert!(matches!(table.as_contiguous()?, Cow::Borrowed([1, 2, 3, 4])));
    assert!(matches!(table.select(0, 1)?.as_contiguous()?, Cow::Borrowed([3, 4])));
    assert_eq!(*table.transpose().as_contiguous()?, [1, 3, 2, 4]);
    Ok(())
}

#[test]
fn a_generic_function_spells_one_bound() -> Result<()> {
    fn both<O: KernelOutput<i32>>(
        view: View<'_, i32>,
        running: impl ScanOp<i32, Result = i32>,
        whole: impl ReduceOp<i32, Result = i32>,
        output: O,
    ) -> Result<O::Done> {
        let running = view.scan(running, 1, ScanMode::Inclusive)?;
        Ok(running.reduce(whole, 0)?.copy_into(output)?)
    }
    let view = View::row_major(&[4, 1, 2, 3], [2, 2])?;
    assert_eq!(both(view, ops::Max, ops::Min, &mut [0_i32; 2])?, [2, 3]);
    Ok(())
}
