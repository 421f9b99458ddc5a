//! A fuzzer's bytes as decisions.

use stridewise_testkit::Rng;

/// Each decision takes whole bytes, so that a small change of input is a small change of case.
/// Past the end every byte is 0.
pub struct Choices<'a>(std::slice::Iter<'a, u8>);

impl<'a> Choices<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Choices(bytes.iter())
    }

    fn byte(&mut self) -> usize {
        self.0.next().map_or(0, |&byte| byte.into())
    }

    pub fn up_to(&mut self, most: usize) -> usize {
        let high = if most > 255 { self.byte() << 8 } else { 0 };
        (high | self.byte()) % (most + 1)
    }

    pub fn signed(&mut self, most: usize) -> isize {
        self.up_to(2 * most) as isize - most as isize
    }

    pub fn flag(&mut self) -> bool {
        self.up_to(1) == 1
    }

    /// True one time in 32.
    pub fn rarely(&mut self) -> bool {
        self.up_to(31) == 31
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.up_to(options.len() - 1)]
    }

    /// Below `count`, unless that is 0; rarely `count` itself, which must be refused.
    pub fn index(&mut self, count: usize) -> usize {
        if count == 0 || self.rarely() { count } else { self.up_to(count - 1) }
    }

    /// For decisions that are too many to spell out, such as the elements.
    pub fn rng(&mut self) -> Rng {
        Rng::with_seed(self.up_to(0xFFFF) as u64)
    }
}
