//! The examples' `.npy` files: a header that gives a layout, and the bytes that it describes.

#![allow(dead_code, reason = "each example uses a part")]

mod header;

use std::{fs, io::Write};

use anyhow::{Context, Result, bail, ensure};
use half::f16;
use npyz::{AutoSerialize, DType, Deserialize, TypeChar, TypeRead, TypeStr};
use py_literal::Value;
use stridewise::{Layout, Tensor};

pub struct Npy {
    /// As the header spells it.
    pub dtype: Value,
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
        let (dtype, layout) = header::read(&mut data)?;
        let width = header::width(&dtype)?;
        let (found, needed) = (data.len(), layout.len().saturating_mul(width));
        ensure!(found >= needed, "it has {found} bytes of data, but its header needs {needed}");
        bytes.drain(..bytes.len() - found);
        bytes.truncate(needed);
        Ok(Npy { dtype, layout, width, bytes })
    }

    fn plain(&self) -> Option<TypeStr> {
        self.dtype.as_string()?.parse().ok()
    }

    /// NumPy's kind and width of a plain element, such as `i` and 8.
    pub fn kind(&self) -> Option<(TypeChar, usize)> {
        Some((self.plain()?.type_char(), self.width))
    }

    /// The elements, in the file's order. An integer that an `f64` cannot hold is an error.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        match self.kind() {
            Some((TypeChar::Bool, 1)) => self.converted::<bool, _>(f64::from),
            Some((TypeChar::Uint, 1)) => self.converted::<u8, _>(f64::from),
            Some((TypeChar::Uint, 2)) => self.converted::<u16, _>(f64::from),
            Some((TypeChar::Uint, 4)) => self.converted::<u32, _>(f64::from),
            Some((TypeChar::Uint, 8)) => self.elements::<u64>()?.into_iter().map(exactly).collect(),
            Some((TypeChar::Int, 1)) => self.converted::<i8, _>(f64::from),
            Some((TypeChar::Int, 2)) => self.converted::<i16, _>(f64::from),
            Some((TypeChar::Int, 4)) => self.converted::<i32, _>(f64::from),
            Some((TypeChar::Int, 8)) => self.elements::<i64>()?.into_iter().map(exactly).collect(),
            Some((TypeChar::Float, 2)) => self.converted(f16::to_f64),
            Some((TypeChar::Float, 4)) => self.converted::<f32, _>(f64::from),
            Some((TypeChar::Float, 8)) => self.elements(),
            _ => bail!(
                "the dtype {} is not one of bool, the integers and the floats of up to 64 bits",
                self.dtype
            ),
        }
    }

    /// The elements in their own type, in the file's order.
    pub fn elements<T: Deserialize>(&self) -> Result<Vec<T>> {
        self.converted(|value: T| value)
    }

    fn converted<T: Deserialize, U>(&self, convert: impl Fn(T) -> U) -> Result<Vec<U>> {
        let reader = T::reader(&DType::Plain(self.plain().context("its dtype is not a number")?))?;
        self.bytes.chunks(self.width).map(|bytes| Ok(convert(reader.read_one(bytes)?))).collect()
    }
}

fn exactly(integer: impl Into<i128>) -> Result<f64> {
    let integer = integer.into();
    ensure!(
        integer as f64 as i128 == integer,
        "the integer {integer} has too many digits for an f64"
    );
    Ok(integer as f64)
}

/// Writes a file in C order.
pub fn write_bytes(path: &str, dtype: &Value, shape: &[usize], bytes: &[u8]) -> Result<()> {
    let header = header::write(dtype, shape)?;
    fs::File::create(path)
        .and_then(|mut file| file.write_all(&header).and_then(|()| file.write_all(bytes)))
        .with_context(|| format!("cannot write {path}"))
}

pub fn write<T: AutoSerialize + bytemuck::Pod>(path: &str, tensor: &Tensor<T>) -> Result<()> {
    let dtype = T::default_dtype().descr().parse()?;
    write_bytes(path, &dtype, tensor.shape(), bytemuck::cast_slice(tensor.as_slice()))
}
