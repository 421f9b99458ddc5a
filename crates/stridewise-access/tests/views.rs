//! Views and their iterators against a plain list of offsets. Each element holds its own offset.

use std::rc::Rc;

use proptest::prelude::*;
#[cfg(all(feature = "rayon", not(target_family = "wasm")))]
use rayon::prelude::*;
use stridewise_access::*;
use stridewise_testkit::{Rng, *};

fn numbered(layout: &Layout) -> Vec<isize> {
    (0..buffer_len(layout) as isize).collect()
}

fn values<'a>(items: impl IntoIterator<Item = &'a isize>) -> Vec<isize> {
    items.into_iter().copied().collect()
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn elements_indices_and_runs(layout in any_layout()) {
        let (data, expected) = (numbered(&layout), offsets(&layout));
        let view = View::new(&data, layout.clone())?;
        check_iterator(|| view.iter().copied(), &expected);
        let indexed: Vec<_> = coordinates(layout.shape()).into_iter().zip(expected.clone()).collect();
        check_iterator(|| view.indexed().map(|(coords, &value)| (coords.to_vec(), value)), &indexed);
        prop_assert!(indexed.iter().all(|(coords, value)| view.get(coords) == Some(value)));
        prop_assert_eq!(view.as_slice(), layout.is_row_major().then_some(&expected[..]));

        let inner = layout.coalesce();
        let run = if inner.strides().last() == Some(&1) { *inner.shape().last().unwrap() } else { 1 };
        check_iterator(|| view.runs(), &expected.chunks(run.max(1)).collect::<Vec<_>>());
        prop_assert_eq!(View::new(&data[data.len().min(1)..], layout.clone()).is_ok(), layout.is_empty());
    }

    #[test]
    fn lanes(layout in any_layout()) {
        let data = numbered(&layout);
        let view = View::new(&data, layout.clone())?;
        for axis in 0..layout.rank() {
            let mut others = layout.shape().to_vec();
            let extent = others.remove(axis);
            let lane = |at: Vec<usize>| -> Vec<_> {
                (0..extent).map(|index| layout.offset_of([&at[..axis], &[index], &at[axis..]].concat()).unwrap()).collect()
            };
            let expected: Vec<_> = coordinates(&others).into_iter().map(lane).collect();
            check_iterator(|| view.lanes(axis).unwrap().map(values), &expected);
        }
        prop_assert!(view.lanes(layout.rank()).is_err());
    }

    #[test]
    fn chunks(layout in any_layout(), size in 1..4_usize) {
        let data = numbered(&layout);
        let view = View::new(&data, layout.clone())?;
        let grid: Vec<_> = layout.shape().iter().map(|extent| extent.div_ceil(size)).collect();
        let elements: Vec<_> = coordinates(layout.shape()).into_iter().zip(offsets(&layout)).collect();
        let chunk = |cell: Vec<usize>| -> Vec<_> {
            elements.iter().filter(|it| it.0.iter().map(|at| at / size).eq(cell.clone())).map(|it| it.1).collect()
        };
        prop_assume!(layout.len() < 100);
        let expected: Vec<_> = coordinates(&grid).into_iter().map(chunk).collect();
        check_iterator(|| view.chunks(vec![size; layout.rank()]).unwrap().map(values), &expected);
    }

    #[test]
    fn mutable_iterators_reach_each_element_once_and_no_gap(layout in unique_layout()) {
        let mut counts = vec![0; buffer_len(&layout)];
        let mut view = ViewMut::new(&mut counts, layout.clone())?;
        // Collecting first holds every borrow at once.
        let mut passes = 4;
        view.iter_mut().collect::<Vec<_>>().into_iter().for_each(|count| *count += 1);
        view.indexed_mut().rev().for_each(|(_, count)| *count += 1);
        view.runs_mut().collect::<Vec<_>>().into_iter().flatten().for_each(|count| *count += 1);
        let chunks: Vec<_> = view.chunks_mut(vec![2; layout.rank()])?.collect();
        chunks.into_iter().flatten().for_each(|count| *count += 1);
        if let Ok(lanes) = view.lanes_mut(0) {
            lanes.collect::<Vec<_>>().into_iter().flatten().for_each(|count| *count += 1);
            passes += 1;
        }
        #[cfg(all(feature = "rayon", not(target_family = "wasm")))]
        {
            view.into_par_iter().with_max_len(3).for_each(|count| *count += 1);
            passes += 1;
        }
        let mut expected = vec![0; counts.len()];
        offsets(&layout).into_iter().for_each(|offset| expected[offset as usize] = passes);
        prop_assert_eq!(counts, expected);
    }

    #[test]
    fn lockstep_broadcasts_shared_views(layout in any_layout()) {
        let (data, column) = (numbered(&layout), [7, 8]);
        let view = View::new(&data, layout.clone())?;
        let column = View::row_major(&column, [&[2], &vec![1; layout.rank()][..]].concat())?;
        let expected: Vec<_> = [7, 8].into_iter().flat_map(|b| offsets(&layout).into_iter().map(move |a| (a, b))).collect();
        check_iterator(|| lockstep((&view, &column)).unwrap().map(|(&a, &b)| (a, b)), &expected);
    }

    #[test]
    fn the_unordered_walk_follows_the_first_whole_view(second in any_layout(), seed: u64) {
        let first = arrange(second.shape(), &mut Rng::with_seed(seed));
        let (a, b) = (numbered(&first), numbered(&second));
        let (a, b) = (View::new(&a, first.clone())?, View::new(&b, second.clone())?);
        let mut expected: Vec<_> = offsets(&first).into_iter().zip(offsets(&second)).collect();
        expected.sort_unstable();
        let scalar = View::row_major(&[7], [])?;
        check_iterator(|| lockstep_unordered((&a, &b)).unwrap().map(|(&a, &b)| (a, b)), &expected);
        check_iterator(|| lockstep_unordered((&scalar, &a, &b)).unwrap().map(|(_, &a, &b)| (a, b)), &expected);

        let (mut sums, mut expected_sums) = (vec![0; buffer_len(&first)], vec![0; buffer_len(&first)]);
        expected.iter().for_each(|&(a, b)| expected_sums[a as usize] = b + 7);
        let all = lockstep_unordered((&b, ViewMut::new(&mut sums, first)?, scalar))?;
        #[cfg(all(feature = "rayon", not(target_family = "wasm")))]
        let all = all.into_par_iter().with_max_len(3);
        all.for_each(|(b, sum, seven)| *sum += b + seven);
        prop_assert_eq!(sums, expected_sums);
    }
}

