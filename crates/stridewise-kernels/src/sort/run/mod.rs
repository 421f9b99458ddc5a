//! Bringing lanes to a sort's leaf, and its results out again.

pub(crate) mod entry;
mod indices;
mod moving;
mod quantiles;
mod rounds;
mod values;
mod walk;
