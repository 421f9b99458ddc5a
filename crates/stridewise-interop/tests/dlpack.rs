//! Imports from a producer written here, and exports read as a C consumer would read them.

use std::{
    ptr::{NonNull, null_mut},
    slice,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use dlpark::{DlpackFlags, ffi::*};
use proptest::prelude::*;
use stridewise_interop::{dlpack::*, *};
use stridewise_testkit::{any_layout, buffer_len, config, offsets};

/// Another library's `int32` tensor of 0 to 5, in both forms, whose deleter only counts its calls.
struct Producer {
    data: [i32; 6],
    shape: [i64; 2],
    strides: [i64; 2],
    deleted: AtomicUsize,
}

type Managed = DLManagedTensorVersioned;

/// # Safety
/// The context is an `AtomicUsize`.
unsafe extern "C" fn count_versioned(managed: *mut Managed) {
    // SAFETY: the caller's duty.
    unsafe { &*(*managed).manager_ctx.cast::<AtomicUsize>() }.fetch_add(1, Relaxed);
}

/// # Safety
/// The context is an `AtomicUsize`.
unsafe extern "C" fn count_legacy(managed: *mut DLManagedTensor) {
    // SAFETY: the caller's duty.
    unsafe { &*(*managed).manager_ctx.cast::<AtomicUsize>() }.fetch_add(1, Relaxed);
}

impl Producer {
    fn new(shape: [i64; 2], strides: [i64; 2]) -> Self {
        Producer { data: [0, 1, 2, 3, 4, 5], shape, strides, deleted: AtomicUsize::new(0) }
    }

    fn rows() -> Self {
        Producer::new([2, 3], [3, 1])
    }

    fn managed(&mut self) -> Managed {
        let dl_tensor = DLTensor {
            data: (&raw mut self.data).cast(),
            device: DLDevice { device_type: DLDeviceType(1), device_id: 0 },
            ndim: 2,
            dtype: dtype(0, 32, 1),
            shape: (&raw mut self.shape).cast(),
            strides: (&raw mut self.strides).cast(),
            byte_offset: 0,
        };
        Managed {
            version: DLPackVersion { major: 1, minor: 0 },
            manager_ctx: (&raw mut self.deleted).cast(),
            deleter: Some(count_versioned),
            flags: DlpackFlags::empty(),
            dl_tensor,
        }
    }

    /// What `work` makes of the tensor after `edit`, which must be the same for both forms. Each
    /// deleter must be called once, and not before `work` is done.
    fn import<R: PartialEq + std::fmt::Debug>(
        &mut self,
        edit: impl Fn(&mut DLTensor),
        work: impl Fn(&mut DlpackTensor) -> Result<R, InteropError>,
    ) -> Result<R, String> {
        let mut versioned = self.managed();
        edit(&mut versioned.dl_tensor);
        let Managed { dl_tensor, manager_ctx, .. } = versioned;
        let mut legacy = DLManagedTensor { dl_tensor, manager_ctx, deleter: Some(count_legacy) };
        // Borrowing the field itself would invalidate the pointer that the deleters have.
        // SAFETY: the context is that field, which outlives this call.
        let deleted = unsafe { &*manager_ctx.cast::<AtomicUsize>() };
        let finish = |imported: Result<DlpackTensor, InteropError>| {
            let result = imported.and_then(|mut tensor| {
                let result = work(&mut tensor);
                assert_eq!(deleted.load(Relaxed), 0);
                result
            });
            assert_eq!(deleted.swap(0, Relaxed), 1);
            result.map_err(|error| error.to_string())
        };
        let result = finish(import(&mut versioned));
        // SAFETY: the struct and its memory outlive the import, and are not used meanwhile.
        let imported = unsafe { DlpackTensor::from_legacy(NonNull::from(&mut legacy).cast()) };
        assert_eq!(finish(imported), result);
        result
    }

    fn elements(&mut self, edit: impl Fn(&mut DLTensor)) -> Result<Vec<i32>, String> {
        self.import(edit, |tensor| Ok(tensor.view()?.iter().copied().collect()))
    }
}

fn import(managed: &mut Managed) -> Result<DlpackTensor, InteropError> {
    // SAFETY: in every test the struct and its producer outlive the import.
    unsafe { DlpackTensor::from_versioned(NonNull::from(managed).cast()) }
}

fn dtype(code: u8, bits: u8, lanes: u16) -> DLDataType {
    DLDataType { code: DLDataTypeCode(code), bits, lanes }
}

#[test]
fn strides_and_the_byte_offset_are_followed() {
    let check = |shape, strides, edit: fn(&mut DLTensor), expected: &[i32]| {
        assert_eq!(Producer::new(shape, strides).elements(edit).unwrap(), expected);
    };
    check([3, 2], [1, 3], |_| {}, &[0, 3, 1, 4, 2, 5]);
    check([3, 2], [1, 3], |tensor| tensor.strides = null_mut(), &[0, 1, 2, 3, 4, 5]);
    check([2, 2], [0, -2], |tensor| tensor.byte_offset = 20, &[5, 3, 5, 3]);
    check([1, 2], [i64::MIN, 1], |_| {}, &[0, 1]);
    check([5, 0], [i64::MAX, i64::MIN], |tensor| tensor.data = null_mut(), &[]);
    check([5, 0], [1, 1], |tensor| tensor.byte_offset = 1, &[]);
    let scalar = |tensor: &mut DLTensor| {
        (tensor.ndim, tensor.shape, tensor.strides) = (0, null_mut(), null_mut());
        tensor.byte_offset = 8;
    };
    check([0, 0], [0, 0], scalar, &[2]);
}

#[test]
fn pinned_and_managed_memory_is_read_like_the_cpus() {
    for kind in 1..=18 {
        let device = DLDevice { device_type: DLDeviceType(kind), device_id: 1 };
        let found = Producer::rows().elements(|tensor| tensor.device = device);
        assert_eq!(found.ok(), [1, 3, 11, 13].contains(&kind).then(|| Vec::from_iter(0..6)));
    }
}

#[test]
fn each_refusal_names_its_cause_and_still_deletes() {
    let check = |edit: fn(&mut DLTensor), expected: &str| {
        let message = Producer::rows().elements(edit).unwrap_err();
        assert!(message.contains(expected), "{message}");
    };
    check(
        |tensor| tensor.device = DLDevice { device_type: DLDeviceType(2), device_id: 3 },
        "on CUDA device 3 (DLPack device type 2)",
    );
    check(|tensor| tensor.device.device_type = DLDeviceType(99), "device type 99");
    check(|tensor| tensor.dtype = dtype(2, 32, 1), "holds float32, not int32");
    check(|tensor| tensor.dtype = dtype(5, 64, 1), "(complex) with 64 bits");
    check(|tensor| tensor.dtype = dtype(0, 32, 4), "32 bits and 4 lanes");
    check(|tensor| tensor.dtype = dtype(0, 4, 1), "(int) with 4 bits");
    check(|tensor| tensor.byte_offset = 2, "not aligned to 4 bytes");
    check(|tensor| tensor.byte_offset = u64::MAX, "byte offset of 18446744073709551615");
    check(|tensor| tensor.ndim = -1, "rank of -1");
    check(|tensor| tensor.ndim = 65, "rank 65 is above");
    check(|tensor| tensor.shape = null_mut(), "needs a shape pointer");
    check(|tensor| tensor.data = null_mut(), "needs a data pointer");

    let refusal = |shape, strides| Producer::new(shape, strides).elements(|_| {}).unwrap_err();
    assert!(refusal([2, -3], [3, 1]).contains("extent of -3"));
    let huge = isize::MAX as i64;
    assert!(refusal([huge, 2], [0, 0]).contains("multiply to more than"));
    assert!(refusal([3, 1], [huge, 1]).contains("reaches outside isize"));
    assert!(refusal([2, 1], [huge / 2, 1]).contains("span more than isize::MAX bytes"));
}

#[test]
fn only_the_major_version_must_match() {
    for (major, minor, readable) in [(1, 99, true), (2, 0, false), (0, 8, false)] {
        let mut producer = Producer::rows();
        let mut managed = Managed { version: DLPackVersion { major, minor }, ..producer.managed() };
        let refusal = InteropError::UnsupportedVersion { major, minor };
        assert_eq!(import(&mut managed).err(), (!readable).then_some(refusal));
        assert_eq!(producer.deleted.into_inner(), 1);
    }
}

#[test]
fn a_tensor_may_have_no_deleter() -> Result<(), InteropError> {
    let mut producer = Producer::rows();
    let mut managed = Managed { deleter: None, ..producer.managed() };
    assert_eq!(import(&mut managed)?.view::<i32>()?[[1, 2]], 5);
    Ok(())
}

#[test]
fn writing_needs_permission_and_distinct_elements() -> Result<(), InteropError> {
    let double = |tensor: &mut DlpackTensor| {
        tensor.view_mut::<i32>()?.iter_mut().for_each(|element| *element *= 2);
        Ok(())
    };
    let mut column = Producer::new([2, 1], [3, 1]);
    column.import(|tensor| tensor.byte_offset = 4, double).unwrap();
    assert_eq!(column.data, [0, 4, 2, 3, 16, 5], "doubled through each form");
    let message = Producer::new([2, 3], [0, 1]).import(|_| {}, double).unwrap_err();
    assert!(message.contains("two indices on one element"), "{message}");

    let mut producer = Producer::rows();
    let mut managed = Managed { flags: DlpackFlags::READ_ONLY, ..producer.managed() };
    let mut tensor = import(&mut managed)?;
    assert_eq!(double(&mut tensor), Err(InteropError::ReadOnly));
    assert_eq!(tensor.into_legacy(), Err(InteropError::ReadOnlyAsLegacy));
    assert_eq!(producer.deleted.into_inner(), 1);
    Ok(())
}

#[test]
fn bools_are_checked_without_walking_a_broadcast() {
    let last = |shape, strides| {
        let mut producer = Producer::new(shape, strides);
        let as_bools = |tensor: &mut DLTensor| tensor.dtype = dtype(6, 8, 1);
        producer.data[0] = i32::from_ne_bytes([0, 1, 2, 1]);
        producer.import(as_bools, |tensor| Ok(tensor.view::<bool>()?.iter().next_back().copied()))
    };
    assert_eq!(last([isize::MAX as i64 / 2, 2], [0, 3]), Ok(Some(true)));
    assert!(last([2, 2], [2, 1]).unwrap_err().contains("the byte 2"));
}

#[test]
fn bools_may_be_seen_as_bytes() -> Result<(), InteropError> {
    let mut producer = Producer::new([1, 4], [4, 1]);
    producer.data[0] = i32::from_ne_bytes([0, 1, 255, 2]);
    let as_bools = |tensor: &mut DLTensor| tensor.dtype = dtype(6, 8, 1);
    let bytes = producer.import(as_bools, |tensor| {
        assert!(tensor.view::<i8>().is_err());
        Ok(Vec::from_iter(tensor.view::<u8>()?.iter().copied()))
    });
    assert_eq!(bytes.unwrap(), [0, 1, 255, 2]);
    let mended = producer.import(as_bools, |tensor| {
        tensor.view_mut::<u8>()?.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        Ok(Vec::from_iter(tensor.view::<bool>()?.iter().copied()))
    });
    assert_eq!(mended.unwrap(), [false, true, true, true]);

    // An owner in Rust must never find another byte, and bytes are no `bool`s.
    let mut lent = DlpackTensor::from(Tensor::full([2], true)?);
    assert!(lent.view::<u8>()?.iter().eq(&[1, 1]));
    assert!(lent.view_mut::<u8>().is_err() && lent.view_mut::<bool>().is_ok());
    assert!(DlpackTensor::from(Tensor::full([2], 1_u8)?).view::<bool>().is_err());
    Ok(())
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_consumer_finds_every_element_and_frees_the_owner(layout in any_layout()) {
        let data: Arc<[isize]> = (0..buffer_len(&layout) as isize).collect();
        let tensor =
            DlpackTensor::from_owner(data.clone(), |data| Ok(View::new(data, layout.clone())?))?;
        let pointer = tensor.into_versioned().cast::<Managed>();
        // SAFETY: this is what was exported, and its lists have `ndim` numbers.
        let (managed, [shape, strides]) = unsafe {
            let managed = pointer.read();
            let DLTensor { shape, strides, ndim, .. } = managed.dl_tensor;
            (managed, [shape, strides].map(|list| slice::from_raw_parts(list, ndim as usize)))
        };
        let tensor = managed.dl_tensor;
        prop_assert_eq!((managed.version.major, managed.flags.bits()), (1, 1));
        prop_assert_eq!((tensor.device.device_type.0, tensor.byte_offset), (1, 0));
        prop_assert_eq!(tensor.data.is_null(), layout.is_empty());
        prop_assert!(strides.iter().all(|stride| stride.unsigned_abs() < 1 << 20));
        let seen = Layout::new(
            Vec::from_iter(shape.iter().map(|&extent| extent as usize)),
            Vec::from_iter(strides.iter().map(|&stride| stride as isize)),
            0,
        )?;
        prop_assert_eq!(seen.shape(), layout.shape());
        let found = offsets(&seen).into_iter().map(|at| tensor.data.cast::<isize>().wrapping_offset(at));
        let expected = offsets(&layout).into_iter().map(|at| &raw const data[at as usize]);
        prop_assert!(found.map(<*mut isize>::cast_const).eq(expected));

        prop_assert_eq!(Arc::strong_count(&data), 2);
        // SAFETY: the tensor is ours, and is not used again.
        unsafe { managed.deleter.unwrap()(pointer.as_ptr()) };
        prop_assert_eq!(Arc::strong_count(&data), 1);
    }
}

#[test]
fn every_element_type_has_the_headers_code_and_comes_back() {
    fn check<T: Element + Default>(code: u8) {
        let tensor = Tensor::full([2], T::default()).unwrap();
        let address = tensor.as_slice().as_ptr();
        let managed = DlpackTensor::from(tensor).into_legacy().unwrap();
        // SAFETY: this is what was just exported, and nothing else uses it.
        let (found, mut tensor) = unsafe {
            let found = managed.cast::<DLManagedTensor>().read().dl_tensor.dtype;
            (found, DlpackTensor::from_legacy(managed).unwrap())
        };
        assert_eq!(found, dtype(code, 8 * size_of::<T>() as u8, 1));
        assert_eq!(tensor.view_mut::<T>().unwrap().first_ptr(), address);
    }
    macro_rules! check {
        ($code:literal: $($element:ty),*) => { $(check::<$element>($code);)* };
    }
    check!(0: i8, i16, i32, i64, isize);
    check!(1: u8, u16, u32, u64, usize);
    check!(2: f32, f64);
    check!(6: bool);
    #[cfg(feature = "half")]
    {
        check!(2: half::f16);
        check!(4: half::bf16);
    }
}

#[test]
fn an_owner_may_hold_its_elements_inline_and_is_dropped_on_error() -> Result<(), InteropError> {
    let inline = DlpackTensor::from_owner_mut([1_u8, 2, 3], |data| Ok((&mut data[1..]).into()))?;
    let mut moved = Box::new(inline);
    assert!(moved.view_mut::<u8>()?.iter().eq(&[2, 3]));

    let data = Arc::new([0_u8; 3]);
    assert!(
        DlpackTensor::from_owner(data.clone(), |data| Ok(View::row_major(&**data, [4])?)).is_err()
    );
    assert_eq!(Arc::strong_count(&data), 1);
    Ok(())
}
