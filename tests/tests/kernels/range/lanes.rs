//! Tensors that are built a lane at a time, in a layout for each way of walking them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::Pod;
use stridewise::{
    Number,
    kernels::{KernelError, ReductionInto, ScanInto},
    prelude::*,
};
use stridewise_testkit::{Rng, affordable, is_hurried};
use stridewise_tests::{buffer::*, settings::*};

/// Every traversal has at least this many lanes, so one tensor holds every kind of lane.
pub const LEAST_LANES: usize = 10;

pub struct Traversal {
    layout: Layout,
    pub axes: &'static [usize],
    /// The logical positions of each lane.
    lanes: Vec<Vec<usize>>,
}

impl Traversal {
    fn new(layout: &str, axes: &'static [usize]) -> Traversal {
        let layout: Layout = layout.parse().unwrap();
        let lanes = groups(layout.shape(), axes);
        assert!(lanes.len() >= LEAST_LANES);
        Traversal { layout, axes, lanes }
    }

    /// Those of one axis, and of several. The last two are large enough to be cut into segments.
    pub fn all<T>() -> Vec<Traversal> {
        let long = (1100 << 10) / size_of::<T>() / 10;
        let mut all = vec![
            Traversal::new("(10,6):(6,1)", &[1]),
            Traversal::new("(6,10):(2,13)", &[0]),
            Traversal::new("(10,301):(301,1)", &[1]),
            Traversal::new("(1100,33):(33,1)", &[1]),
            Traversal::new("(90,1030):(1030,1)", &[0]),
            Traversal::new("(7001,10):(10,1)", &[0]),
            Traversal::new("(11,701):(2111,3)", &[1]),
            Traversal::new("(211,35):(-70,2)+14700", &[0]),
            Traversal::new("(37,20,7):(140,7,1)", &[0, 2]),
            Traversal::new("(3,70,2):(141,2,1)", &[0, 2]),
            Traversal::new(&format!("({long},10):(10,1)"), &[0]),
            Traversal::new(&format!("(10,{long}):({long},1)"), &[1]),
        ];
        // One width of those is all that an emulator has time for.
        let skips_large = size_of::<T>() != 8 && is_hurried();
        all.truncate(affordable(all.len() - if skips_large { 2 } else { 0 }));
        all
    }

    /// Those that a scan can take.
    pub fn of_one_axis<T>() -> impl Iterator<Item = Traversal> {
        Traversal::all::<T>().into_iter().filter(|traversal| traversal.axes.len() == 1)
    }

    /// What `make` gives for each lane's number and length.
    pub fn each_lane<L>(&self, mut make: impl FnMut(usize, usize) -> L) -> Vec<L> {
        (0..self.lanes.len()).map(|number| make(number, self.lanes[0].len())).collect()
    }

    /// A tensor with the value at each index of each lane.
    pub fn input<T: Pod>(&self, rng: &mut Rng, value: impl Fn(usize, usize) -> T) -> Strided<T> {
        let mut values = vec![T::zeroed(); self.layout.len()];
        for (number, lane) in self.lanes.iter().enumerate() {
            lane.iter().enumerate().for_each(|(index, &at)| values[at] = value(number, index));
        }
        let (mut input, mut values) = (Strided::with_layout(&self.layout, rng), values.into_iter());
        input.fill(|| values.next().unwrap());
        input
    }

    /// Names a run of an operation on `T`s.
    pub fn context<T>(&self, operation: &str) -> String {
        let dtype = std::any::type_name::<T>();
        format!("{operation} of {dtype} over {:?} of {}", self.axes, self.layout)
    }

    pub fn result_shape(&self) -> Vec<usize> {
        let kept = (0..self.layout.rank()).filter(|axis| !self.axes.contains(axis));
        kept.map(|axis| self.layout.shape()[axis]).collect()
    }

    /// Each lane's result, which is the same on every setting and through a transform.
    pub fn reduce<T: Pod>(
        &self,
        operation: impl ReductionInto<T, f64> + Copy,
        input: &Strided<T>,
        rng: &mut Rng,
    ) -> Vec<f64> {
        let (view, context) =
            (input.view(), self.context::<T>(std::any::type_name_of_val(&operation)));
        everywhere(&self.result_shape(), rng, &context, &|setting, output, transform| {
            let view = setting.on(&view);
            match transform {
                Some(it) => view.reduce_into(operation, self.axes, output.transform(it)),
                None => view.reduce_into(operation, self.axes, output),
            }
            .map(drop)
        })
    }

    /// Like [`reduce`](Self::reduce), for the two halves of `mean_variance`.
    pub fn mean_variance<T: Number>(&self, input: &Strided<T>, rng: &mut Rng) -> [Vec<f64>; 2] {
        let (view, context) = (input.view(), self.context::<T>("mean_variance"));
        [0, 1].map(|half| {
            everywhere(&self.result_shape(), rng, &context, &|setting, output, transform| {
                let pick = |pair: (f64, f64)| {
                    let result = <[f64; 2]>::from(pair)[half];
                    transform.map_or(result, |transform| transform(result))
                };
                setting.on(&view).mean_variance_into(self.axes, 0, output.transform(pick)).map(drop)
            })
        })
    }

