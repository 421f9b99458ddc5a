//! The kernel's code, run on the CPU, against a naive mean.

use stridewise_access::Layout;
use stridewise_gpu_kernel::{Job, encode};
use stridewise_testkit::*;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn it_matches_a_naive_mean_and_does_not_allocate() {
    let mut rng = Rng::with_seed(seed());
    for _ in 0..rounds(300) {
        let mut shape: Vec<usize> = (0..rng.usize(2..6)).map(|_| rng.usize(1..6)).collect();
        let (from, inner) = (arrange(&shape, &mut rng), rng.usize(1..shape.len()));
        let axes = [rng.usize(..inner), inner];
        let (columns, rows) = (shape.remove(axes[1]), shape.remove(axes[0]));
        let to = arrange(&shape, &mut rng);
        let input: Vec<f32> = (0..buffer_len(&from)).map(|_| rng.f32()).collect();

        let mut expected = vec![7; buffer_len(&to)];
        for (coords, offset) in coordinates(&shape).into_iter().zip(offsets(&to)) {
            let element = |index: usize| {
                let mut coords = coords.clone();
                coords.insert(axes[0], index / columns);
                coords.insert(axes[1], index % columns);
                input[from.offset_of(coords).unwrap() as usize]
            };
            let count = rows * columns;
            let sum: f32 = (0..count).map(element).sum();
            expected[offset as usize] = encode(sum / count as f32);
        }

        let (job, mut output) = (Job::new(&from, axes, &to).unwrap(), vec![7; buffer_len(&to)]);
        assert_eq!(allocated_by(|| job.run_on_cpu(&input, &mut output)), 0);
        assert_eq!(output, expected, "{from} over {axes:?} into {to}");
        job.run_one(job.threads(), &input, |_| panic!("a spare thread wrote"));
    }
}

#[test]
fn encoding_undoes_a_displays_gamma() {
    for byte in 0..=255 {
        assert_eq!(encode((f32::from(byte) / 255.0).powf(2.2)), byte);
    }
}

#[test]
#[should_panic(expected = "a plane is out of reach")]
fn a_short_input_panics() {
    let (from, to) = (Layout::row_major([2, 3, 1]).unwrap(), Layout::row_major([2]).unwrap());
    Job::new(&from, [1, 2], &to).unwrap().run_on_cpu(&[0.0; 5], &mut [0; 2]);
}
