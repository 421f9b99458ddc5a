//! Kernels on memory that ends at an inaccessible page, so that a stray read faults too.

use std::{collections::BTreeSet, fmt::Debug, io, marker::PhantomData, os::fd::AsRawFd, ptr};

use bytemuck::Pod;
use half::f16;
use stridewise::{kernels::KernelError, prelude::*};
use stridewise_testkit::{Rng, arrange, buffer_len, offsets, seed};
use stridewise_tests::{buffer::*, settings::*};

fn page_size() -> usize {
    // SAFETY: it only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// A mapping in which only the pages that hold an element are accessible.
struct Guarded<T> {
    mapping: *mut u8,
    bytes: usize,
    origin: usize,
    layout: Layout,
    element: PhantomData<T>,
}

impl<T: Pod> Guarded<T> {
    /// The span, which starts at offset 0, touches the end of a page or else the start of one.
    fn new(layout: &Layout, at_end: bool) -> Self {
        let (page, span) = (page_size(), buffer_len(layout) * size_of::<T>());
        let bytes = span.next_multiple_of(page) + 2 * page;
        let origin = if at_end { bytes - page - span } else { page };
        let page_of = |offset: isize| (origin + offset as usize * size_of::<T>()) / page;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, and each page that is opened lies inside it.
        let mapping = unsafe {
            let mapping = libc::mmap(ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED);
            for used in offsets(layout).into_iter().map(page_of).collect::<BTreeSet<_>>() {
                let access = libc::PROT_READ | libc::PROT_WRITE;
                assert_eq!(libc::mprotect(mapping.byte_add(used * page), page, access), 0);
            }
            mapping.cast()
        };
        Guarded { mapping, bytes, origin, layout: layout.clone(), element: PhantomData }
    }

    fn view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: the elements are in open pages of the mapping, which start as zeroes.
        unsafe {
            ViewMut::from_raw_parts(self.mapping.add(self.origin).cast(), self.layout.clone())
        }
        .unwrap()
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        // SAFETY: no view outlives `self`.
        unsafe { libc::munmap(self.mapping.cast(), self.bytes) };
    }
}

#[test]
fn the_guards_are_inaccessible() {
    let (_reader, writer) = io::pipe().unwrap();
    // SAFETY: the system reports an address that it cannot read.
    let readable = |byte: *mut u8| unsafe { libc::write(writer.as_raw_fd(), byte.cast(), 1) } == 1;
    for (at_end, inside, outside) in [(false, 0, -1), (true, 9, 10)] {
        let mut memory = Guarded::<u8>::new(&Layout::row_major([10]).unwrap(), at_end);
        let first = memory.view_mut().base_ptr_mut();
        assert!(
            readable(first.wrapping_offset(inside)) && !readable(first.wrapping_offset(outside))
        );
    }
}

/// Dense, arranged at random, or as rows with an inaccessible page between each two.
fn layout_of<T>(shape: &[usize], rng: &mut Rng) -> Layout {
    match (rng.u8(..3), shape) {
        (0, _) => arrange(shape, rng),
        (1, &[2..200, columns]) => {
            let pitch = (columns * size_of::<T>()).next_multiple_of(page_size()) + page_size();
            Layout::padded(shape, [pitch / size_of::<T>()]).unwrap()
        }
        _ => Layout::row_major(shape).unwrap(),
    }
}

type Kernel<T, U> = fn(Setting, &View<'_, T>, usize, ViewMut<'_, U>) -> Result<(), KernelError>;

/// The output's extent along the axis, if it has that axis, given the input's.
type Extent = fn(usize) -> Option<usize>;

const SAME: Extent = Some;
const REDUCED: Extent = |_| None;
const DOUBLED: Extent = |extent| Some(2 * extent);

/// Compares a kernel between guarded operands with the same one in ordinary memory.
fn check<T: Pod, U: Pod + Debug>(value: fn(&mut Rng) -> T, extent: Extent, kernel: Kernel<T, U>) {
    let rng = &mut Rng::with_seed(seed() + size_of::<(T, U)>() as u64);
    for round in 0..24 {
        let (mut shape, mut axis) = random_shape_and_axis(rng, 6000);
        if round % 2 == 0 || shape.contains(&0) {
            (shape, axis) = (vec![rng.usize(2..20), rng.usize(20..200)], rng.usize(..2));
            rng.shuffle(&mut shape);
        }
        let layout = layout_of::<T>(&shape, rng);
        let mut ordinary = Strided::with_layout(&layout, rng);
        ordinary.fill(|| value(rng));
        shape.splice(axis..=axis, extent(shape[axis]));
        let mut expected = Strided::output(&shape, rng);
        kernel(settings()[0], &ordinary.view(), axis, expected.view_mut()).unwrap();
        let expected = expected.values();
        for at_end in [false, true] {
            let mut input = Guarded::new(&layout, at_end);
            let mut output = Guarded::new(&layout_of::<U>(&shape, rng), at_end);
            input.view_mut().iter_mut().zip(ordinary.values()).for_each(|(to, from)| *to = from);
            // One thread is enough, with and without streaming.
            for setting in settings().into_iter().map(|it| Setting { threads: Threads::ONE, ..it })
            {
                kernel(setting, &input.view_mut().view(), axis, output.view_mut()).unwrap();
                let taken =
                    output.view_mut().into_iter().map(|it| std::mem::replace(it, U::zeroed()));
                assert_same_bits(&taken.collect::<Vec<U>>(), &expected, &layout);
            }
        }
    }
}

