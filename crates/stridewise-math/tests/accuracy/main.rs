//! Every function against a higher precision, and at its edges.

mod edges;
mod every_f32;
mod functions;
mod precise;
mod samples;