#[test]
fn mutable_views_refuse_aliasing() -> Result<(), AccessError> {
    let mut data = [0; 22];
    assert!(ViewMut::new(&mut data, "(4,4):(3,4)".parse()?).is_ok());
    for aliasing in ["(2,2):(1,-1)+1", "(3):(0)"] {
        let refusal = ViewMut::new(&mut data, aliasing.parse()?);
        assert!(matches!(refusal, Err(AccessError::SelfOverlap { .. })));
    }
    let refusal = lockstep((ViewMut::from(&mut data[..1]), View::from(&[1, 2])));
    assert!(matches!(refusal, Err(AccessError::MutableBroadcast { .. })));
    let refusal = lockstep_unordered((View::from(&[1, 2]), ViewMut::from(&mut data[..1])));
    assert!(matches!(refusal, Err(AccessError::MutableBroadcast { .. })));
    Ok(())
}

#[test]
fn raw_parts_take_negative_offsets_and_check_the_pointer() -> Result<(), AccessError> {
    let data = [1_u32, 2, 3];
    let (last, backwards) = (data.as_ptr().wrapping_add(2), Layout::new([3], [-1], 0)?);
    // SAFETY: the first two calls describe memory that is there; the others are refused unread.
    unsafe {
        assert!(View::from_raw_parts(last, backwards.clone())?.iter().eq(&[3, 2, 1]));
        let empty = View::<u32>::from_raw_parts(std::ptr::null(), Layout::row_major([0])?)?;
        assert_eq!(empty.as_slice(), Some(&[][..]));
        assert!(View::from_raw_parts(last.wrapping_byte_add(1), backwards.clone()).is_err());
        assert!(View::<u32>::from_raw_parts(std::ptr::null(), backwards).is_err());
        assert!(View::from_raw_parts(last, Layout::new([2], [isize::MAX / 4], 0)?).is_err());
    }
    Ok(())
}

#[test]
fn pointers_lead_to_the_first_element_and_to_offset_0() -> Result<(), AccessError> {
    let mut data = [0_u32; 12];
    let start = data.as_ptr();
    for (layout, first) in
        [("(2,3):(4,1)+5", 5), ("(3,2):(-4,-1)+11", 11), ("():()+7", 7), ("(0):(1)+99", 0)]
    {
        let mut view = ViewMut::new(&mut data, layout.parse()?)?;
        let expected = [start.wrapping_add(first), start];
        assert_eq!([view.first_ptr_mut(), view.base_ptr_mut()].map(<*mut _>::cast_const), expected);
        assert_eq!([view.view().first_ptr(), view.view().base_ptr()], expected);
    }
    Ok(())
}

