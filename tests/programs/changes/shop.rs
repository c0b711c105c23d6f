// Two versions of a program: a line that ends with a version's letter is in that one alone.
// This line moves all the others. // B

#[inline(never)]
fn untouched(prices: &[u64], index: usize) -> u64 {
    println!("looking at {}", index);
    // So does this one. // B
    prices[index] + prices.iter().filter(|price| **price > 3).sum::<u64>()
}

#[inline(never)]
fn capped(price: u64) -> u64 {
    price.min(100) // A
    price.min(120) // B
}

#[inline(never)]
fn text(is_paid: bool) -> &'static str {
    if is_paid {
        return "paid in full"; // A
        return "paid in part"; // B
    }
    "open"
}

fn main() {
    let count = std::env::args().count();
    let total = untouched(&vec![5; count + 1], count);
    println!("{} {}", capped(total), text(count > 0));
}
