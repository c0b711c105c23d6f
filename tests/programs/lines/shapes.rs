// Inlined calls and lines in Rust. With `--cfg apart`, the same calls are made for real.
use std::hint::black_box;

mod shop {
    #[inline(never)]
    pub fn report(value: u32) -> u32 {
        std::hint::black_box(value)
    }

    pub struct Rate(pub u32);

    impl Rate {
        #[cfg_attr(apart, inline(never))]
        #[cfg_attr(not(apart), inline(always))]
        pub fn apply(&self, cents: u32) -> u32 {
            let tax = report(cents / self.0); // <tax>
            tax ^ rounded(cents)
        }
    }

    #[cfg_attr(apart, inline(never))]
    #[cfg_attr(not(apart), inline(always))]
    fn rounded(cents: u32) -> u32 {
        report(cents / 10) ^ 1
    }
}

#[inline(never)]
fn settle(count: u32, rate: &shop::Rate) -> u32 {
    let mut sum = 0;
    for i in 0..count {
        sum ^= rate.apply(i); // <apply>
    }
    sum
}

fn main() {
    black_box(settle(black_box(5), &shop::Rate(black_box(3))));
}
