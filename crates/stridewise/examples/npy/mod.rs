//! The examples' `.npy` files: a header that gives a layout, and the bytes that it describes.

#![allow(dead_code, reason = "each example uses a part")]

use std::{convert::identity, fs, io::Write};

use anyhow::{Context, Result, bail, ensure};
use half::f16;
use npyz::{DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar};
use stridewise::Layout;

const MAGIC: &[u8] = b"\x93NUMPY";

pub struct Npy {
    pub header: NpyHeader,
    pub layout: Layout,
    /// The size of an element.
    pub width: usize,
    pub bytes: Vec<u8>,
}

impl Npy {
    pub fn read(path: &str) -> Result<Npy> {
        Npy::parse(path).with_context(|| format!("cannot read {path}"))
    }

    fn parse(path: &str) -> Result<Npy> {
        let mut bytes = fs::read(path)?;
        let mut data = &bytes[..];
        ensure!(data.starts_with(MAGIC), "it is not a .npy file");
        let header = NpyHeader::from_reader(&mut data)
            .context("its .npy header is damaged, or has something that this reader lacks")?;
        ensure!(!header.uses_pickled_array(), "it holds pickled Python objects");
        let width = header.dtype().num_bytes().context("its elements are too large")?;
        let shape = header.shape().iter().map(|&extent| usize::try_from(extent));
        let shape = shape.collect::<Result<Vec<_>, _>>()?;
        let layout = match header.order() {
            Order::C => Layout::row_major(shape)?,
            Order::Fortran => Layout::column_major(shape)?,
        };
        let (found, needed) = (data.len(), layout.len().saturating_mul(width));
        ensure!(found >= needed, "it has {found} bytes of data, but its header needs {needed}");
        bytes.drain(..bytes.len() - found);
        Ok(Npy { header, layout, width, bytes })
    }

    /// NumPy's kind and width of a plain element, such as `i` and 8.
    pub fn kind(&self) -> Option<(TypeChar, usize)> {
        let DType::Plain(plain) = self.header.dtype() else { return None };
        Some((plain.type_char(), self.width))
    }

    /// The elements, in the file's order. Integers beyond 2^53 are rounded.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        match self.kind() {
            Some((TypeChar::Bool, 1)) => self.converted::<bool, _>(f64::from),
            Some((TypeChar::Uint, 1)) => self.converted::<u8, _>(f64::from),
            Some((TypeChar::Uint, 2)) => self.converted::<u16, _>(f64::from),
            Some((TypeChar::Uint, 4)) => self.converted::<u32, _>(f64::from),
            Some((TypeChar::Uint, 8)) => self.converted(|value: u64| value as f64),
            Some((TypeChar::Int, 1)) => self.converted::<i8, _>(f64::from),
            Some((TypeChar::Int, 2)) => self.converted::<i16, _>(f64::from),
            Some((TypeChar::Int, 4)) => self.converted::<i32, _>(f64::from),
            Some((TypeChar::Int, 8)) => self.converted(|value: i64| value as f64),
            Some((TypeChar::Float, 2)) => self.converted(f16::to_f64),
            Some((TypeChar::Float, 4)) => self.converted::<f32, _>(f64::from),
            Some((TypeChar::Float, 8)) => self.elements(),
            _ => bail!(
                "the dtype {} is not one of bool, the integers and the floats of up to 64 bits",
                self.header.dtype().descr()
            ),
        }
    }

    /// The elements in their own type, in the file's order.
    pub fn elements<T: Deserialize>(&self) -> Result<Vec<T>> {
        self.converted(identity)
    }

    fn converted<T: Deserialize, U>(&self, convert: impl Fn(T) -> U) -> Result<Vec<U>> {
        let file = NpyFile::with_header(self.header.clone(), &self.bytes[..]);
        file.data::<T>()?.map(|value| Ok(convert(value?))).collect()
    }
}

/// A header for C order, in the oldest version that can hold it.
// npyz's writer panics on one over 64 KiB, which a record with thousands of fields has.
fn header(dtype: &DType, shape: &[usize]) -> Result<Vec<u8>> {
    const ALIGNMENT: usize = 64;
    let (dtype, extents) = (dtype.descr(), shape.iter().map(|extent| format!("{extent}, ")));
    let extents: String = extents.collect();
    let text = format!("{{'descr': {dtype}, 'fortran_order': False, 'shape': ({extents}), }}");
    let (version, length_bytes) = match text.is_ascii() {
        true if text.len() + ALIGNMENT <= u16::MAX.into() => (1, 2),
        true => (2, 4),
        false => (3, 4),
    };
    let start = MAGIC.len() + 2 + length_bytes;
    let end = (start + text.len() + 1).next_multiple_of(ALIGNMENT);
    let length = u32::try_from(end - start)?.to_le_bytes();
    let mut header = [MAGIC, &[version, 0], &length[..length_bytes], text.as_bytes()].concat();
    header.resize(end - 1, b' ');
    header.push(b'\n');
    Ok(header)
}

/// Writes a file in C order.
pub fn write(path: &str, dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<()> {
    let header = header(&dtype, shape)?;
    fs::File::create(path)
        .and_then(|mut file| file.write_all(&header).and_then(|()| file.write_all(bytes)))
        .with_context(|| format!("cannot write {path}"))
}
