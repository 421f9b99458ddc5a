//! Bounded linear Diophantine equations, by depth-first search with a work limit.

use smallvec::SmallVec;

use crate::shape::INLINE_RANK;

/// The answer to an overlap question. `Yes` and `No` are exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overlap {
    /// No offset is reached twice.
    No,
    /// Some offset is reached twice.
    Yes,
    /// The search ran into its work limit.
    Unknown,
}

/// `weight × x` for an unknown `x` in `0..=bound`. Weights are positive and at most 2^63.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub weight: i128,
    pub bound: i128,
}

pub(crate) type Terms = SmallVec<[Term; 2 * INLINE_RANK]>;

/// A term with what the search needs to know about the lighter terms after it.
struct Level {
    term: Term,
    /// The largest sum of the lighter terms.
    reach: i128,
    /// The gcd of this weight and the lighter ones.
    divisor: i128,
    /// The values of `x` that leave a multiple of the lighter terms' gcd are this far apart.
    period: i128,
    /// The inverse of `weight / divisor` modulo `period`.
    inverse: i128,
}

/// Whether the terms can add up to `target`. Each candidate tried costs one unit of `work`.
pub(crate) fn solve(mut terms: Terms, target: i128, work: &mut u64) -> Overlap {
    terms.sort_unstable_by_key(|term| term.weight);
    // A term that fills every step of the next heavier one forms a single term with it.
    terms.dedup_by(|heavy, light| {
        let ratio = heavy.weight / light.weight;
        let fills = heavy.weight % light.weight == 0 && ratio <= light.bound + 1;
        if fills {
            light.bound += ratio * heavy.bound;
        }
        fills
    });
    let mut levels = SmallVec::<[Level; 2 * INLINE_RANK]>::new();
    let (mut reach, mut lighter_gcd) = (0, 0);
    for term in terms {
        let (divisor, inverse) = extended_gcd(term.weight, lighter_gcd);
        let period = (lighter_gcd / divisor).max(1);
        levels.push(Level { term, reach, divisor, period, inverse: inverse.rem_euclid(period) });
        reach += term.weight * term.bound;
        lighter_gcd = divisor;
    }
    search(&levels, target, work)
}

fn search(levels: &[Level], target: i128, work: &mut u64) -> Overlap {
    let Some((level, lighter)) = levels.split_last() else {
        return if target == 0 { Overlap::Yes } else { Overlap::No };
    };
    if target < 0 || target % level.divisor != 0 {
        return Overlap::No;
    }
    let Term { weight, bound } = level.term;
    let least = ((target - level.reach).max(0) + weight - 1) / weight;
    let most = bound.min(target / weight);
    let residue = (target / level.divisor % level.period) * level.inverse % level.period;
    let mut x = least + (residue - least).rem_euclid(level.period);
    while x <= most {
        let Some(left) = work.checked_sub(1) else { return Overlap::Unknown };
        *work = left;
        match search(lighter, target - weight * x, work) {
            Overlap::No => x += level.period,
            answer => return answer,
        }
    }
    Overlap::No
}

/// The gcd `g` of `a` and `b`, and an `x` with `a × x ≡ g` modulo `b`.
fn extended_gcd(mut a: i128, mut b: i128) -> (i128, i128) {
    let (mut x, mut next_x) = (1, 0);
    while b != 0 {
        let quotient = a / b;
        (a, b) = (b, a - quotient * b);
        (x, next_x) = (next_x, x - quotient * next_x);
    }
    (a, x)
}
