//! Every conversion and walk against a plain list of the elements.

use proptest::prelude::*;
use stridewise_index::*;
use stridewise_testkit::{Rng, any_layout, arrange, check_iterator, config, coordinates, offsets};

fn pairs(first: &Layout, second: &Layout) -> Vec<[isize; 2]> {
    offsets(first).into_iter().zip(offsets(second)).map(Into::into).collect()
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn the_three_names_agree(layout in any_layout()) {
        let (all, unraveller) = (offsets(&layout), Unraveller::new(layout.shape())?);
        for (position, coords) in coordinates(layout.shape()).into_iter().enumerate() {
            let index = Index::from_position(&layout, position)?;
            prop_assert_eq!((index.position(), index.coords(), index.offset()), (position, &coords[..], all[position]));
            prop_assert_eq!(&Index::from_coords(&layout, &coords)?, &index);
            prop_assert_eq!(&*unraveller.unravel(position)?, &coords[..]);
        }
        prop_assert!(Index::from_position(&layout, layout.len()).is_err());
        for offset in -1..all.iter().max().map_or(1, |high| high + 2) {
            let expected = all.iter().position(|&at| at == offset).filter(|_| layout.is_nested());
            prop_assert_eq!(Index::from_offset(&layout, offset).ok().map(|index| index.position()), expected);
        }
    }

    #[test]
    fn a_batch_is_whole_or_untouched(shape in prop::collection::vec(1..4_usize, 0..9)) {
        let (expected, unraveller) = (coordinates(&shape), Unraveller::new(&shape)?);
        let mut positions: Vec<usize> = (0..expected.len()).collect();
        let mut coords = vec![9; positions.len() * shape.len()];
        for bad in [expected.len(), usize::MAX] {
            positions[expected.len() - 1] = bad;
            prop_assert!(unraveller.unravel_batch(&positions, &mut coords).is_err());
        }
        prop_assert!(coords.iter().all(|&index| index == 9));
        positions[expected.len() - 1] = expected.len() - 1;
        unraveller.unravel_batch(&positions, &mut coords)?;
        prop_assert_eq!(coords, expected.concat());
    }

    #[test]
    fn logical_walks(first in any_layout(), seed: u64, parts in 1..6_usize) {
        let second = arrange(first.shape(), &mut Rng::with_seed(seed));
        let (expected, nest) = (pairs(&first, &second), LoopNest::logical([&first, &second])?);
        check_iterator(|| nest.offsets(), &expected);
        prop_assert_eq!(&nest.split(parts).flatten().collect::<Vec<_>>(), &expected);
        let calculator = OffsetCalculator::<2, 10>::new([&first, &second])?;
        for position in 0..=expected.len() {
            prop_assert_eq!(calculator.offsets_at(position), expected.get(position).copied());
            prop_assert_eq!(nest.offsets_at(position), expected.get(position).copied());
        }
    }

    #[test]
    fn the_unordered_walk_visits_the_same_pairs(second in any_layout(), seed: u64) {
        let first = arrange(second.shape(), &mut Rng::with_seed(seed));
        let mut expected = pairs(&first, &second);
        expected.sort_unstable();
        prop_assert_eq!(LoopNest::unordered([&first, &second])?.offsets().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn an_odometer_starts_anywhere(layout in any_layout(), start in 0..50_usize) {
        let Ok(mut odometer) = Odometer::new([&layout]) else {
            prop_assert!(layout.is_empty());
            return Ok(());
        };
        prop_assert!(odometer.seek(layout.len()).is_err());
        odometer.seek(start % layout.len())?;
        let elements = coordinates(layout.shape()).into_iter().zip(offsets(&layout)).enumerate();
        for (position, (coords, offset)) in elements.skip(start % layout.len()) {
            prop_assert_eq!((odometer.position(), &*odometer.coords(), odometer.offsets()), (position, &coords[..], [offset]));
            prop_assert_eq!(odometer.advance(), position + 1 < layout.len());
        }
        prop_assert_eq!(odometer.offsets(), [layout.offset()]);
    }
}

#[test]
fn the_calculator_counts_axes_after_merging() -> Result<(), IndexError> {
    let dense = Layout::row_major([2; 12])?;
    assert_eq!(OffsetCalculator::<1>::new([&dense])?.offsets_at(4095), Some([4095]));
    let refusal = IndexError::TooManyLoops { loops: 12, max_rank: 8 };
    assert_eq!(OffsetCalculator::<2>::new([&dense, &dense.transpose()]), Err(refusal));
    Ok(())
}

/// Up to more loops than stay off the heap. Random layouts of such ranks have few.
#[test]
fn every_wheel_of_a_walk_turns() -> Result<(), IndexError> {
    for rank in 0..=if cfg!(miri) { 5 } else { 13 } {
        let layout = Layout::column_major(vec![2; rank])?;
        let expected: Vec<_> = offsets(&layout).into_iter().map(|offset| [offset]).collect();
        check_iterator(|| LoopNest::from(&layout).offsets(), &expected);
    }
    Ok(())
}

#[test]
fn seeking_does_not_walk() -> Result<(), IndexError> {
    let side = 1 << (isize::BITS / 2 - 1);
    let mut walk = LoopNest::from(&Layout::column_major([side, side])?).offsets();
    assert_eq!(walk.nth(side * side - side), Some([side as isize - 1]));
    assert_eq!(walk.len(), side - 1);
    Ok(())
}

/// Such a walk steps in a way of its own, until it seeks or is taken from the back.
#[test]
fn a_contiguous_walk_mixes_its_ways_of_stepping() -> Result<(), IndexError> {
    for len in 0..if cfg!(miri) { 4 } else { 60 } {
        let (first, second) = (Layout::row_major([len])?, Layout::new([len], [1], -7)?);
        let nest = LoopNest::logical([&first, &second])?;
        check_iterator(|| nest.offsets(), &pairs(&first, &second));
    }
    Ok(())
}
