//! The kernel's code, run on the CPU, against a naive mean.

use stridewise_access::Layout;
use stridewise_gpu_kernel::Job;
use stridewise_testkit::*;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn it_matches_a_naive_mean_and_does_not_allocate() {
    let mut rng = Rng::with_seed(seed());
    for _ in 0..rounds(300) {
        let mut shape: Vec<usize> = (0..rng.usize(1..5)).map(|_| rng.usize(1..6)).collect();
        let (from, axis) = (arrange(&shape, &mut rng), rng.usize(..shape.len()));
        let count = shape.remove(axis);
        let to = arrange(&shape, &mut rng);
        let input: Vec<f32> = (0..buffer_len(&from)).map(|_| rng.f32()).collect();

        let mut expected = vec![7; buffer_len(&to)];
        for (coords, offset) in coordinates(&shape).into_iter().zip(offsets(&to)) {
            let at = |index| from.offset_of([&coords[..axis], &[index], &coords[axis..]].concat());
            let sum: f32 = (0..count).map(|index| input[at(index).unwrap() as usize]).sum();
            expected[offset as usize] = (sum / count as f32 * 255.0) as u8;
        }

        let (job, mut output) = (Job::new(&from, axis, &to).unwrap(), vec![7; buffer_len(&to)]);
        assert_eq!(allocated_by(|| job.run_on_cpu(&input, &mut output)), 0);
        assert_eq!(output, expected, "{from} along {axis} into {to}");
        job.run_one(job.threads(), &input, |_| panic!("a spare thread wrote"));
    }
}

#[test]
#[should_panic(expected = "a lane is out of reach")]
fn a_short_input_panics() {
    let (from, to) = (Layout::row_major([2, 3]).unwrap(), Layout::row_major([2]).unwrap());
    Job::new(&from, 1, &to).unwrap().run_on_cpu(&[0.0; 5], &mut [0; 2]);
}
