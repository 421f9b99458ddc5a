//! Both libraries must find every element at the same address.

use std::ptr;

use ndarray::{Array, ArrayD, IxDyn, s};
use proptest::prelude::*;
use stridewise_interop::{ndarray_0_17::*, *};
use stridewise_testkit::{any_layout, buffer_len, config, offsets, unique_layout};

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn any_view_crosses_and_comes_back(layout in any_layout()) {
        let data = Vec::from_iter(0..buffer_len(&layout) as isize);
        let array = to_ndarray(View::new(&data, layout.clone())?);
        prop_assert_eq!(array.shape(), layout.shape());
        prop_assert_eq!(Vec::from_iter(array.iter().copied()), offsets(&layout));
        let view = from_ndarray(array.clone())?;
        prop_assert_eq!(view.shape(), layout.shape());
        prop_assert!(view.iter().all(|element| ptr::eq(element, &data[*element as usize])));
        prop_assert!(view.iter().eq(&array));
    }

    #[test]
    fn writes_land_on_the_same_elements_from_both_sides(layout in unique_layout()) {
        let mut data = vec![0; buffer_len(&layout)];
        let mut expected = data.clone();
        (1..).zip(offsets(&layout)).for_each(|(n, offset)| expected[offset as usize] = n * n);
        let mut array = to_ndarray_mut(ViewMut::new(&mut data, layout)?)?;
        (1..).zip(&mut array).for_each(|(n, element)| *element = n);
        (1..).zip(from_ndarray_mut(array)?).for_each(|(n, element)| *element *= n);
        prop_assert_eq!(data, expected);
    }
}

#[test]
fn ndarrays_own_slices_and_broadcasts_keep_their_strides() -> Result<(), InteropError> {
    let array = Array::from_shape_fn((4, 6), |(row, column)| 10 * row + column);
    let view = from_ndarray(array.slice(s![..;-2, 1..;3]))?;
    assert_eq!(view.strides(), [-12, 3]);
    assert!(view.iter().eq(&[31, 34, 11, 14]));
    assert_eq!(from_ndarray(array.broadcast((2, 4, 6)).unwrap())?.strides(), [0, 6, 1]);
    Ok(())
}

#[test]
fn interleaved_axes_cross_only_as_shared() -> Result<(), InteropError> {
    let mut data = [0; 22];
    let view = ViewMut::new(&mut data, Layout::new([4, 4], [3, 4], 0)?)?;
    assert_eq!(to_ndarray(view.view()).strides(), [3, 4]);
    let message = "ndarray has no mutable view for (4,4):(3,4)+0, whose axes interleave";
    assert_eq!(to_ndarray_mut(view).unwrap_err().to_string(), message);
    Ok(())
}

#[test]
fn a_rank_above_the_limit_is_an_error() {
    let mut array = ArrayD::<u8>::zeros(IxDyn(&[1; 65]));
    let message = "rank 65 is above the limit of 64";
    assert_eq!(from_ndarray(array.view()).unwrap_err().to_string(), message);
    assert_eq!(from_ndarray_mut(array.view_mut()).unwrap_err().to_string(), message);
}

#[test]
fn a_tensor_keeps_its_allocation() -> Result<(), InteropError> {
    for shape in [&[2, 3][..], &[], &[3, 0]] {
        let tensor = Tensor::full(shape, 7)?;
        let address = tensor.as_slice().as_ptr();
        let array = into_ndarray(tensor);
        assert_eq!((array.shape(), array.as_ptr()), (shape, address));
    }
    Ok(())
}
