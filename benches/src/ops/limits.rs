//! The limits: the quickest ways that we know to move the same bytes with no layout to follow.

use std::{borrow::Cow, cell::RefCell, hint::black_box};

use anyhow::Result;
use bytemuck::Pod;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use crate::{
    bench::Setting,
    data::{Source, Target, Value},
    race::Race,
};

const LINE: usize = 64;

/// Calls `work`, compiled for this processor. Mark it `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    dispatch!(Level::new(), _ => work())
}

/// Where the first whole cache line of `bytes` starts.
fn first_line(bytes: &[u8]) -> usize {
    (bytes.as_ptr().addr().wrapping_neg() % LINE).min(bytes.len())
}

/// A copy that bypasses the cache, and so need not read the lines that it overwrites.
///
/// # Safety
/// The processor has AVX.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
unsafe fn stream(from: &[u8], to: &mut [u8]) {
    use std::arch::x86_64::{__m256i, _mm_sfence, _mm256_stream_si256};

    let (head, rest) = to.split_at_mut(first_line(to));
    let (_, vectors, tail) = bytemuck::pod_align_to_mut::<u8, __m256i>(rest);
    for (place, bytes) in vectors.iter_mut().zip(from[head.len()..].as_chunks::<32>().0) {
        // SAFETY: the place is aligned and ours, and the fence comes before it is used again.
        unsafe { _mm256_stream_si256(place, bytemuck::cast(*bytes)) };
    }
    _mm_sfence();
    head.copy_from_slice(&from[..head.len()]);
    tail.copy_from_slice(&from[from.len() - tail.len()..]);
}

/// A copy between slices of one length.
type Copier = fn(&[u8], &mut [u8]);

/// Those that this processor has.
fn copiers() -> Vec<Copier> {
    let memcpy = |from: &[u8], to: &mut [u8]| to.copy_from_slice(from);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        // SAFETY: the processor has AVX.
        return vec![memcpy, |from, to| unsafe { stream(from, to) }];
    }
    vec![memcpy]
}

/// The best flat copy with as much traffic as reading `input_bytes` and writing `target`. It uses
/// the contenders' own buffers if they are long enough.
pub fn copy<'a, T: Value, U: Pod>(
    race: &mut Race<'a>,
    input_bytes: usize,
    source: &'a Source<T>,
    target: &'a RefCell<Target<U>>,
) -> Result<()> {
    let output_bytes = size_of_val(target.borrow_mut().buffer());
    let bytes = (input_bytes + output_bytes) / 2;
    for copier in copiers() {
        let input: &[u8] = bytemuck::cast_slice(source.buffer());
        let input = input.get(..bytes).map_or_else(|| Cow::Owned(vec![1; bytes]), Cow::Borrowed);
        let mut longer = (output_bytes < bytes).then(|| vec![1; bytes]);
        let work = move |setting: &Setting, target: &mut Target<U>| {
            let own = bytemuck::cast_slice_mut(target.buffer());
            let output = &mut black_box(longer.as_deref_mut()).unwrap_or(own)[..bytes];
            // On Zen 3, memcpy is ten times slower if the target is just past the source within a
            // page. That is no limit of memory's, so such a pair is moved a line apart.
            let lead = output.as_ptr().addr().wrapping_sub(input.as_ptr().addr()) % 4096;
            let skip = if bytes >= 2048 && (1..32).contains(&lead) { LINE } else { 0 };
            setting.in_pieces(bytes, &mut output[skip..], |start, piece| {
                copier(&input[start..][..piece.len()], piece)
            });
            Ok(())
        };
        race.checked("limit", target, work, |_| copies_right(copier))?;
    }
    Ok(())
}

/// A limit that left bytes out would flatter itself.
fn copies_right(copier: Copier) -> bool {
    let (from, mut to) = (Vec::from_iter(1..=u8::MAX), [0; 300]);
    copier(&from, &mut to[3..][..from.len()]);
    to[3..][..from.len()] == from
}

/// The exclusive or of `bytes`, read as `STREAMS` far-apart parts side by side. Memory can serve
/// several streams faster than one.
fn fold_streams<const STREAMS: usize>(bytes: &[u8]) -> u8 {
    let (head, rest) = bytes.split_at(first_line(bytes));
    let (lines, _) = rest.as_chunks::<LINE>();
    let len = lines.len() / STREAMS;
    let parts: [_; STREAMS] = std::array::from_fn(|stream| &lines[stream * len..][..len]);
    let folded: [u8; LINE] = dispatch!(Level::new(), simd => {
        let mut all = u8x64::splat(simd, 0);
        for at in 0..len {
            for part in parts {
                all ^= u8x64::from_slice(simd, &part[at]);
            }
        }
        all.into()
    });
    let fold = |bytes: &[u8]| bytes.iter().fold(0, |all, byte| all ^ byte);
    fold(head) ^ fold(&folded) ^ fold(&rest[STREAMS * len * LINE..])
}

/// The best read of the lines that `source` touches, and then a fill of `result_bytes`.
pub fn read<'a, T: Value>(
    race: &mut Race<'a>,
    source: &'a Source<T>,
    result_bytes: usize,
) -> Result<()> {
    let bytes: &[u8] = bytemuck::cast_slice(source.touched());
    let expected = bytes.iter().fold(0, |all, byte| all ^ byte);
    for fold in [fold_streams::<1>, fold_streams::<4>] {
        let work = move |setting: &Setting, results: &mut Vec<u8>| {
            setting.in_pieces(bytes.len(), &mut vec![(); bytes.len()], |start, piece| {
                black_box(fold(black_box(&bytes[start..][..piece.len()])));
            });
            setting.in_pieces(result_bytes, black_box(results), |_, piece| piece.fill(0));
            Ok(())
        };
        let results = RefCell::new(vec![1; result_bytes]);
        race.checked("limit", results, work, |_| fold(bytes) == expected)?;
    }
    Ok(())
}
