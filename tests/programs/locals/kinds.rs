// Crashes with a variable of each of Rust's common kinds in a frame.
#![allow(dead_code)]
use std::hint::black_box;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

struct Point {
    x: i32,
    y: i32,
}

struct Meters(f64);

enum Colour {
    Red,
    Green,
}

enum Shape {
    Empty,
    Circle(u32),
    Line(i8, i8),
    Rectangle { width: u16, label: String },
}

struct Node {
    id: u8,
    next: Option<Box<Node>>,
}

#[inline(never)]
fn crash() {
    unsafe { std::ptr::write_volatile(black_box(8 as *mut i32), 1) }
}

macro_rules! keep {
    ($($variable:ident),*) => { $(black_box(&$variable);)* };
}

#[inline(never)]
fn hold(name: &str, marks: &[i32], point: &Point) {
    let text = String::from("caf\u{e9}");
    let letter = '\u{3bb}';
    let big = -5i128;
    let numbers = vec![1u64, 2, 3];
    let no_numbers: Vec<u8> = Vec::new();
    let words = vec!["one", "two"];
    let array = [7i16, 8];
    let tuple = (1u8, "two", 3.5f32);
    let length = Meters(2.5);
    let colour = Colour::Green;
    let shapes = vec![
        Shape::Empty,
        Shape::Circle(4),
        Shape::Line(-1, 1),
        Shape::Rectangle { width: 9, label: "wide".to_string() },
    ];
    let some = Some(5u32);
    let none: Option<String> = None;
    let some_text = Some("text".to_string());
    let failed: Result<(), i32> = Err(-2);
    let boxed = Box::new(Point { x: 5, y: 6 });
    let list = Node { id: 1, next: Some(Box::new(Node { id: 2, next: None })) };
    let counted = Rc::new(17u16);
    let atomic = Arc::new("shared".to_string());
    let path = PathBuf::from("/a/b");
    let borrowed = &numbers;
    let shadowed = 1u8;
    keep!(shadowed);
    let shadowed = "again";

    keep!(name, marks, point, text, letter, big, numbers, no_numbers, words, array, tuple, length);
    keep!(colour, shapes, some, none, some_text, failed, boxed, list, counted, atomic, path);
    keep!(borrowed, shadowed);
    crash();

    let later = 1;
    keep!(later, name, marks, point);
}

fn main() {
    hold(black_box("a name"), black_box(&[4, 5, 6]), black_box(&Point { x: 1, y: -2 }));
}
