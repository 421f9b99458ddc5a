//! Outputs, writers and adaptors against plain indexing.

use std::{cell::Cell, mem::MaybeUninit, rc::Rc};

use proptest::prelude::*;
use stridewise_output::*;
use stridewise_testkit::{Rng, arrange, buffer_len, config, offsets, unique_layout};

type Outcome = Result<(), OutputError>;

/// A buffer of -1 with `value(position)` at each of the layout's offsets.
fn expected(layout: &Layout, value: impl Fn(i64) -> i64) -> Vec<i64> {
    let mut buffer = vec![-1; buffer_len(layout)];
    (0..).zip(offsets(layout)).for_each(|(position, at)| buffer[at as usize] = value(position));
    buffer
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn stacked_transforms_run_once_for_each_element(layout in unique_layout()) {
        let (mut buffer, calls) = (expected(&layout, |_| 100), Cell::new(0));
        let counted = |x: u32| { calls.set(calls.get() + 1); i64::from(x) };
        let output = ViewMut::new(&mut buffer, layout.clone())?.update(|sum, x: i64| *sum += x);
        output.transform(counted).transform(|x: u32| 2 * x).fill_from(0..layout.len() as u32)?;
        prop_assert_eq!((buffer, calls.get()), (expected(&layout, |at| 100 + 2 * at), layout.len()));
    }

    #[test]
    fn split_writers_write_in_any_order(layout in unique_layout(), seed: u64) {
        let (mut buffer, mut rng) = (vec![-1; buffer_len(&layout)], Rng::with_seed(seed));
        let mid = rng.usize(..=layout.len());
        let (mut front, mut back) = ViewMut::new(&mut buffer, layout.clone())?.writer().split_at(mid)?;
        prop_assert_eq!(back.distance_from(&front), Some(mid as isize));
        let mut order: Vec<isize> = (0..mid as isize).collect();
        rng.shuffle(&mut order);
        for position in order {
            front += rng.isize(-3..4);
            front.write_at(position - front.position(), position as i64);
        }
        back.slots()?.zip(mid..layout.len()).rev().for_each(|(slot, position)| slot.write(position as i64));
        prop_assert_eq!(buffer, expected(&layout, |at| at));
    }

    #[test]
    fn zip_and_scatter_follow_logical_order(first in unique_layout(), seed: u64) {
        let second = arrange(first.shape(), &mut Rng::with_seed(seed));
        let (mut a, mut b) = (vec![-1; buffer_len(&first)], vec![-1; buffer_len(&second)]);
        let (reversed, len): (Vec<usize>, _) = ((0..first.len()).rev().collect(), first.len() as i64);
        let both = ViewMut::new(&mut a, first.clone())?.zip(ViewMut::new(&mut b, second.clone())?)?;
        let output = both.scatter(&reversed)?.zip(discard(first.len()))?;
        let item = |at: usize| ((at as i64, 2 * at as i64), "dropped");
        #[cfg(all(feature = "rayon", not(target_family = "wasm")))]
        output.par_fill_from(rayon::iter::ParallelIterator::map(rayon::iter::IntoParallelIterator::into_par_iter(0..first.len()), item))?;
        #[cfg(not(all(feature = "rayon", not(target_family = "wasm"))))]
        output.fill_from((0..first.len()).map(item))?;
        prop_assert_eq!((a, b), (expected(&first, |at| len - 1 - at), expected(&second, |at| 2 * (len - 1 - at))));
    }
}

#[test]
fn uninitialised_memory_comes_back_initialised() -> Outcome {
    let mut buffer = [const { MaybeUninit::<String>::uninit() }; 6];
    let column = ViewMut::row_major(&mut buffer, [3, 2])?.select(1, 1)?;
    let mut words: ViewMut<'_, String> =
        column.transform(String::from).fill_from(["a", "b", "c"])?;
    assert_eq!(words.iter_mut().map(std::mem::take).collect::<String>(), "abc");
    Ok(())
}

#[test]
fn overwritten_values_are_dropped() -> Outcome {
    let old = Rc::new(0);
    let mut slots = [old.clone(), old.clone()];
    (&mut slots).transform(Rc::new).fill_from([1, 2])?;
    assert_eq!(Rc::strong_count(&old), 1);
    Ok(())
}

#[test]
fn an_iterator_of_the_wrong_length_is_an_error() {
    let mut data = [0; 3];
    assert_eq!(
        (&mut data).fill_from(1..3),
        Err(OutputError::TooFewItems { found: 2, expected: 3 })
    );
    assert_eq!((&mut data).fill_from(1..), Err(OutputError::TooManyItems { expected: 3 }));
    assert_eq!(data, [0; 3], "an honest size hint is refused before any write");
    let mut fresh = [MaybeUninit::<i32>::uninit(); 3];
    assert!((&mut fresh).fill_from((0..9).filter(|&n| n < 2)).is_err());
    assert!((&mut fresh).fill_from((0..9).filter(|&n| n < 4)).is_err());
}

#[test]
fn a_scatter_checks_its_indices() -> Outcome {
    for len in [3, 1000] {
        let mut data = vec![0; len];
        let refusal = OutputError::ScatterOutOfRange { index: len, position: 1, len };
        assert_eq!((&mut data).scatter(&[0, len]).err(), Some(refusal));
        let repeated = (&mut data).scatter(&[1, 2, 1])?.writer();
        assert_eq!(repeated.split_at(1).err(), Some(OutputError::RepeatedIndex { index: 1 }));
        assert!((&mut data).scatter(&[1, 1])?.scatter(&[0, 1])?.writer().slots().is_err());
        (&mut data).scatter(&[1, 2, 1])?.fill_from([7, 8, 9])?;
        assert_eq!(data[..3], [0, 9, 8]);
    }
    let mut fresh = [MaybeUninit::<u8>::uninit(); 2];
    let refusal = (&mut fresh).transform(|x: u8| x).scatter(&[0, 1]).err();
    assert_eq!(refusal, Some(OutputError::ScatterIntoUninit { len: 2 }));
    Ok(())
}

#[test]
#[cfg(all(feature = "rayon", not(target_family = "wasm")))]
fn repeated_indices_are_written_in_order_by_a_parallel_fill() -> Outcome {
    let (mut last, indices) = ([0; 2], Vec::from_iter((0..10_000).map(|n| n % 2)));
    (&mut last).scatter(&indices)?.par_fill_from(0..10_000)?;
    assert_eq!(last, [9998, 9999]);
    Ok(())
}

#[test]
fn writers_of_different_outputs_are_unordered() {
    let (mut a, mut b) = ([0; 2], [0; 2]);
    assert_eq!((&mut a).writer().partial_cmp(&(&mut b).writer()), None);
    assert!((&mut a).zip(&mut [0; 3]).is_err());
}

#[test]
#[should_panic(expected = "position 2 is out of range for a writer over 0..2")]
fn a_half_cannot_write_into_the_other() {
    let mut data = [0; 4];
    let (front, _back) = (&mut data).writer().split_at(2).unwrap();
    (front + 2).write(1);
}
