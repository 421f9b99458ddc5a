//! Element-wise work in logical order, with no plan, heap or thread. Operand 0 is the output.

use std::ptr;

use stridewise_index::plumbing::stepped;

use super::address::Address;
use super::feeder::Feeder;
use super::outlet::Outlet;
use super::stores::Stores;
use crate::engine::arch::Isa;
use crate::engine::mover::{Stride, copy_rectangle, copy_run};
use crate::engine::plan::plane::{Loops, MOST_INPUTS, OPERANDS, Plane, Strided, axis_loop};
use crate::engine::tuning::{CACHED_BYTES, TINY_LEN};

/// Operands of one shape, or broadcast to it.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'o> {
    pub strided: &'o [Strided<'o>],
    /// The first element of each input.
    pub firsts: &'o [Address],
    /// The outlet's offset at the first position.
    pub base: isize,
    pub outlet: &'o Outlet<'o>,
}

impl Operands<'_> {
    /// Where an input's element lies. Inputs count from 0.
    #[inline(always)]
    pub(crate) fn input(&self, input: usize, offsets: &[isize; OPERANDS]) -> *const u8 {
        self.firsts[input].bytes(offsets[input + 1], self.strided[input + 1].width)
    }
}

/// Makes a [`copy`] of `len` elements if they are a few, or one short run on both sides, and says whether it did.
///
/// # Safety
/// As for [`copy`], but that there may be none.
#[inline(always)]
pub(crate) unsafe fn copy_if_small(
    strided @ [to, from]: &[Strided<'_>; 2],
    len: usize,
    (source, target): (*const u8, *mut u8),
    isa: impl FnOnce() -> Isa,
) -> bool {
    let (bytes, mut inside) = (len.saturating_mul(to.width), 1);
    if len == 0 || bytes > CACHED_BYTES {
        return false;
    }
    let mut axes = to.shape.iter().zip(to.strides.iter().zip(from.strides)).rev();
    let is_one_run = axes.all(|(&extent, (&to, &from))| {
        let follows = extent == 1 || (to == inside && from == inside);
        inside = inside.wrapping_mul(extent as isize);
        follows
    });
    // SAFETY: either way copies the caller's elements.
    unsafe {
        if is_one_run {
            copy_run(source, target, bytes);
        } else if len <= TINY_LEN {
            copy(strided, source, target, isa());
        }
    }
    is_one_run || len <= TINY_LEN
}

/// Copies between strides of one shape, which is not empty.
///
/// # Safety
/// The elements from `source` are readable, with no uninitialised byte. Those from `target` are
/// writable, and apart from them.
#[inline(always)]
pub(crate) unsafe fn copy(
    strided: &[Strided<'_>; 2],
    source: *const u8,
    target: *mut u8,
    isa: Isa,
) {
    let (plane, width) = (Plane::of(strided), strided[0].width);
    for_each_plane(strided, plane.axes, &mut |[to, from, ..]| {
        let offset = |elements: isize| elements.wrapping_mul(width as isize);
        // SAFETY: this is one plane of the caller's elements.
        unsafe {
            copy_one(
                &plane,
                source.wrapping_offset(offset(from)),
                target.wrapping_offset(offset(to)),
                width,
                isa,
            )
        }
    });
}

/// # Safety
/// As for [`copy`], for one plane.
#[inline]
pub(super) unsafe fn copy_one(
    plane: &Plane,
    source: *const u8,
    target: *mut u8,
    width: usize,
    isa: Isa,
) {
    let stride = |each: Loops| {
        let [to, from] = [0, 1].map(|operand| each.strides[operand].wrapping_mul(width as isize));
        Stride { count: each.extent, from, to }
    };
    // SAFETY: the caller's duties.
    unsafe {
        copy_rectangle(source, target, [stride(plane.rows), stride(plane.columns)], width, isa)
    }
}

/// Calls `visit` with the offsets of each position of all but the last `inside` axes.
#[inline(always)]
fn for_each_plane(
    strided: &[Strided<'_>],
    inside: usize,
    visit: &mut impl FnMut([isize; OPERANDS]),
) {
    fn nested(
        strided: &[Strided<'_>],
        axes: [usize; 2],
        offsets: [isize; OPERANDS],
        visit: &mut dyn FnMut([isize; OPERANDS]),
    ) {
        let [inside, outermost] = axes;
        let each = axis_loop(strided, outermost);
        for index in 0..each.extent {
            match stepped(offsets, each.strides, index) {
                offsets if outermost == inside => visit(offsets),
                offsets => nested(strided, [inside, outermost - 1], offsets, visit),
            }
        }
    }
    match strided[0].shape.len() {
        rank if rank == inside => visit([0; OPERANDS]),
        rank => nested(strided, [inside, rank - 1], [0; OPERANDS], visit),
    }
}

/// Writes every position of operands that are not empty. `plane` is theirs.
///
/// # Safety
/// The inputs are readable, have no uninitialised byte and are what the outlet takes. Their
/// positions are the outlet's, and nothing else writes those.
#[inline]
pub(crate) unsafe fn run(operands: &Operands<'_>, plane: &Plane, isa: Isa) {
    let mut stores = Stores::plain(isa);
    // SAFETY: the planes cover the positions once.
    for_each_plane(operands.strided, plane.axes, &mut |offsets| unsafe {
        run_plane(operands, plane, offsets, &mut stores)
    });
}

/// # Safety
/// As for [`run`], for the plane at `offsets`, and for as long as `stores` lives.
#[inline]
pub(crate) unsafe fn run_plane(
    operands: &Operands<'_>,
    plane: &Plane,
    offsets: [isize; OPERANDS],
    stores: &mut Stores<'_>,
) {
    let (outlet, first, isa) = (operands.outlet, operands.base + offsets[0], stores.isa);
    if let Some(output) = outlet.memory() {
        let target = output.bytes(first, outlet.value_bytes);
        // SAFETY: such an outlet takes its one input's bytes.
        return unsafe {
            copy_one(plane, operands.input(0, &offsets), target, outlet.value_bytes, isa)
        };
    }
    let mut inputs = [(ptr::null(), 0); MOST_INPUTS];
    let inputs = &mut inputs[..operands.firsts.len()];
    for (number, input) in inputs.iter_mut().enumerate() {
        *input = (operands.input(number, &offsets), operands.strided[number + 1].width);
    }
    let feeder = Feeder { plane, first, inputs, is_ordered: outlet.is_ordered, isa };
    // SAFETY: the caller vouches for the plane, whose positions are each given once.
    unsafe { feeder.feed(&mut |runs, feeds| outlet.put_runs(stores, runs, feeds)) }
}
