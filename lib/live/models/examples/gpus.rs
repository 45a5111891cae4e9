//! Prints this machine's memory and NVIDIA GPUs as JSON.

fn main() {
    let (memory, gpus) = (prism_models::Memory::now(), prism_models::gpus());
    let (gpus, why_not) = (gpus.as_ref().ok(), gpus.as_ref().err());
    println!("{:#}", serde_json::json!({ "memory": memory, "gpus": gpus, "why_not": why_not }));
}
