// An argument is parsed, and used as an index that is out of bounds.
#[inline(never)]
fn pick(shelves: &[u32], index: usize) -> u32 {
    shelves[index] // <pick>
}

fn main() {
    let words: Vec<String> = std::env::args().collect();
    let index: usize = words[1].parse().unwrap(); // <parse>
    println!("{}", pick(std::hint::black_box(&[1, 2, 3]), index));
}
