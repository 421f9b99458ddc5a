//! The operations that reductions, scans and scatters share. Each family gives them its own meaning.

/// The sum. That of integers is exact, and floats are carried in `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum;

/// The product. That of integers is exact, and floats are carried in `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Product;

/// The least value. NaN propagates, and -0 is below +0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Min;

/// The greatest value. NaN propagates, and -0 is below +0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Max;
