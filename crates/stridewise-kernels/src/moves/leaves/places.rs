//! Grouping the entries of a scatter by their places.

use crate::engine::prefetch_near;

/// Marks the link of an entry that is not the first for its place. A link of 0 leads nowhere.
const LATER: u32 = 1 << 31;

/// The length of the table for so many entries, or more than can be allocated if they are too many to
/// number. It is sparse, because a collision costs more than the room does.
pub(crate) fn table_len(entries: usize) -> usize {
    match entries < LATER as usize {
        true => entries.saturating_mul(3).checked_next_power_of_two().unwrap_or(usize::MAX),
        false => usize::MAX,
    }
}

/// Lists the entries that have a place to themselves, and the others place by place, each in order.
/// There are some places, and a link for each.
pub(crate) fn group<'t>(
    places: &[isize],
    links: &mut [u32],
    table: &'t mut [u32],
) -> [&'t [u32]; 2] {
    // Each slot has the latest entry for some place, counted from 1.
    let table = &mut table[..table_len(places.len())];
    table.fill(0);
    let (mask, shift) = (table.len() - 1, u64::BITS - table.len().ilog2());
    let home = |place: isize| {
        // One round would bunch evenly spaced rows of some lengths.
        let mixed = (place as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((mixed ^ (mixed >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> shift) as usize
    };
    for (entry, &place) in places.iter().enumerate() {
        if let Some(&later) = places.get(entry + 16) {
            prefetch_near(table.as_ptr().wrapping_add(home(later)).cast());
        }
        let mut slot = home(place);
        links[entry] = loop {
            match (table[slot] as usize).checked_sub(1) {
                None => break 0,
                Some(latest) if places[latest] == place => {
                    links[latest] |= entry as u32;
                    break LATER;
                }
                Some(_) => slot = (slot + 1) & mask,
            }
        };
        table[slot] = entry as u32 + 1;
    }

    // The table now takes the lists. Which list an entry joins is too random to branch on.
    let (listed, firsts) = table.split_at_mut(places.len() + 1);
    let (mut alone, mut chains) = (0, 0);
    for (entry, &link) in (0..).zip(&*links) {
        (listed[alone], firsts[chains]) = (entry, entry);
        alone += usize::from(link == 0);
        chains += usize::from((1..LATER).contains(&link));
    }
    let mut len = alone;
    for &first in &firsts[..chains] {
        let mut entry = first;
        loop {
            (listed[len], entry, len) = (entry, links[entry as usize] & !LATER, len + 1);
            if entry == 0 {
                break;
            }
        }
    }
    listed[..len].split_at(alone).into()
}
