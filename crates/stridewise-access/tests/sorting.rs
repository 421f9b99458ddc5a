//! Sorting, selecting and reordering a lane, against the same on a `Vec`.

use std::{
    cell::Cell,
    cmp::Ordering,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use stridewise_access::LaneMut;
use stridewise_testkit::{CountingAllocator, Rng, affordable, allocated_by, rounds, seed};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

const STRIDES: [isize; 4] = [1, -1, 3, -2];

/// A key, and the index at which it started.
type Item = (usize, usize);

fn by_key(first: &Item, second: &Item) -> Ordering {
    first.0.cmp(&second.0)
}

/// Lays `items` out at `stride`, runs `work` on the lane, checks the gaps, and returns the items.
fn on_lane<T>(items: Vec<T>, stride: isize, work: impl FnOnce(&mut LaneMut<Option<T>>)) -> Vec<T> {
    let (len, step) = (items.len(), stride.unsigned_abs());
    let last = len.saturating_sub(1) * step;
    let first = if stride < 0 { last } else { 0 };
    let place = |index: usize| first.strict_add_signed(index as isize * stride);
    let mut buffer: Vec<_> = (0..=last).map(|_| None).collect();
    items.into_iter().enumerate().for_each(|(index, item)| buffer[place(index)] = Some(item));
    work(&mut LaneMut::new(&mut buffer, first, len, stride).unwrap());
    let items = (0..len).map(|index| buffer[place(index)].take().unwrap()).collect();
    assert!(buffer.iter().all(Option::is_none), "a gap was written");
    items
}

/// Lifts a comparator to the elements of [`on_lane`]. It panics on a gap.
fn no_gaps<T>(
    mut compare: impl FnMut(&T, &T) -> Ordering,
) -> impl FnMut(&Option<T>, &Option<T>) -> Ordering {
    move |first, second| compare(first.as_ref().unwrap(), second.as_ref().unwrap())
}

/// Random, few distinct, sorted, reversed, all equal and organ pipe.
fn patterns(len: usize) -> [Vec<Item>; 6] {
    let mut rng = Rng::with_seed(seed());
    std::array::from_fn(|pattern| {
        let mut key = |at| [rng.usize(..), rng.usize(..4), at, len - at, 7, at.min(len - at)];
        (0..len).map(|at| (key(at)[pattern], at)).collect()
    })
}

fn each_input(check: impl Fn(&[Item], isize)) {
    for len in (0..affordable(30)).chain([63, 64, 65, affordable(1000)]) {
        for items in patterns(len) {
            STRIDES.into_iter().for_each(|stride| check(&items, stride));
        }
    }
}

fn sorted<T: Clone + Ord>(items: &[T]) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort();
    items
}

#[test]
fn the_stable_sort_keeps_ties_in_order() {
    each_input(|items, stride| {
        let found = on_lane(items.to_vec(), stride, |lane| lane.sort_by(no_gaps(by_key)));
        assert_eq!(found, sorted(items));
    });
}

#[test]
fn the_unstable_sort_orders_without_allocating() {
    each_input(|items, stride| {
        let found = on_lane(items.to_vec(), stride, |lane| {
            assert_eq!(allocated_by(|| lane.sort_unstable_by(no_gaps(by_key))), 0);
        });
        assert!(found.is_sorted_by_key(|item| item.0));
        assert_eq!(sorted(&found), sorted(items));
    });
}

#[test]
fn selection_partitions_without_allocating() {
    each_input(|items, stride| {
        let (len, expected) = (items.len(), sorted(items));
        for index in (0..len).step_by(len / 8 + 1).chain(len.checked_sub(1)) {
            let key = |item: &Option<Item>| item.unwrap().0;
            let select = |lane: &mut LaneMut<_>| {
                let (below, nth, above) =
                    lane.select_nth_unstable_by(index, no_gaps(by_key)).unwrap();
                assert_eq!((below.len(), above.len()), (index, len - index - 1));
                assert_eq!(key(nth), expected[index].0);
                assert!(below.iter().all(|item| key(item) <= key(nth)));
                assert!(above.iter().all(|item| key(item) >= key(nth)));
            };
            let found = on_lane(items.to_vec(), stride, |lane| {
                assert_eq!(allocated_by(|| select(lane)), 0);
            });
            assert_eq!(sorted(&found), expected);
        }
    });
}

#[test]
fn values_follow_their_keys_stably() {
    each_input(|items, stride| {
        let (keys, mut values): (Vec<_>, Vec<_>) = items.iter().copied().unzip();
        let keys = on_lane(keys, stride, |keys| {
            values = on_lane(values.clone(), -3, |values| {
                keys.sort_with_values_by(values, Ord::cmp).unwrap();
            });
        });
        assert!(keys.into_iter().zip(values).eq(sorted(items)));
    });
}

#[test]
fn reverse_and_swap_match_a_slice() {
    each_input(|items, stride| {
        let mut expected = items.to_vec();
        expected.reverse();
        let found = on_lane(items.to_vec(), stride, |lane| {
            lane.reverse();
            for index in 0..lane.len() {
                lane.swap(index, index / 2).unwrap();
                expected.swap(index, index / 2);
            }
        });
        assert_eq!(found, expected);
    });
}

