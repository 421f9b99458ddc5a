//! The header of a `.npy` file: a Python dictionary of a dtype, an order and a shape.
// npyz's own reader lacks Latin-1, titles and multiples of a unit of time, and its writer panics on a
// header over 64 KiB. NumPy saves all of those.

use anyhow::{Context, Result, bail, ensure};
use npyz::TypeStr;
use py_literal::Value;
use stridewise::Layout;

const MAGIC: &[u8] = b"\x93NUMPY";

/// Takes the header off the front of a file, and returns its dtype and its layout.
pub fn read(file: &mut &[u8]) -> Result<(Value, Layout)> {
    ensure!(file.split_off(..MAGIC.len()) == Some(MAGIC), "it is not a .npy file");
    let mut take = |len| file.split_off(..len).context("it ends inside its header");
    let (length_bytes, is_utf8) = match take(2)? {
        [1, 0] => (2, false),
        [2, 0] => (4, false),
        [3, 0] => (4, true),
        other => bail!("its format has the unknown version {}.{}", other[0], other[1]),
    };
    let len = take(length_bytes)?.iter().rfold(0, |len, &byte| len << 8 | usize::from(byte));
    let text = match take(len)? {
        utf8 if is_utf8 => str::from_utf8(utf8).context("its header is not UTF-8")?.to_owned(),
        latin1 => latin1.iter().copied().map(char::from).collect(),
    };
    // Every element would be read one byte early.
    ensure!(!text.ends_with('\r'), "its line ends were converted, as by a transfer in text mode");
    let Value::Dict(entries) = text.trim().parse().context("its header is damaged")? else {
        bail!("its header is not a dictionary");
    };
    let entry = |name| {
        let found = entries.iter().find(|(key, _)| key.as_string().is_some_and(|key| key == name));
        found.map(|(_, value)| value).with_context(|| format!("its header has no {name}"))
    };
    let shape = extents(entry("shape")?)?;
    let layout = match entry("fortran_order")? {
        Value::Boolean(false) => Layout::row_major(shape)?,
        Value::Boolean(true) => Layout::column_major(shape)?,
        other => bail!("its fortran_order is {other}, not True or False"),
    };
    Ok((entry("descr")?.clone(), layout))
}

fn items(sequence: &Value) -> Option<&[Value]> {
    sequence.as_tuple().or(sequence.as_list()).map(Vec::as_slice)
}

fn extents(shape: &Value) -> Result<Vec<usize>> {
    let extent = |extent: &Value| extent.as_integer()?.try_into().ok();
    let extents = items(shape).and_then(|items| items.iter().map(extent).collect());
    extents.with_context(|| format!("{shape} is not a shape"))
}

/// The size of an element.
pub fn width(dtype: &Value) -> Result<usize> {
    const TOO_LARGE: &str = "its elements are too large";
    match dtype {
        // A date or a duration has eight bytes in any unit.
        Value::String(plain)
            if plain.get(1..3).is_some_and(|kind| ["M8", "m8"].contains(&kind)) =>
        {
            Ok(8)
        }
        Value::String(plain) if plain.starts_with("|O") => bail!("it holds pickled Python objects"),
        Value::String(plain) => {
            let plain: TypeStr =
                plain.parse().with_context(|| format!("the dtype {dtype} is unknown"))?;
            plain.num_bytes().context(TOO_LARGE)
        }
        Value::List(fields) => fields.iter().try_fold(0_usize, |total, field| {
            let (one, shape) = match items(field) {
                Some([_name, dtype]) => (width(dtype)?, vec![]),
                Some([_name, dtype, shape]) => (width(dtype)?, extents(shape)?),
                _ => bail!("{field} is not a field of a dtype"),
            };
            let all = shape.into_iter().try_fold(one, usize::checked_mul);
            all.and_then(|all| total.checked_add(all)).context(TOO_LARGE)
        }),
        _ => bail!("{dtype} is not a dtype"),
    }
}

/// A header for C order, in the oldest version that can hold it.
pub fn write(dtype: &Value, shape: &[usize]) -> Result<Vec<u8>> {
    const ALIGNMENT: usize = 64;
    // A value prints as ASCII, with escapes for the rest, so any version can hold its characters.
    let extents: String = shape.iter().map(|extent| format!("{extent}, ")).collect();
    let text = format!("{{'descr': {dtype}, 'fortran_order': False, 'shape': ({extents}), }}");
    let (version, length_bytes) =
        if text.len() + ALIGNMENT <= u16::MAX.into() { (1, 2) } else { (2, 4) };
    let start = MAGIC.len() + 2 + length_bytes;
    let end = (start + text.len() + 1).next_multiple_of(ALIGNMENT);
    let length = u32::try_from(end - start)?.to_le_bytes();
    let mut header = [MAGIC, &[version, 0], &length[..length_bytes], text.as_bytes()].concat();
    header.resize(end - 1, b' ');
    header.push(b'\n');
    Ok(header)
}
