extern "C" {
    fn raise(signal: i32) -> i32;
}

mod shop {
    const SIGTRAP: i32 = 5;

    pub struct Queue;

    impl Queue {
        #[inline(always)]
        fn wait(&self) -> i32 {
            unsafe { crate::raise(SIGTRAP) + 1 }
        }
    }

    #[inline(never)]
    pub fn open() -> i32 {
        Queue.wait() * 3
    }
}

fn main() {
    std::process::exit(shop::open());
}