#[test]
fn unusual_element_types() -> Result<(), AccessError> {
    #[derive(Clone, PartialEq, Debug)]
    #[repr(align(256))]
    struct Aligned(u8);

    assert_eq!(View::row_major(&[(); 6], [2, 3])?.flip(0)?.iter().count(), 6);
    assert_eq!(Tensor::full([0, 2], Aligned(1))?.view().flip(1)?.as_slice(), Some(&[][..]));
    let shared = Rc::new(());
    let mut tensor = Tensor::full([2, 2], Some(shared.clone()))?;
    tensor.view_mut().diagonal(0, 1, 0)?.into_iter().for_each(|slot| *slot = None);
    assert_eq!(Rc::strong_count(&shared), 3);
    let too_large = Tensor::full([isize::MAX as usize], 0_u16);
    assert!(matches!(too_large, Err(AccessError::AllocationFailed { .. })));
    Ok(())
}

#[test]
fn tensors_come_from_zeros_and_from_a_vec() -> Result<(), AccessError> {
    assert_eq!(Tensor::zeros([2, 3])?, Tensor::full([2, 3], 0.0_f32)?);
    assert_eq!(Tensor::<u8>::zeros([4, 0])?.shape(), [4, 0]);
    let len = isize::MAX as usize;
    assert_eq!(Tensor::<u16>::zeros([len]), Err(AccessError::AllocationFailed { len, width: 2 }));

    let data = vec![1, 2, 3];
    let (address, tensor) = (data.as_ptr(), Tensor::from(data));
    assert_eq!((tensor.shape(), tensor.as_slice().as_ptr()), (&[3][..], address));
    assert_eq!(tensor.select(0, -1)?[[]], 3);
    assert_eq!(Tensor::from(Vec::<u8>::new()).shape(), [0]);
    Ok(())
}

#[test]
fn accessors_check_each_axis() -> Result<(), AccessError> {
    let mut tensor = Tensor::from_vec((0..24).collect(), [2, 3, 4])?;
    let mut view = tensor.view_mut().flip(1)?;
    assert!(view.accessor::<2>().is_err());
    let mut accessor = view.accessor_mut::<3>()?;
    accessor[[1, 0, 3]] += 100;
    assert_eq!((accessor.get([0, 2, 1]), accessor.get([0, 0, 4])), (Some(&1), None));
    assert_eq!(tensor[[1, 2, 3]], 123);
    Ok(())
}

#[test]
fn printing_is_bounded_at_any_size() -> Result<(), AccessError> {
    let one = View::row_major(&[0.5], [])?;
    assert_eq!(format!("{one:.2}"), "0.50");
    assert_eq!(one.broadcast_to([1 << 30])?.to_string(), "[0.5, 0.5, 0.5, ..., 0.5, 0.5, 0.5]");
    assert_eq!(one.broadcast_to([1 << 30, 0])?.to_string(), "[]");
    assert_eq!(one.broadcast_to([2; 30])?.to_string().matches("0.5").count(), 1000);
    Ok(())
}

#[test]
fn a_tensor_has_its_views_operations() -> Result<(), AccessError> {
    let mut table = Tensor::from_vec(vec![1_u8, 2, 3, 4, 5, 6], [2, 3])?;
    assert_eq!(table.transpose(), View::column_major(table.as_slice(), [3, 2])?);
    assert!(View::column_major(table.as_slice(), [2, 2]).is_err());
    assert_eq!(table.reshape([3, -1])?.get([2, 0]), table.get([1, 1]));
    assert_eq!(table.join_elements::<[u8; 3]>()?[[1]], [4, 5, 6]);
    table.chunks_mut([2, 2])?.last().unwrap().into_iter().for_each(|element| *element = 0);
    table.lanes_mut(0)?.for_each(|mut column| column[0] += column[1]);
    assert!(table.lanes(1)?.flatten().eq(&[5, 7, 0, 4, 5, 0]));
    table.view_mut().rearrange("a b -> b 1 a", [])?[[2, 0, 1]] = 8;
    assert_eq!(table.accessor()?[[1, 2]], 8);
    let repeated = table.view_mut().rearrange("a b -> a b 2", []);
    assert!(matches!(repeated, Err(AccessError::MutableBroadcast { .. })));
    Ok(())
}

#[test]
#[should_panic(expected = "an index of 1 coordinates is out of range for rank 2")]
fn an_index_of_another_rank_panics() {
    _ = View::row_major(&[1, 2], [1, 2]).unwrap()[[0]];
}

#[test]
#[should_panic(expected = "index [1, 0] is out of range for extent [1, 2]")]
fn an_index_out_of_range_panics() {
    _ = View::row_major(&[1, 2], [1, 2]).unwrap()[[1, 0]];
}
