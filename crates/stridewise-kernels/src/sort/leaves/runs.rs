//! The stable order of a lane that is a few long runs, by merging those.

use crate::engine::{Key, Keys, Number};

/// With more, a merge takes longer than the vector sort.
const MOST_RUNS: usize = 4;

/// What is left of a run: the index of its least value, the way to the next, and how many there are.
#[derive(Clone, Copy, Default)]
struct MergedRun {
    next: usize,
    step: isize,
    left: usize,
}

/// Cuts the lane into runs that never fall, or that always do, unless there are too many.
fn find_runs<K: Key>(keys: Keys<K>, values: &[K]) -> Option<([MergedRun; MOST_RUNS], usize)> {
    let (mut runs, mut count, mut start) = ([MergedRun::default(); MOST_RUNS], 0, 0);
    while start < values.len() {
        let mut falls = values[start..]
            .windows(2)
            .map(|pair| keys.rank(pair[1]) < keys.rank(pair[0]))
            .peekable();
        let is_falling = falls.peek() == Some(&true);
        let left =
            falls.position(|falls| falls != is_falling).map_or(values.len() - start, |at| at + 1);
        let (next, step) = if is_falling { (start + left - 1, -1) } else { (start, 1) };
        *runs.get_mut(count)? = MergedRun { next, step, left };
        (count, start) = (count + 1, start + left);
    }
    Some((runs, count))
}

/// If the lane is a few runs, fills `first` with the indices of the values that come first.
#[inline(never)]
pub(super) fn merge_runs<K: Key, W: Number>(keys: Keys<K>, values: &[K], first: &mut [W]) -> bool {
    let Some((mut runs, mut count)) = find_runs(keys, values) else { return false };
    let mut words = first.iter_mut();
    while count > 0 && words.len() > 0 {
        // No run can end within so many steps.
        let steps = runs[..count].iter().map(|run| run.left).min().unwrap_or(0);
        let some = words.by_ref().take(steps);
        match count {
            1 => merge::<K, W, 1>(keys, values, &mut runs, some),
            2 => merge::<K, W, 2>(keys, values, &mut runs, some),
            3 => merge::<K, W, 3>(keys, values, &mut runs, some),
            _ => merge::<K, W, 4>(keys, values, &mut runs, some),
        }
        if let Some(ended) = runs[..count].iter().position(|run| run.left == 0) {
            runs.copy_within(ended + 1..count, ended);
            count -= 1;
        }
    }
    true
}

/// Takes the least of the first `N` runs for each word. An earlier run wins a tie.
#[inline(always)]
fn merge<'w, K: Key, W: Number, const N: usize>(
    keys: Keys<K>,
    values: &[K],
    runs: &mut [MergedRun; MOST_RUNS],
    words: impl Iterator<Item = &'w mut W>,
) {
    let rank = |run: &MergedRun| values.get(run.next).map_or(K::MAX, |&value| keys.rank(value));
    let mut heads: [(MergedRun, K); N] = std::array::from_fn(|at| (runs[at], rank(&runs[at])));
    for word in words {
        // Branches, since runs mostly take turns in a pattern, and the next load then need not wait.
        for at in 0..N {
            if (at + 1..N).all(|later| heads[at].1 <= heads[later].1) {
                let (run, head) = &mut heads[at];
                *word = run.next.cast();
                (run.next, run.left) = (run.next.wrapping_add_signed(run.step), run.left - 1);
                *head = rank(run);
                break;
            }
        }
    }
    (0..N).for_each(|at| runs[at] = heads[at].0);
}
