//! The stable order of a lane that is a few long runs, by merging those.

use std::hint::select_unpredictable;

use super::words::never;
use crate::engine::{Isa, Key, Keys, Number, with_simd};

/// With more, a merge takes longer than the vector sort.
const MOST_RUNS: usize = 4;

/// The values of a run that are ranked together, in vectors.
const PIECE: usize = 128;

/// What is left of a run: its lowest index, how many values it has, and whether the least is the last.
#[derive(Clone, Copy, Default)]
struct MergedRun {
    start: usize,
    left: usize,
    falls: bool,
}

/// The length of the first run that never falls, or that always does, and which it is.
fn first_run<K: Key>(isa: Isa, keys: Keys<K>, values: &[K]) -> (usize, bool) {
    let falls = move |earlier: K, later: K| keys.rank(later) < keys.rank(earlier);
    let is_falling = values.len() > 1 && falls(values[0], values[1]);
    let breaks = move |earlier, later| falls(earlier, later) != is_falling;
    let mut sure = 0;
    while let Some(rest @ [_, _, ..]) = values.get(sure..) {
        let piece = &rest[..rest.len().min(PIECE + 1)];
        // The first piece is searched at once, since in most lanes its run ends within a few values.
        if (sure == 0 || !never(isa, piece, 1, |a, b| [breaks(a, b); 2])[0])
            && let Some(at) = piece.windows(2).position(|pair| breaks(pair[0], pair[1]))
        {
            return (sure + at + 1, is_falling);
        }
        sure += PIECE;
    }
    (values.len(), is_falling)
}

/// If the lane is a few runs, fills `first` with the indices of the values that come first.
#[inline(never)]
pub(super) fn merge_runs<K: Key, W: Number>(
    isa: Isa,
    keys: Keys<K>,
    values: &[K],
    mut first: &mut [W],
) -> bool {
    let (mut runs, mut count, mut start) = ([MergedRun::default(); MOST_RUNS], 0, 0);
    while start < values.len() {
        let Some(run) = runs.get_mut(count) else { return false };
        let (left, falls) = first_run(isa, keys, &values[start..]);
        *run = MergedRun { start, left, falls };
        (count, start) = (count + 1, start + left);
    }
    let mut ranks = [[K::MAX; PIECE]; MOST_RUNS];
    while count > 0 && !first.is_empty() {
        // No run can end within so many steps.
        let steps =
            runs[..count].iter().fold(first.len().min(PIECE), |most, run| most.min(run.left));
        let mut starts = [0; MOST_RUNS];
        for ((run, ranks), start) in runs[..count].iter().zip(&mut ranks).zip(&mut starts) {
            *start = run.start + if run.falls { run.left - steps } else { 0 };
            let pairs = ranks.iter_mut().zip(&values[*start..][..steps]);
            with_simd!(isa, |_simd| for (rank, &value) in pairs {
                *rank = keys.rank(value);
            });
        }
        let words;
        (words, first) = first.split_at_mut(steps);
        match count {
            ..=2 => merge::<K, W, 2>(&mut runs, &ranks, starts, words),
            _ => merge::<K, W, 4>(&mut runs, &ranks, starts, words),
        }
        if let Some(ended) = runs[..count].iter().position(|run| run.left == 0) {
            runs[ended..].rotate_left(1);
            count -= 1;
            // A run that has ended is last, so it loses even a tie.
            ranks[count] = [K::MAX; PIECE];
        }
    }
    true
}

/// Takes the least of the first `N` runs for each word. An earlier run wins a tie. Each has a rank for every word,
/// of its values from one of the `starts`.
#[inline(always)]
fn merge<K: Key, W: Number, const N: usize>(
    runs: &mut [MergedRun; MOST_RUNS],
    ranks: &[[K; PIECE]; MOST_RUNS],
    starts: [usize; MOST_RUNS],
    words: &mut [W],
) {
    let steps: [usize; N] = std::array::from_fn(|run| if runs[run].falls { usize::MAX } else { 1 });
    let begins: [usize; N] =
        std::array::from_fn(|run| if runs[run].falls { words.len() - 1 } else { 0 });
    let mut places = begins;
    let mut heads: [K; N] = std::array::from_fn(|run| ranks[run][places[run] % PIECE]);
    for word in words {
        let head = |run: usize| (heads[run], starts[run].wrapping_add(places[run]), run);
        let (_, index, winner) = (1..N)
            .map(head)
            .fold(head(0), |best, next| select_unpredictable(next.0 < best.0, next, best));
        *word = index.cast();
        for run in 0..N {
            // Every run's next rank is loaded, so that no load waits for the comparison.
            let next = places[run].wrapping_add(steps[run]);
            let moved = (next, ranks[run][next % PIECE]);
            (places[run], heads[run]) =
                select_unpredictable(run == winner, moved, (places[run], heads[run]));
        }
    }
    for (run, (place, begin)) in runs.iter_mut().zip(places.into_iter().zip(begins)) {
        let taken = (place as isize).abs_diff(begin as isize);
        run.left -= taken;
        run.start += if run.falls { 0 } else { taken };
    }
}
