//! The examples' `.npy` files: a header that gives a layout, and the bytes that it describes.

#![allow(dead_code, reason = "each example uses a part")]

use std::{fs, io::Write};

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use stridewise::Layout;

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
        let header = NpyHeader::from_reader(&mut data).context("it is not a .npy file")?;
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

    /// The elements, in the file's order.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        let dtype = self.header.dtype();
        let kind = if let DType::Plain(plain) = &dtype { Some(plain.type_char()) } else { None };
        match (kind, self.width) {
            (Some(TypeChar::Uint), 1) => self.widened::<u8>(),
            (Some(TypeChar::Uint), 2) => self.widened::<u16>(),
            (Some(TypeChar::Int), 2) => self.widened::<i16>(),
            (Some(TypeChar::Int), 4) => self.widened::<i32>(),
            (Some(TypeChar::Float), 4) => self.widened::<f32>(),
            (Some(TypeChar::Float), 8) => self.widened::<f64>(),
            _ => bail!("the dtype {} is not one of u1, u2, i2, i4, f4 and f8", dtype.descr()),
        }
    }

    fn widened<T: Deserialize + Into<f64>>(&self) -> Result<Vec<f64>> {
        let file = NpyFile::with_header(self.header.clone(), &self.bytes[..]);
        file.data::<T>()?.map(|value| Ok(value?.into())).collect()
    }
}

/// Writes a file in C order.
pub fn write(path: &str, dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&extent| extent as u64).collect();
    let header = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
    fs::File::create(path)
        .and_then(|file| header.writer(file).write_header_only()?.write_all(bytes))
        .with_context(|| format!("cannot write {path}"))
}
