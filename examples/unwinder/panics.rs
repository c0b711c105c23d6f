//! Panics through a C library, and catches the panic on the other side.

#[link(name = "middle")]
extern "C-unwind" {
    fn c_middle(callback: extern "C-unwind" fn(i32) -> i32, value: i32) -> i32;
}

extern "C-unwind" fn check(amount: i32) -> i32 {
    assert!(amount >= 0, "negative amount");
    amount
}

fn main() {
    if std::panic::catch_unwind(|| unsafe { c_middle(check, -1) }).is_err() {
        println!("caught the panic");
    }
}
