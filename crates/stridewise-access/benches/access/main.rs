//! Views, accessors and their iterators, beside hand-written loops or ndarray.

mod elements;
mod lockstep;
mod operations;

use stridewise_benchkit::run;

fn main() {
    run(&[
        elements::crop,
        elements::histogram,
        elements::cursor,
        elements::accessor,
        lockstep::for_loops,
        lockstep::unordered,
        operations::views_and_accessors,
    ]);
}
