use stridewise_access::{AccessError, LayoutError};

/// Why an array could not cross to or from another library.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum InteropError {
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error("ndarray has no mutable view for {layout}, whose axes interleave")]
    InterleavedAxes { layout: String },
    #[error("DLPack version {major}.{minor} cannot be read: the major version must be 1")]
    UnsupportedVersion { major: u32, minor: u32 },
    #[error("the tensor is on {name} device {id} (DLPack device type {kind}), not on the CPU")]
    UnsupportedDevice { name: &'static str, kind: u32, id: i32 },
    #[error("DLPack type code {code} ({name}) with {bits} bits and {lanes} lanes is not supported")]
    UnsupportedDataType { name: &'static str, code: u8, bits: u8, lanes: u16 },
    #[error("the tensor holds {found}, not {expected}")]
    WrongDataType { expected: &'static str, found: &'static str },
    #[error("the {data_type} data at address {address:#x} is not aligned to {alignment} bytes")]
    Misaligned { data_type: &'static str, address: usize, alignment: usize },
    #[error("the bool tensor holds the byte {byte}, which is neither 0 nor 1: view it as uint8")]
    InvalidBool { byte: u8 },
    #[error("the DLPack tensor's {field} of {value} is out of range")]
    FieldOutOfRange { field: &'static str, value: i128 },
    #[error("the DLPack tensor of rank {rank} needs a {field} pointer, but it is null")]
    NullField { field: &'static str, rank: usize },
    #[error("the tensor is read-only")]
    ReadOnly,
    #[error("the tensor is read-only, which legacy DLPack cannot say: export it as versioned")]
    ReadOnlyAsLegacy,
    #[error(
        "the array {layout} at {address:#x} may share memory with another in use, and one of them is written"
    )]
    AlreadyBorrowed { layout: String, address: usize },
    #[error("the array cannot be written in place: {reason}")]
    NotWritable { reason: &'static str },
}