    /// Each lane's running results, which are the same on every setting and through a transform.
    pub fn scan<T: Number>(
        &self,
        operation: impl ScanInto<T, f64> + Copy,
        mode: ScanMode,
        input: &Strided<T>,
        rng: &mut Rng,
    ) -> Vec<Vec<f64>> {
        let (view, axis, context) = (input.view(), self.axes[0], self.context::<T>("a scan"));
        let found = everywhere(view.shape(), rng, &context, &|setting, output, transform| {
            match transform {
                Some(it) => {
                    setting.on(&view).scan_into(operation, axis, mode, output.transform(it))
                }
                None => setting.on(&view).scan_into(operation, axis, mode, output),
            }
            .map(drop)
        });
        self.lanes.iter().map(|lane| pick(&found, lane)).collect()
    }

    /// The results of one plain run, to compare bits with.
    pub fn reduce_once<T: Pod>(
        &self,
        operation: impl ReductionInto<T, f64>,
        input: &Strided<T>,
    ) -> Vec<f64> {
        let mut results = vec![0.0_f64; self.lanes.len()];
        input.view().reduce_into(operation, self.axes, &mut results[..]).unwrap();
        results
    }

    /// Likewise, for an inclusive scan.
    pub fn scan_once<T: Number>(
        &self,
        operation: impl ScanInto<T, f64>,
        input: &Strided<T>,
    ) -> Vec<Vec<f64>> {
        let mut results = vec![0.0_f64; self.layout.len()];
        let (axis, mode) = (self.axes[0], ScanMode::Inclusive);
        input.view().scan_into(operation, axis, mode, &mut results[..]).unwrap();
        self.lanes.iter().map(|lane| pick(&results, lane)).collect()
    }
}

type Transform<'t> = &'t (dyn Fn(f64) -> f64 + Sync);

/// A kernel that writes an output, through a transform if it is given one.
type Kernel<'k> =
    &'k dyn Fn(Setting, ViewMut<'_, f64>, Option<Transform<'_>>) -> Result<(), KernelError>;

/// [`reproducible`], into memory and through a transform that must run once for each element.
fn everywhere(shape: &[usize], rng: &mut Rng, context: &str, kernel: Kernel<'_>) -> Vec<f64> {
    // Which NaN comes out is not promised.
    let canonical = |result: f64| if result.is_nan() { f64::NAN } else { result };
    let calls = AtomicUsize::new(0);
    let counted = |result: f64| {
        calls.fetch_add(1, Relaxed);
        canonical(result)
    };
    let plain = reproducible(shape, rng, context, &|setting, mut output| {
        kernel(setting, output.view_mut(), None)?;
        output.map_in_place(|result| *result = canonical(*result));
        Ok(())
    });
    let transformed = reproducible(shape, rng, context, &|setting, output| {
        kernel(setting, output, Some(&counted))?;
        assert_eq!(calls.swap(0, Relaxed), plain.len(), "{context} with {setting:?}");
        Ok(())
    });
    assert_same_bits(&transformed, &plain, context);
    plain
}

/// `value × 2^exponent`, in steps that are each in range.
pub fn scaled(mut value: f64, exponent: i64) -> f64 {
    let mut rest = exponent.clamp(-3000, 3000);
    while rest != 0 {
        let step = rest.clamp(-1000, 1000);
        (value, rest) = (value * f64::from_bits(((step + 1023) as u64) << 52), rest - step);
    }
    value
}

/// Whether `found` is `expected × 2^exponent`, with an `error` that is scaled likewise. Beyond the
/// range of normal numbers, it need only be on the right side.
pub fn is_near(found: f64, expected: f64, error: f64, exponent: i64) -> bool {
    match scaled(expected, exponent) {
        exact if !exact.is_finite() => is_same_float(found, exact),
        exact if exact.abs() < f64::MIN_POSITIVE && found.abs() < f64::MIN_POSITIVE => true,
        _ => (scaled(found, -exponent) - expected).abs() <= error,
    }
}

/// The greatest power of two that is a `T`.
pub fn greatest_exponent<T: Number>() -> i64 {
    let fits = |exponent: &i64| scaled(1.0, *exponent).cast::<T>().cast::<f64>().is_finite();
    (0..1024).rfind(fits).expect("1 is a number")
}

#[test]
#[cfg(not(miri))]
fn the_layouts_take_every_traversal() {
    fn check<T>() {
        let text = |it: &Traversal| {
            let output = Layout::row_major(it.result_shape()).unwrap();
            ReducePlan::new(&it.layout, it.axes, &output, size_of::<T>()).unwrap().to_string()
        };
        let plans: Vec<_> = Traversal::all::<T>().iter().map(text).collect();
        let ways = ["one tile", "gathered", ": along", ": across", "copies", " and ", "staged"];
        let segments = (size_of::<T>() == 8 || !is_hurried()).then_some(" 2 segments");
        for way in ways.into_iter().chain(segments) {
            assert!(plans.iter().any(|plan| plan.contains(way)), "no {way:?} in {plans:#?}");
        }
    }
    check::<u16>();
    check::<f32>();
    check::<f64>();
}
