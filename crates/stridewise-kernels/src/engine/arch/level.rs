//! The names of the instruction sets.

use std::fmt;
use std::str::FromStr;

use crate::error::KernelError;

/// An instruction set for the inner loops. It changes their speed, never their results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SimdLevel {
    /// Whatever every processor of the compilation target has.
    Portable,
    /// 64-bit Arm.
    Neon,
    /// x86-64-v3.
    Avx2,
    /// AVX-512 as of Ice Lake and Zen 4.
    Avx512,
}

impl SimdLevel {
    pub(crate) const ALL: [SimdLevel; 4] = [Self::Portable, Self::Neon, Self::Avx2, Self::Avx512];

    fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Neon => "neon",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for SimdLevel {
    type Err = KernelError;

    fn from_str(name: &str) -> Result<Self, KernelError> {
        let level = Self::ALL.into_iter().find(|level| level.name() == name);
        level.ok_or_else(|| KernelError::UnknownSimdLevel { name: name.into() })
    }
}
