//! What every kernel runs on. It is always built, and knows no family.

// Each family uses a different part of it.
#![cfg_attr(
    not(all(
        feature = "moves",
        feature = "normalize",
        feature = "reduce",
        feature = "scan",
        feature = "sort"
    )),
    allow(dead_code, unused_imports, unused_macros)
)]

pub(crate) mod arch;
pub(crate) mod axes;
pub(crate) mod lists;
pub(crate) mod load;
pub(crate) mod machine;
pub(crate) mod mover;
pub(crate) mod names;
pub(crate) mod number;
pub(crate) mod operand;
pub(crate) mod plan;
pub(crate) mod run;
pub(crate) mod target;
pub(crate) mod tuning;

// What the families use.
pub(crate) use arch::{
    FoldBytes, Isa, Job, LINE, SimdLevel, Vectors, Width, in_own_frame, prefetch, prefetch_ahead,
    prefetch_bytes, prefetch_near, with_simd,
};
pub(crate) use axes::{AxisChoice, HeldLabels, ReduceAxes, SkipNan};
pub(crate) use lists::LabelCounts;
pub(crate) use load::{Loader, each_value};
pub(crate) use machine::Machine;
pub(crate) use mover::{
    Grid, Lines, Mover, Prefetch, Rows, Steps, Tile, copy_each, copy_run, place_for,
};
pub(crate) use names::{Max, Min, Product, Sum};
pub(crate) use number::scaled::{Scaled, scaled, times, two_to, unscaled};
pub(crate) use number::{
    AsNumber, Big, Coding, Estimate, Exact, Integer, Key, Keys, Kind, Number, NumberOutput,
    Numeric, Outcome, PerKind, Primitive, Truth, always_fits, extreme_of, of_kind, outgrowing,
    per_kind,
};
pub(crate) use operand::{Configured, InMemory, Input, InputMut, Operand, Stored, erased};
pub(crate) use plan::batches::{
    AxisOrder, Batch, Batches, LaneOrder, MOST_SEGMENTS, SEGMENT_BYTES, is_nearer, lane_of,
    lane_pitch, nest_over,
};
pub(crate) use plan::checks::{
    check_index_type, check_plannable, check_planned, check_shape, check_width, with_extent,
};
pub(crate) use plan::choice::Choice;
pub(crate) use plan::footprint::Footprint;
pub(crate) use plan::lanes::{LaneRequest, LaneRoute};
pub(crate) use plan::map::PlannedMap;
pub(crate) use plan::placement::{Exit, Gather, Packing, Placement};
pub(crate) use plan::plane::{Loops, OPERANDS, Plane, Strided, stored_loop};
pub(crate) use plan::planned::{Expected, Planned, Route};
pub(crate) use plan::traversal::CopyRoutes;
pub(crate) use plan::windows::{
    Window, WindowedAxes, distance, input_nest, of_inputs, of_operand, written_stride,
};
pub(crate) use run::address::Address;
pub(crate) use run::axis::{AxisOutput, AxisWalk, AxisWorker, Turn};
pub(crate) use run::bytes::{ByteTarget, Opaque};
pub(crate) use run::call::{Call, Receiver, in_place};
pub(crate) use run::cloning::clone_into;
pub(crate) use run::fetcher::LaneFetcher;
pub(crate) use run::fitting::{FirstMisfit, Misfit, fitting, guarded, misfit};
pub(crate) use run::groups::GroupWalk;
pub(crate) use run::labels::{Grouping, LABELS_LEN, MemberLists};
pub(crate) use run::lanes::{map_lanes, update_lanes, update_lanes_by};
pub(crate) use run::lazy::Lazy;
pub(crate) use run::maps::{cast, copy, map_numbers, map_planned};
pub(crate) use run::outlet::{Outlet, Way};
pub(crate) use run::plain::Operands;
pub(crate) use run::prefetch::Prefetcher;
pub(crate) use run::scratch::{KeptScratch, Needs, Region, Scratch};
pub(crate) use run::source::Source;
pub(crate) use run::stores::Stores;
pub(crate) use run::threads::Threads;
pub(crate) use run::tiles::{LaneReader, for_each_run};
pub(crate) use run::tuples::Tuple;
pub(crate) use run::typed::{finishing, rounding, unchanged};
pub(crate) use run::workers::{Work, Worker};
pub(crate) use run::writer::{Band, Destination, Piece, SequentialWriter, for_each_band};
pub(crate) use run::{bytes, elementwise, maps, plain};
pub(crate) use target::{Done, Given, New, Target};