#[test]
fn bad_indices_and_lengths_are_errors_that_move_nothing() {
    let (mut data, mut two) = ([3, 2, 1], [2, 1]);
    let mut lane = LaneMut::from(&mut data[..]);
    let beyond = "index 3 is out of range for axis 0 of extent 3";
    assert_eq!(lane.swap(0, 3).unwrap_err().to_string(), beyond);
    assert_eq!(lane.swap(3, 0).unwrap_err().to_string(), beyond);
    assert_eq!(lane.select_nth_unstable_by(3, Ord::cmp).unwrap_err().to_string(), beyond);
    let error = lane.sort_with_values_by(&mut LaneMut::from(&mut two[..]), Ord::cmp).unwrap_err();
    assert_eq!(error.to_string(), "a lane of 3 keys cannot be sorted with a lane of 2 values");
    assert_eq!((data, two), ([3, 2, 1], [2, 1]));
}

/// Runs the sort numbered `which`, of 3.
fn run<T>(which: usize, lane: &mut LaneMut<T>, compare: impl FnMut(&T, &T) -> Ordering) {
    match which {
        0 => lane.sort_by(compare),
        1 => lane.sort_unstable_by(compare),
        _ => _ = lane.select_nth_unstable_by(lane.len() / 2, compare).unwrap(),
    }
}

#[test]
#[cfg_attr(not(panic = "unwind"), ignore = "needs unwinding")]
fn a_lying_comparator_loses_nothing() {
    let mut rng = Rng::with_seed(seed());
    for round in 0..rounds(300) {
        let items: Vec<_> = (0..rng.usize(1..200)).map(Box::new).collect();
        let (stride, less) = (STRIDES[rng.usize(..4)], [0, 1, 5, 9, 10][rng.usize(..5)]);
        let lie =
            |_: &_, _: &_| if rng.u8(..10) < less { Ordering::Less } else { Ordering::Greater };
        // The standard library's sorts may panic when they notice.
        let found = on_lane(items.clone(), stride, |lane| {
            _ = catch_unwind(AssertUnwindSafe(|| run(round % 3, lane, lie)));
        });
        assert_eq!(sorted(&found), items);
    }
}

#[test]
#[cfg_attr(not(panic = "unwind"), ignore = "needs unwinding")]
fn a_panicking_comparator_loses_nothing_and_its_writes_stay() {
    let [items, ..] = patterns(100);
    for (round, fuse) in (0..affordable(400)).map(|round| (round, round / 4 + 1)) {
        type Counted = (Box<Item>, Cell<usize>);
        let keys = items.iter().map(|&item| (Box::new(item), Cell::new(0))).collect();
        let (mut calls, mut starts) = (0, Vec::from_iter(0..items.len()));
        let compare = no_gaps(|first: &Counted, second: &Counted| {
            first.1.update(|count| count + 1);
            calls += 1;
            if calls == fuse {
                resume_unwind(Box::new(()));
            }
            by_key(&first.0, &second.0)
        });
        let found = on_lane(keys, -2, |lane| {
            let sort = || match round % 4 {
                3 => lane.sort_with_values_by(&mut (&mut starts[..]).into(), compare).unwrap(),
                which => run(which, lane, compare),
            };
            assert!(catch_unwind(AssertUnwindSafe(sort)).is_err());
        });
        assert_eq!(found.iter().map(|key| key.1.get()).sum::<usize>(), fuse);
        let found: Vec<Item> = found.into_iter().map(|key| *key.0).collect();
        assert_eq!(sorted(&found), sorted(&items));
        assert!(round % 4 != 3 || found.iter().map(|item| item.1).eq(starts));
    }
}

/// The comparator fixes a value only when it must, and so that the likely pivot is as small as can
/// be (McIlroy's adversary). That makes any plain quicksort quadratic.
#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn an_adversary_gets_no_more_than_n_log_n_comparisons() {
    const LEN: usize = 4096;
    for which in [1, 2] {
        let (mut values, mut fixed, mut likely_pivot, mut calls) = (vec![LEN; LEN], 0, 0, 0);
        let adversary = no_gaps(|&first: &usize, &second: &usize| {
            calls += 1;
            if values[first] == LEN && values[second] == LEN {
                values[if first == likely_pivot { first } else { second }] = fixed;
                fixed += 1;
            }
            likely_pivot =
                [first, second].into_iter().find(|&at| values[at] == LEN).unwrap_or(likely_pivot);
            values[first].cmp(&values[second])
        });
        let found = on_lane((0..LEN).collect(), 2, |lane| run(which, lane, adversary));
        let found: Vec<_> = found.into_iter().map(|at| values[at]).collect();
        assert!(calls < 5 * LEN * LEN.ilog2() as usize, "{calls} comparisons");
        assert_eq!(found[LEN / 2], sorted(&found)[LEN / 2]);
        assert!(which == 2 || found.is_sorted());
    }
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn common_patterns_get_good_pivots() {
    const LEN: usize = 4096;
    for items in patterns(LEN) {
        for (which, limit) in [(1, 18 * LEN), (2, 5 * LEN)] {
            let mut calls = 0;
            let counting = no_gaps(|first, second| {
                calls += 1;
                by_key(first, second)
            });
            on_lane(items.clone(), 2, |lane| run(which, lane, counting));
            assert!(calls < limit, "{calls} comparisons in sort {which}");
        }
    }
}

#[test]
fn zero_sized_keys_leave_the_values_alone() {
    let (mut units, mut values) = ([(); 60], Vec::from_iter(0..30));
    let mut keys = LaneMut::new(&mut units, 0, 30, 2).unwrap();
    (0..3).for_each(|which| run(which, &mut keys, Ord::cmp));
    keys.sort_with_values_by(&mut (&mut values[..]).into(), Ord::cmp).unwrap();
    assert!(values.into_iter().eq(0..30));
}
