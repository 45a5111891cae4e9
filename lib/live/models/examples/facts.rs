//! Prints the facts of the model at a path as JSON.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: facts PATH")?;
    let facts = prism_models::Model::at(path.as_ref())?.facts?;
    println!("{}", serde_json::to_string_pretty(&facts)?);
    Ok(())
}
