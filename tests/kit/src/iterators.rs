//! One check for every iterator.

use std::fmt::Debug;

use fastrand::Rng;

/// Checks order, exact size, reversal, seeking from both ends, and `fold` from any state.
#[track_caller]
pub fn check_iterator<I, T>(make: impl Fn() -> I, expected: &[T])
where
    I: DoubleEndedIterator<Item = T> + ExactSizeIterator,
    T: Clone + Debug + PartialEq,
{
    assert_eq!(make().collect::<Vec<_>>(), expected);
    assert!(make().rev().eq(expected.iter().rev().cloned()));
    assert_eq!((make().count(), make().last()), (expected.len(), expected.last().cloned()));
    let mut rng = Rng::with_seed(expected.len() as u64);
    for moves in 0..8 {
        let (mut found, mut model) = (make(), expected.iter().cloned());
        for _ in 0..moves {
            let jump =
                if rng.u8(..20) == 0 { usize::MAX } else { rng.usize(..=expected.len() / 3) };
            match rng.u8(..4) {
                0 => assert_eq!(found.next(), model.next()),
                1 => assert_eq!(found.next_back(), model.next_back()),
                2 => assert_eq!(found.nth(jump), model.nth(jump)),
                _ => assert_eq!(found.nth_back(jump), model.nth_back(jump)),
            }
            assert_eq!(found.len(), model.len());
        }
        found.for_each(|item| assert_eq!(Some(item), model.next()));
        assert_eq!(model.next(), None);
    }
}
