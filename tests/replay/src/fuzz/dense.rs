//! The oracle's tensor.

use stridewise_testkit::coordinates;

/// Values in logical order. Every value that the targets make is exact in an `f64`.
#[derive(Clone, Debug)]
pub struct Dense {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

/// `list` with another value in one place.
pub fn replacing(list: &[usize], at: usize, value: usize) -> Vec<usize> {
    splicing(list, at, &[value])
}

/// `list` with any number of values in place of one.
pub fn splicing(list: &[usize], at: usize, values: &[usize]) -> Vec<usize> {
    [&list[..at], values, &list[at + 1..]].concat()
}

impl Dense {
    pub fn from_fn(shape: &[usize], mut value: impl FnMut(&[usize]) -> f64) -> Dense {
        let all = if shape.contains(&0) { vec![] } else { coordinates(shape) };
        Dense { shape: shape.to_vec(), values: all.iter().map(|at| value(at)).collect() }
    }

    pub fn position(&self, coords: &[usize]) -> usize {
        assert_eq!(coords.len(), self.shape.len());
        coords.iter().zip(&self.shape).fold(0, |outer, (index, extent)| {
            assert!(index < extent);
            outer * extent + index
        })
    }

    pub fn at(&self, coords: &[usize]) -> f64 {
        self.values[self.position(coords)]
    }

    /// The same values in the same order.
    pub fn reshaped(&self, shape: &[usize]) -> Dense {
        Dense { shape: shape.to_vec(), values: self.values.clone() }
    }

    /// A tensor of `shape` whose elements come from the indices that `source` gives.
    pub fn gather(&self, shape: &[usize], source: impl Fn(&[usize]) -> Vec<usize>) -> Dense {
        Dense::from_fn(shape, |at| self.at(&source(at)))
    }

    /// Replaces each lane along `axis` by the `len` values that `change` makes of it.
    pub fn along(&self, axis: usize, len: usize, change: impl Fn(Vec<f64>) -> Vec<f64>) -> Dense {
        let mut result = Dense::from_fn(&replacing(&self.shape, axis, len), |_| 0.0);
        if result.values.is_empty() {
            return result;
        }
        for start in coordinates(&replacing(&self.shape, axis, 1)) {
            let lane = (0..self.shape[axis]).map(|index| self.at(&replacing(&start, axis, index)));
            for (index, value) in change(lane.collect()).into_iter().take(len).enumerate() {
                let position = result.position(&replacing(&start, axis, index));
                result.values[position] = value;
            }
        }
        result
    }

    /// Replaces each lane along `axis` by one value, and drops the axis.
    pub fn reduce(&self, axis: usize, reduce: impl Fn(Vec<f64>) -> f64) -> Dense {
        self.along(axis, 1, |lane| vec![reduce(lane)]).reshaped(&splicing(&self.shape, axis, &[]))
    }
}

/// NaN equals NaN.
impl PartialEq for Dense {
    fn eq(&self, other: &Dense) -> bool {
        let same = |(a, b): (&f64, &f64)| a == b || a.is_nan() && b.is_nan();
        self.shape == other.shape
            && self.values.len() == other.values.len()
            && self.values.iter().zip(&other.values).all(same)
    }
}