/// The mover's blocks run on from each of these short lines into the next, which the last one lacks.
#[test]
fn a_few_channels_of_bytes() -> Result<(), KernelError> {
    for (channels, pixels) in (9..16).zip((96..).step_by(5)) {
        let planes = Tensor::from_fn([channels, pixels], |at| (at[0] * 17 + at[1]) as u8)?;
        let mut packed = Guarded::<u8>::new(&Layout::column_major([channels, pixels])?, true);
        planes.copy_into(packed.view_mut())?;
        assert_eq!(packed.view_mut().view().to_tensor()?, planes);
    }
    Ok(())
}

/// A row for each kernel: its input's values, and its output's type and extent.
macro_rules! guarded {
    (|$input:ident, $view:ident, $axis:ident, $output:ident| $($value:expr => $result:ty, $extent:expr, $call:expr;)*) => {$(
        check::<_, $result>($value, $extent, |setting, view, $axis, $output| {
            let ($input, $view) = (setting.on(view), view);
            let _ = ($view, $axis);
            $call.map(drop)
        });
    )*};
}

#[test]
fn copies_maps_and_casts() {
    guarded! { |input, view, axis, output|
        random_bits::<u8> => u8, SAME, input.copy_into(output);
        random_bits::<u16> => u16, SAME, input.copy_into(output);
        moderate::<f32> => f32, SAME, input.copy_into(output);
        random_bits::<u64> => u64, SAME, input.copy_into(output);
        random_bits::<u8> => f32, SAME, input.cast_into(output);
        moderate::<f16> => f32, SAME, input.cast_into(output);
        moderate::<f32> => f16, SAME, input.cast_into(output);
        moderate::<f32> => f32, SAME, (input, input).map_into(output, |(a, b)| a * b);
    }
}

#[test]
fn lanes_reductions_and_scans() {
    guarded! { |input, view, axis, output|
        moderate::<f32> => f32, SAME,
            input.map_lanes_into(axis, output.shape()[axis], output, |from, to: &mut [f32]| to.copy_from_slice(from));
        random_bits::<u8> => u8, SAME, input.copy_into(output)?.map_lanes_in_place(axis, <[u8]>::reverse);
        random_bits::<u8> => i128, REDUCED, input.sum_into(axis, output);
        moderate::<f32> => f64, REDUCED, input.sum_into(axis, output);
        moderate::<f32> => i128, REDUCED, input.argmax_into(axis, output);
        moderate::<f32> => f32, SAME, input.cumsum_into(axis, output);
        random_bits::<u8> => i128, SAME, input.scan_into(ops::Sum, axis, ScanMode::ReverseExclusive, output);
    }
}

/// A vector over a block's row runs on into the next, but never past the last.
#[test]
fn stacks_of_blocks() -> Result<(), KernelError> {
    let rng = &mut Rng::with_seed(seed());
    for shape in [[600, 2, 2], [171, 4, 3], [70, 3, 17], [9, 40, 70]] {
        let plain = Tensor::from_fn(shape, |_| rng.u8(..))?;
        let mut memory = Guarded::<u8>::new(plain.layout(), true);
        let guarded = plain.copy_into(memory.view_mut())?;
        for setting in settings() {
            let view = guarded.view();
            assert_eq!(setting.on(&view).sum(1)?, plain.sum(1)?);
            assert_eq!(setting.on(&view).argmax(1)?, plain.argmax(1)?);
            assert_eq!(setting.on(&view).cumsum(1)?, plain.cumsum(1)?);
        }
    }
    Ok(())
}

#[test]
fn sorts_and_selections() {
    use SortOrder::{Ascending, Descending};

    guarded! { |input, view, axis, output|
        moderate::<f32> => f32, SAME, input.sort_into(axis, Ascending, output);
        random_bits::<u8> => u8, SAME, input.copy_into(output)?.sort_in_place(axis, Descending);
        moderate::<f32> => u32, SAME, input.argsort_into(axis, Descending, output);
        moderate::<f32> => f32, SAME, view.to_tensor()?.sort_with_values(axis, Ascending, input.copy_into(output)?);
        moderate::<f32> => f32, |_| Some(1), input.top_k_into(axis, 1, output, discard::<u32>(view.len() / view.shape()[axis]));
        moderate::<f32> => f64, REDUCED, input.median_into(axis, output);
    }
}

/// Picks the first or the last element of any axis, so that an input can be its own indices.
fn either_end(rng: &mut Rng) -> i32 {
    rng.i32(-1..=0)
}

/// As much padding as the axis is long, and none elsewhere.
fn doubling(shape: &[usize], axis: usize) -> Vec<(usize, usize)> {
    let mut widths = vec![(0, 0); shape.len()];
    widths[axis] = (shape[axis] / 2, shape[axis].div_ceil(2));
    widths
}

#[test]
fn moves() {
    guarded! { |input, view, axis, output|
        random_bits::<u8> => u8, SAME,
            input.take_into(axis, View::from(&(0..view.shape()[axis]).collect::<Vec<_>>()[..]).flip(0)?, output);
        either_end => i32, SAME, input.take_along_axis_into(axis, view, output);
        either_end => i32, SAME, input.copy_into(output)?.scatter_along_axis(axis, view, view);
        either_end => i32, SAME, input.copy_into(output)?.scatter_add_along_axis(axis, view, view);
        moderate::<f32> => f32, DOUBLED, concatenate_into(axis, &[input, input], output);
        moderate::<f32> => f32, DOUBLED, input.pad_into(&doubling(view.shape(), axis), PadMode::Wrap, output);
        random_bits::<u8> => u8, DOUBLED, input.pad_into(&doubling(view.shape(), axis), PadMode::Reflect, output);
    }
}
