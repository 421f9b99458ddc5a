use alloc::string::String;

use stridewise_access::AccessError;
use stridewise_layout::LayoutError;

/// Why TADs could not be described or walked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum TadError {
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error("the pack is for the shape and strides of {expected}, but the view is {found}")]
    PackMismatch { expected: String, found: String },
}
