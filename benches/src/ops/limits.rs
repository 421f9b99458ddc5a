//! The limits: the same traffic on flat slices, with the widest vectors that the processor has.

use std::hint::black_box;

use anyhow::Result;

use crate::{
    bench::Bench,
    data::{Source, Value},
};

/// Calls `work`, compiled for this processor. Mark it `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => work())
}

/// A memcpy with as much traffic as reading the lines that `source` touches and writing `output`.
pub fn memcpy<T: Value, U: bytemuck::Pod>(
    bench: &mut Bench<'_>,
    source: &Source<T>,
    output: &mut [U],
) -> Result<()> {
    memcpy_of(bench, size_of_val(source.touched()), source, output)
}

/// [`memcpy`] for inputs of `input_bytes` in all.
pub fn memcpy_of<T: Value, U: bytemuck::Pod>(
    bench: &mut Bench<'_>,
    input_bytes: usize,
    source: &Source<T>,
    output: &mut [U],
) -> Result<()> {
    let (read, written): (&[u8], &mut [u8]) =
        (bytemuck::cast_slice(source.buffer()), bytemuck::cast_slice_mut(output));
    let bytes = (input_bytes + written.len()) / 2;
    let (longer_input, mut longer_output);
    let read = if read.len() >= bytes {
        read
    } else {
        longer_input = vec![1; bytes];
        &longer_input
    };
    let written = if written.len() >= bytes {
        &mut written[..bytes]
    } else {
        longer_output = vec![1; bytes];
        &mut longer_output
    };
    // On Zen 3, memcpy is ten times slower if the target is just past the source within a page.
    // That is no limit of memory's, so such a pair is moved a line apart.
    let lead = written.as_ptr().addr().wrapping_sub(read.as_ptr().addr()) % 4096;
    let skip = if bytes >= 2048 && (1..32).contains(&lead) { 64 } else { 0 };
    let written = &mut written[skip..];
    bench.time("limit", |setting| {
        setting.in_pieces(bytes, written, |start, piece| {
            piece.copy_from_slice(&read[start..][..piece.len()])
        });
    })
}

/// One read of the lines that `source` touches.
pub fn read<T: Value>(bench: &mut Bench<'_>, source: &Source<T>) -> Result<()> {
    let bytes: &[u8] = bytemuck::cast_slice(source.touched());
    bench.time("limit", |setting| {
        setting.in_pieces(bytes.len(), &mut vec![(); bytes.len()], |start, piece| {
            let piece = black_box(&bytes[start..][..piece.len()]);
            black_box(vectorised(
                #[inline(always)]
                || piece.iter().fold(0, |all, byte| all ^ byte),
            ));
        });
    })
}
