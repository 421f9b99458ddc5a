//! Counting a mask, and packing the elements that it keeps.

use bytemuck::{Pod, cast_slice};
use fearless_simd::SimdBase;

use crate::engine::tuning::STREAM_AHEAD_BYTES;
use crate::engine::{Isa, Vectors, prefetch_ahead, with_simd};

pub(crate) fn count(isa: Isa, mask: &[bool]) -> usize {
    let bytes = cast_slice::<bool, u8>(mask);
    with_simd!(isa, |_simd| {
        let mut count = 0;
        // The sum of 128 ones fits a byte.
        for piece in bytes.chunks(128 * 32) {
            let (rows, rest) = piece.as_chunks::<32>();
            let mut sums = [0_u8; 32];
            for row in rows {
                for (sum, &bit) in sums.iter_mut().zip(row) {
                    *sum = sum.wrapping_add(bit);
                }
            }
            count += sums.iter().chain(rest).map(|&sum| usize::from(sum)).sum::<usize>();
        }
        count
    })
}

#[inline(always)]
fn bits_of_eight(entries: [bool; 8]) -> u64 {
    // The product has the lowest bit of each byte in its highest byte.
    u64::from_le_bytes(bytemuck::must_cast(entries)).wrapping_mul(0x0102_0408_1020_4080) >> 56
}

/// Up to 64 entries as bits, with the first lowest.
#[inline]
pub(crate) fn bits_of(mask: &[bool]) -> u64 {
    let (eights, rest) = mask.as_chunks::<8>();
    let last = rest.iter().rev().fold(0, |bits, &entry| bits << 1 | u64::from(entry));
    eights.iter().rev().fold(last, |bits, &eight| bits << 8 | bits_of_eight(eight))
}

/// Packs the kept elements at the front of a room as large as all of them, and returns their bytes.
/// Both may lie at any alignment.
pub(crate) type Pack = fn(Isa, &[bool], &[u8], &mut [u8]) -> usize;

pub(crate) fn packer(width: usize) -> Option<Pack> {
    Some(match width {
        1 => |_, mask, elements, room| one_by_one::<1>(mask, elements, room),
        2 => |_, mask, elements, room| one_by_one::<2>(mask, elements, room),
        4 => {
            |isa, mask, elements, room| with_simd!(isa, |simd| of_words(simd, mask, elements, room))
        }
        8 => |isa, mask, elements, room| {
            with_simd!(isa, |simd| of_long_words(simd, mask, elements, room))
        },
        _ => return None,
    })
}

/// Writes every element and steps past those that are kept, since a branch would be mispredicted.
#[inline(always)]
fn one_by_one<const WIDTH: usize>(mask: &[bool], elements: &[u8], room: &mut [u8]) -> usize {
    let (places, mut kept) = (room.as_chunks_mut::<WIDTH>().0, 0);
    for (&element, &keeps) in elements.as_chunks::<WIDTH>().0.iter().zip(mask) {
        places[kept] = element;
        kept += usize::from(keeps);
    }
    kept * WIDTH
}

#[inline(always)]
fn of_words<S: Vectors>(simd: S, mask: &[bool], elements: &[u8], room: &mut [u8]) -> usize {
    in_vectors::<S, S::u32s, 4>(simd, mask, elements, room)
}

#[inline(always)]
fn of_long_words<S: Vectors>(simd: S, mask: &[bool], elements: &[u8], room: &mut [u8]) -> usize {
    in_vectors::<S, S::u64s, 8>(simd, mask, elements, room)
}

#[inline(always)]
fn in_vectors<S: Vectors, V: SimdBase<S, Element: Pod, ByteVector = S::u8s>, const WIDTH: usize>(
    simd: S,
    mask: &[bool],
    elements: &[u8],
    room: &mut [u8],
) -> usize {
    if const { S::IS_OLDEST || V::LEN < 4 } {
        return one_by_one::<WIDTH>(mask, elements, room);
    }
    let ((eights, rest), bytes, mut kept) = (mask.as_chunks::<8>(), V::LEN * WIDTH, 0);
    for (eight, elements) in eights.iter().zip(elements.chunks_exact(8 * WIDTH)) {
        prefetch_ahead(elements, 2 * STREAM_AHEAD_BYTES as isize);
        let mut bits = bits_of_eight(*eight);
        for vector in elements.chunks_exact(bytes) {
            let chosen = bits & ((1 << V::LEN) - 1);
            simd.chosen_first(V::from_bytes(simd.load(vector)), chosen)
                .to_bytes()
                .store_slice(&mut room[kept..][..bytes]);
            (kept, bits) = (kept + chosen.count_ones() as usize * WIDTH, bits >> V::LEN);
        }
    }
    kept + one_by_one::<WIDTH>(rest, &elements[eights.len() * 8 * WIDTH..], &mut room[kept..])
}
