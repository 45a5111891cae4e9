//! GGUF models, run by llama.cpp.

mod context;
mod devices;
mod native;
#[cfg(all(target_arch = "x86_64", target_os = "linux", not(feature = "dynamic-backends")))]
mod q8_0;
mod threads;
mod vocabulary;

use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;

use self::context::Context;
use self::devices::Place;
use crate::backend::Model;
use crate::wire::{Device, Load};

pub(crate) fn with_model<T>(load: &Load, mut run: impl FnMut(Model) -> T) -> Result<T, String> {
    std::fs::File::open(&load.path).map_err(|error| error.to_string())?;
    native::keep_errors();
    let library = devices::start()?;
    let mut run_in = |place: Place| {
        let weights = read(&library, load, &place)?;
        Ok(run(Context::model(&library, &weights, load, place)?))
    };
    match (
        devices::gpu(&library, load).and_then(|gpu| gpu.map(&mut run_in).transpose()),
        load.device,
    ) {
        (Ok(Some(ran)), _) => Ok(ran),
        (Ok(None), _) => run_in(Place::cpu(None)),
        (Err(why), Device::Auto) => run_in(Place::cpu(Some(why))),
        (Err(why), _) => Err(why),
    }
}

fn read(library: &LlamaBackend, load: &Load, place: &Place) -> Result<LlamaModel, String> {
    native::explained(|| {
        LlamaModel::load_from_file(library, &load.path, &place.params()?).map_err(|e| e.to_string())
    })
}

/// A setting of the model's architecture, such as `pooling_type`.
fn setting(model: &LlamaModel, name: &str) -> Option<String> {
    let architecture = model.meta_val_str("general.architecture").ok()?;
    model.meta_val_str(&format!("{architecture}.{name}")).ok()
}
