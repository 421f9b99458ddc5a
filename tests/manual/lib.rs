//! The pages whose Rust blocks are doctests. They lie outside every published package.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/interop.md")]
struct Interop;

#[cfg(doctest)]
#[doc = include_str!("../../docs/recipes.md")]
struct Recipes;

#[cfg(doctest)]
#[doc = include_str!("../../CHANGELOG.md")]
struct Changelog;
