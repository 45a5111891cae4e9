//! The engine alone, for tests that don't need the rest of `prism`.

fn main() -> std::io::Result<()> {
    prism_engine::serve()
}
