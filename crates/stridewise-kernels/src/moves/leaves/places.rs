//! Sorting the entries of a scatter by their places.

use crate::engine::LabelCounts;
use crate::moves::tuning::PLACE_DIGIT_BITS;

/// The offset of an entry's place in the target, and that of its value.
pub(crate) type ScatterEntry = [isize; 2];

/// The numbers that sorting so many entries needs room for.
pub(crate) fn counts_len(entries: usize) -> usize {
    1 << (entries | 16).ilog2().min(PLACE_DIGIT_BITS)
}

/// Entries that share a place keep their order. There are some, and `spare` is as long.
///
/// The places may be far more than the entries, so each pass takes one digit of a place for its label.
pub(crate) fn sort_by_place<'e>(
    mut entries: &'e mut [ScatterEntry],
    mut spare: &'e mut [ScatterEntry],
    counts: &mut [usize],
) -> &'e [ScatterEntry] {
    let least = entries.iter().fold(isize::MAX, |least, it| least.min(it[0]));
    let used = entries.iter().fold(0, |used, it| used | it[0].wrapping_sub(least) as usize);
    let Some(highest) = used.checked_ilog2() else { return entries };
    let bits = highest + 1 - used.trailing_zeros();
    let digit_bits = bits.div_ceil(bits.div_ceil(counts_len(entries.len()).ilog2()));
    let counts = &mut counts[..1 << digit_bits];
    for shift in (used.trailing_zeros()..=highest).step_by(digit_bits as usize) {
        let last = counts.len() - 1;
        let digit = |entry: &ScatterEntry| entry[0].wrapping_sub(least) as usize >> shift & last;
        let mut counts = LabelCounts::new(counts);
        entries.iter().for_each(|entry| counts.count(digit(entry)));
        let (mut places, _) = counts.lay_out();
        entries.iter().for_each(|entry| spare[places.place(digit(entry))] = *entry);
        std::mem::swap(&mut entries, &mut spare);
    }
    entries
}
