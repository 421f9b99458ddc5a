//! Sorting one lane on several threads: they partition it together, then sort a piece each.

use std::mem;

use stridewise_index::plumbing::share;

use super::batch::each;
use crate::engine::tuning::PARTS_PER_THREAD;
use crate::engine::{Isa, Threads};
use crate::sort::vectors::{Wanted, Word, sort_lane, split_lane};

/// The words from which a pivot is chosen: enough to split within two per cent of the middle.
const SAMPLE_LEN: usize = 1023;

/// Like [`sort_lane`].
pub(super) fn sort<W: Word>(isa: Isa, words: &mut [W], wanted: &Wanted<'_>, threads: Threads<'_>) {
    let count = threads.count();
    if count == 1 {
        return sort_lane(isa, words, wanted);
    }
    let piece_len = (words.len() / (3 * count)).max(2 * SAMPLE_LEN);
    let (mut large, mut pieces) = (vec![(0, words)], vec![]);
    while let Some((start, words)) = large.pop() {
        if !wanted(start..start + words.len()) {
            continue;
        }
        match (words.len() > piece_len).then(|| halve(isa, words, threads)).flatten() {
            Some(middle) => {
                let (low, high) = words.split_at_mut(middle);
                large.extend([(start, low), (start + middle, high)]);
            }
            None => pieces.push((start, words)),
        }
    }
    each(threads, &mut pieces, &|(start, words)| {
        sort_lane(isa, words, &|range| wanted(*start + range.start..*start + range.end));
    });
}

/// Partitions `words` and says where, unless that leaves nearly all on one side.
fn halve<W: Word>(isa: Isa, words: &mut [W], threads: Threads<'_>) -> Option<usize> {
    let len = words.len();
    let mut sample: Vec<W> =
        (0..SAMPLE_LEN).map(|at| words[share(len, at, SAMPLE_LEN).start]).collect();
    sort_lane(isa, &mut sample, &|range| range.contains(&(SAMPLE_LEN / 2)));
    let pivot = sample[SAMPLE_LEN / 2];
    // Where the median is also the least word, its copies become the low side.
    let repeats = sample[..SAMPLE_LEN / 2].iter().filter(|&&word| word == pivot).count();
    let after = repeats > SAMPLE_LEN / 4 && pivot != W::GREATEST;
    let pivot = if after { pivot + W::from(true) } else { pivot };

    let chunk_len = len.div_ceil(threads.count() * PARTS_PER_THREAD);
    let mut chunks: Vec<_> = words.chunks_mut(chunk_len).map(|chunk| (chunk, 0)).collect();
    each(threads, &mut chunks, &|(chunk, lows)| *lows = split_lane(isa, chunk, pivot));
    let middle: usize = chunks.iter().map(|chunk| chunk.1).sum();

    // High words before the middle change places with the low words after it.
    let (mut early, mut late) = (vec![], vec![]);
    for (number, (chunk, lows)) in chunks.into_iter().enumerate() {
        let before = middle.saturating_sub(number * chunk_len).min(chunk.len());
        if lows < before {
            early.push(&mut chunk[lows..before]);
        } else if lows > before {
            late.push(&mut chunk[before..lows]);
        }
    }
    let mut pairs = vec![];
    while let (Some(a), Some(b)) = (early.last_mut(), late.last_mut()) {
        let len = a.len().min(b.len());
        pairs.push([a, b].map(|side| {
            let (taken, rest) = mem::take(side).split_at_mut(len);
            *side = rest;
            taken
        }));
        early.pop_if(|rest| rest.is_empty());
        late.pop_if(|rest| rest.is_empty());
    }
    each(threads, &mut pairs, &|[a, b]| a.swap_with_slice(b));
    (len / 8..len - len / 8).contains(&middle).then_some(middle)
}
