//! Choosing how lanes are sorted.

use std::fmt;

use super::{SortPlan, words::BLOCK};
use crate::{
    SimdLevel,
    tuning::{FILTER_CHUNKS, NETWORK_LEN, STRIDED_NETWORK_LEN},
};

/// How much of each lane must come out in order.
#[derive(Clone, Copy, Debug)]
pub(super) enum Goal {
    All,
    /// A few positions.
    Select,
    /// This many at the front, with their indices.
    First(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Strategy {
    /// A network with one lane in each vector lane.
    Network,
    /// A vector quicksort of each lane.
    Quick,
    /// Each lane's best chunks of this length are found, and only those are searched.
    Filter(usize),
}

impl SortPlan {
    /// The strategy for words of `word_bytes`.
    pub(super) fn strategy(&self, goal: Goal, word_bytes: usize) -> Strategy {
        let vector_bytes = match self.machine.simd() {
            SimdLevel::Avx512 => 64,
            SimdLevel::Avx2 => 32,
            SimdLevel::Neon | SimdLevel::Portable => 16,
        };
        let (len, lanes) = (self.len, self.input.len() / self.len.max(1));
        let strided = self.step != 1;
        let longest = if strided { STRIDED_NETWORK_LEN } else { NETWORK_LEN };
        // A selection is linear by quicksort, which overtakes the network sooner.
        let longest = match goal {
            Goal::All => longest,
            Goal::First(k) if k <= BLOCK && strided => longest,
            Goal::First(_) | Goal::Select => longest / 8,
        };
        // The network pays for whole vectors of lanes.
        let filled = 4 * lanes.min(vector_bytes) * word_bytes >= 3 * vector_bytes;
        let chunk = match goal {
            Goal::First(k) => {
                let fits = |chunk: &usize| len / chunk / chunk * 8 >= k;
                FILTER_CHUNKS.into_iter().rfind(fits)
            }
            _ => None,
        };
        match chunk {
            _ if word_bytes <= 8 && (len <= BLOCK || (len <= longest && filled)) => {
                Strategy::Network
            }
            Some(chunk) => Strategy::Filter(chunk),
            None => Strategy::Quick,
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Strategy::Network => f.write_str("network"),
            Strategy::Quick => f.write_str("quicksort"),
            Strategy::Filter(chunk) => write!(f, "filter by {chunk}"),
        }
    }
}
