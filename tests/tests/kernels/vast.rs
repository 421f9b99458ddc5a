//! Layouts with more positions than memory could hold: empty ones, and broadcast ones.

use stridewise::{Number, Result, access::AccessError, kernels::KernelError, prelude::*};

const VAST: usize = 1 << 40;

#[test]
fn a_broadcast_index_is_checked_once() -> Result<()> {
    let empty = View::<f32>::row_major(&[], [3, 0])?;
    let indices = |both| View::new(both, Layout::new([2, VAST], [1, 0], 0).unwrap());
    assert_eq!(
        empty.take(0, indices(&[0, 9][..])?).unwrap_err().to_string(),
        format!("index 9 at position {VAST} is out of range for axis 0 of extent 3")
    );
    assert_eq!(empty.take(0, indices(&[0, 2])?)?.shape(), [2, VAST, 0]);
    Ok(())
}

#[test]
fn work_that_reads_and_writes_nothing_returns_at_once() -> Result<()> {
    let (mut empty, order) = (Tensor::full([VAST, 0], 0.0_f32)?, SortOrder::Ascending);
    let indices = Tensor::full([VAST, 0], 0_u8)?;
    for axis in 0..2 {
        empty.map_lanes_in_place(axis, |_| unreachable!())?;
        empty.sort_in_place(axis, order)?;
        empty.sort_with_values(axis, order, indices.clone())?;
        empty.scatter_add_along_axis(axis, &indices, View::from(&[1.0]))?;
        let lens = [
            empty.map_lanes(axis, 0, |_, _: &mut [u8]| unreachable!())?.len(),
            empty.map(|_| -> u8 { unreachable!() })?.len(),
            empty.scan(ops::Sum, axis, ScanMode::Exclusive)?.len(),
            empty.argsort(axis, order)?.len(),
            empty.top_k(axis, 0)?.0.len(),
            empty.take_along_axis(axis, &indices)?.len(),
            concatenate(axis, &[&empty; 9])?.len(),
            stack(axis, &[&empty; 2])?.len(),
        ];
        assert_eq!(lens, [0; 8]);
    }
    assert!(empty.pad([(1, 1), (0, 0)], PadMode::Edge)?.is_empty());
    assert!(empty.sum(0)?.is_empty() && empty.median(0)?.is_empty());
    Ok(())
}

#[test]
fn moving_elements_of_no_size_returns_at_once() -> Result<()> {
    for shape in [[VAST, 2], [2, VAST], [1 << 21, 1 << 20]] {
        let mut nothings = [(); 2 * VAST];
        assert_eq!(permute_in_place(&mut nothings, shape, [1, 0], Threads::ONE)?.len(), 2 * VAST);
        let mut target = ViewMut::row_major(&mut nothings, shape)?.flip(1)?.transpose();
        target.roll_in_place([(0, 1), (1, -1)])?;
        assert!(target.roll_in_place([(2, 1)]).is_err());
        target.copy_within([0..1, 0..shape[0]], [1, 0])?;
        let view = target.view();
        view.pad_into(
            [(0, 0); 2],
            PadMode::Edge,
            ViewMut::column_major(&mut [(); 2 * VAST], view.shape())?,
        )?;
        let zeros = View::from(&[0]).broadcast_to(view.shape())?;
        let lens = [
            view.to_tensor()?.len(),
            view.roll([(0, 1), (1, -1)])?.len(),
            view.rearranged("a b -> (b a)", [])?.len(),
            view.repeat(1, 2)?.len() / 2,
            view.tile([2, 1])?.len() / 2,
            view.take_along_axis(0, &zeros)?.len(),
            view.take(0, zeros.select(1, 0)?)?.len(),
            concatenate(1, &[&view; 2])?.len() / 2,
            stack(1, &[&view; 2])?.len() / 2,
            view.pad([(0, 0), (shape[0], 0)], PadMode::Reflect)?.len() / 2,
            view.pad([(shape[1], 0), (0, 0)], PadMode::Constant(()))?.len() / 2,
        ];
        assert_eq!(lens, [2 * VAST; 11]);
        target.scatter_along_axis(0, &zeros, [()])?;
    }
    Ok(())
}

#[test]
fn a_reduction_of_a_broadcast_axis_is_planned() -> Result<()> {
    let (input, output) = (Layout::new([1 << 61, 3], [0, 1], 0)?, Layout::row_major([3])?);
    for width in [1, 4, 8, 16] {
        ReducePlan::new(&input, 0, &output, width)?;
    }
    Ok(())
}

#[test]
fn a_lane_too_long_for_scratch_is_an_error() -> Result<()> {
    fn check<T: Number>(shape: [usize; 2]) -> Result<()> {
        let values = [T::zeroed(); 3];
        let view = View::new(&values, Layout::new(shape, [0, 1], 0)?)?;
        let refusals = [
            view.select_nth(0, 1).map(drop),
            view.median(0).map(drop),
            view.top_k(0, 2).map(drop),
            view.sort_into(0, SortOrder::Ascending, discard(view.len())),
            view.argsort_into(0, SortOrder::Ascending, discard::<u64>(view.len())),
            view.map_lanes(0, 1, |_, _: &mut [T]| unreachable!()).map(drop),
        ];
        for refusal in refusals {
            let is_for_memory =
                matches!(refusal, Err(KernelError::Access(AccessError::AllocationFailed { .. })));
            assert!(is_for_memory, "{refusal:?} for {shape:?}");
        }
        Ok(())
    }
    for shape in [[1 << 61, 1], [1 << 61, 3], [1 << 60, 2], [isize::MAX as usize, 1]] {
        check::<u8>(shape)?;
        check::<f32>(shape)?;
        check::<f64>(shape)?;
        check::<i128>(shape)?;
    }
    Ok(())
}
