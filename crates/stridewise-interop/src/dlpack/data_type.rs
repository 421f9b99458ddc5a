//! The element types that can cross.

use dlpark::ffi::{DLDataType, DLDataTypeCode};

use super::Result;
use crate::InteropError;

mod sealed {
    pub trait Sealed {}
}

/// A type that DLPack can describe: the integers of 8 to 64 bits, `usize` and `isize` as those of
/// their width, `f32`, `f64`, `bool`, and with the feature `half`, `f16` and `bf16`.
pub trait Element: sealed::Sealed + Copy + Send + Sync + 'static {
    /// What a tensor of this type reports.
    const DATA_TYPE: DataType;
}

macro_rules! element {
    ($element:ty => $data_type:expr) => {
        impl sealed::Sealed for $element {}

        impl Element for $element {
            const DATA_TYPE: DataType = $data_type;
        }
    };
}

macro_rules! data_types {
    ($($variant:ident: $name:literal, $code:ident, $bits:literal $(, $element:ty)?;)*) => {
        /// The element type of a [`DlpackTensor`](super::DlpackTensor).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DataType {
            $(#[doc = concat!("`", $name, "`.")] $variant,)*
        }

        impl DataType {
            /// The name that NumPy and PyTorch give it.
            pub fn name(self) -> &'static str {
                match self {
                    $(DataType::$variant => $name,)*
                }
            }

            pub(crate) fn encode(self) -> DLDataType {
                let (code, bits) = match self {
                    $(DataType::$variant => (DLDataTypeCode::$code, $bits),)*
                };
                DLDataType { code, bits, lanes: 1 }
            }

            pub(super) fn decode(DLDataType { code, bits, lanes }: DLDataType) -> Result<Self> {
                match (code, bits, lanes) {
                    $((DLDataTypeCode::$code, $bits, 1) => Ok(DataType::$variant),)*
                    _ => {
                        let (name, code) = (family(code), code.0);
                        Err(InteropError::UnsupportedDataType { name, code, bits, lanes })
                    }
                }
            }
        }

        $($(element!($element => DataType::$variant);)?)*
    };
}

data_types! {
    Bool: "bool", BOOL, 8, bool;
    I8: "int8", INT, 8, i8;
    I16: "int16", INT, 16, i16;
    I32: "int32", INT, 32, i32;
    I64: "int64", INT, 64, i64;
    U8: "uint8", UINT, 8, u8;
    U16: "uint16", UINT, 16, u16;
    U32: "uint32", UINT, 32, u32;
    U64: "uint64", UINT, 64, u64;
    F16: "float16", FLOAT, 16;
    Bf16: "bfloat16", BFLOAT, 16;
    F32: "float32", FLOAT, 32, f32;
    F64: "float64", FLOAT, 64, f64;
}

#[cfg(feature = "half")]
element!(half::f16 => DataType::F16);
#[cfg(feature = "half")]
element!(half::bf16 => DataType::Bf16);

// Kernels return their indices as `usize`.
#[cfg(any(target_pointer_width = "32", target_pointer_width = "64"))]
const _: () = {
    element!(usize => if usize::BITS == 64 { DataType::U64 } else { DataType::U32 });
    element!(isize => if isize::BITS == 64 { DataType::I64 } else { DataType::I32 });
};

fn family(code: DLDataTypeCode) -> &'static str {
    match code {
        DLDataTypeCode::INT => "int",
        DLDataTypeCode::UINT => "uint",
        DLDataTypeCode::FLOAT => "float",
        DLDataTypeCode::OPAQUEHANDLE => "opaque handle",
        DLDataTypeCode::BFLOAT => "bfloat",
        DLDataTypeCode::COMPLEX => "complex",
        DLDataTypeCode::BOOL => "bool",
        _ if (DLDataTypeCode::FLOAT8_E3M4.0..=DLDataTypeCode::FLOAT4_E2M1FN.0)
            .contains(&code.0) =>
        {
            "narrow float"
        }
        _ => "unknown",
    }
}
