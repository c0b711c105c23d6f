// A thread that panics, and a hash order that differs between runs.
use std::collections::HashSet;

fn give_up() {
    panic!("on purpose");
}

fn report() {
    println!("{:?}\nok", (0..20).collect::<HashSet<_>>());
}

fn main() {
    assert!(std::thread::spawn(|| give_up()).join().is_err());
    report();
}
