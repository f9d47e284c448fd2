#!/bin/sh -eu
# A crate with a build script and a procedural macro, and its unit and documentation tests.
mkdir -p src twice/src
cat >Cargo.toml <<'EOF'
[package]
name = "pool"
version = "1.0.0"
edition = "2021"
[dependencies]
twice = { path = "twice" }
EOF
printf '[package]\nname = "twice"\nversion = "1.0.0"\nedition = "2021"\n[lib]\nproc-macro = true\n' \
	>twice/Cargo.toml
cat >twice/src/lib.rs <<'EOF'
#[proc_macro]
pub fn twice(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    format!("2 * ({input})").parse().unwrap()
}
EOF
echo 'fn main() { println!("cargo:rustc-env=WORD=built"); }' >build.rs
cat >src/lib.rs <<'EOF'
/// ```
/// assert_eq!(pool::total(), 56);
/// ```
pub fn total() -> i32 {
    let threads: Vec<_> = (0..8).map(|n| std::thread::spawn(move || twice::twice!(n))).collect();
    threads.into_iter().map(|thread| thread.join().unwrap()).sum()
}

#[test]
fn serves() {
    use std::io::{Read, Write};
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
    let mut text = String::new();
    server.accept().unwrap().0.write_all(env!("WORD").as_bytes()).unwrap();
    client.read_to_string(&mut text).unwrap();
    assert_eq!(text, "built");
}

#[test]
#[should_panic]
fn unwinds() {
    std::process::Command::new("./absent").status().unwrap();
}
EOF
cargo test --offline >results
grep -o 'test result: .* failed' results
cargo build --offline --verbose 2>&1 | grep -c Compiling || true
echo 'done'
