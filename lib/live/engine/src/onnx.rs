//! ONNX folders, run by onnxruntime-genai, which is loaded when one is asked for.
//!
//! Each slot is one of its generators, and they are stepped in turn. Its own batching engine gives
//! tokens and no logits, so it could not use the sampler and the grammars that GGUF models use.

mod ffi;
mod folder;
mod library;
mod slots;
mod vocabulary;

use std::path::Path;

use serde_json::json;

use self::ffi::Api;
use self::folder::Folder;
use self::slots::Slots;
use crate::backend::{Model, count};
use crate::wire::{Device, Load, Loaded};

/// Most graphs give logits for every token read: with a large vocabulary, 100 MB for this many.
const CHUNK_TOKENS: usize = 128;

pub(crate) fn with_model<T>(
    load: &Load,
    library: Option<&Path>,
    run: impl FnOnce(Model) -> T,
) -> Result<T, String> {
    if matches!(load.device, Device::Vulkan | Device::Metal) {
        return Err("ONNX models run on the CPU or with CUDA; GGUF ones run on other GPUs".into());
    }
    let folder = Folder::read(&load.path)?;
    let (vocabulary, spellings) = vocabulary::read(&load.path, &folder)?;
    let api = library::open(library)?;
    let context_tokens = load.context_tokens.min(folder.context_length);
    let threads = load.threads.unwrap_or(1);
    let start = |device| {
        let weights = weights(&api, load, device, threads)?;
        Slots::new(weights, &folder, &vocabulary, context_tokens, load.slots).map(|it| (it, device))
    };
    let on_cpu = |why: String| match start(Device::Cpu) {
        Ok(started) => Ok((started, Some(why))),
        Err(also) => Err(format!("{why}; on the CPU: {also}")),
    };
    let ((slots, device), fell_back) = match (load.device, folder.provider().as_deref()) {
        (Device::Auto, Some("cuda")) => start(Device::Cuda).map(|it| (it, None)).or_else(on_cpu)?,
        (Device::Auto, Some(other)) => on_cpu(format!("it was built for {other}, not for CUDA"))?,
        (Device::Auto, None) => (start(Device::Cpu)?, Some("it was built for the CPU".into())),
        (device, _) => (start(device)?, None),
    };
    let loaded = Loaded {
        device,
        device_name: format!("{} (ONNX Runtime)", name(device)),
        fell_back,
        context_tokens,
        slots: count(slots.len()),
        threads,
        generates: true,
        ..spellings
    };
    Ok(run(Model { loaded, vocabulary, chunk_tokens: CHUNK_TOKENS, backend: Box::new(slots) }))
}

fn weights<'a>(
    api: &'a Api,
    load: &Load,
    device: Device,
    threads: u32,
) -> Result<ffi::Model<'a>, String> {
    let mut overlay = json!({
        "model": {
            // It skips padding, and many models pad with the token that ends each turn of a chat.
            "pad_token_id": -1,
            "decoder": { "session_options": { "intra_op_num_threads": threads } },
        },
        "search": { "batch_size": 1, "num_beams": 1, "num_return_sequences": 1 },
    });
    if load.slots > 1 {
        // Each generator would take a whole context's memory at once. Without that buffer it takes
        // twice what its tokens need, and copies them at each step.
        overlay["search"]["past_present_share_buffer"] = false.into();
    }
    let wants_cuda = device == Device::Cuda;
    let model =
        api.model(&load.path, &overlay.to_string(), wants_cuda).map_err(
            |why| match wants_cuda {
                true => {
                    format!("CUDA, which needs the onnxruntime-genai-cuda package, failed: {why}")
                }
                false => why,
            },
        )?;
    match model.device()? {
        found if found == name(device) => Ok(model),
        found => Err(format!("{} was asked for, and ONNX Runtime chose {found}", name(device))),
    }
}

fn name(device: Device) -> &'static str {
    if device == Device::Cuda { "CUDA" } else { "CPU" }
}
