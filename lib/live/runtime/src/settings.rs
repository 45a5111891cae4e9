//! What the user may set, and what the host must give.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use prism_engine::wire::Device;
use prism_models::Memory;
use serde::Deserialize;

use crate::Status;

/// What an engine needs to find its libraries and its devices. None of them holds a secret.
pub const VARIABLES: [&str; 13] = [
    "PATH",
    "HOME",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_RUNTIME_DIR",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "GGML_BACKEND_PATH",
    "GGML_VK_VISIBLE_DEVICES",
    "VK_DRIVER_FILES",
    "VK_ICD_FILENAMES",
];

/// The table `[local]` of `prism.toml`. The host makes its paths absolute.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Searched after the host's own.
    pub folders: Vec<PathBuf>,
    pub device: Device,
    /// The tokens that one call may hold. One that is set is never lowered to fit in memory.
    pub context: Option<NonZero<u32>>,
    /// The calls that one model runs at once.
    pub slots: Option<NonZero<u32>>,
    pub threads: Option<NonZero<u32>>,
    pub idle_seconds: u32,
    /// The calls that may wait for one model's slots.
    pub queue: u32,
    pub onnx_library: Option<PathBuf>,
    /// The address of Ollama's daemon. With none, or an empty one, it is never asked.
    pub ollama: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            folders: Vec::new(),
            device: Device::Auto,
            context: None,
            slots: None,
            threads: None,
            // Long enough for a person to read an answer and reply.
            idle_seconds: 300,
            queue: 64,
            onnx_library: None,
            ollama: None,
        }
    }
}

#[derive(Clone)]
pub struct Host {
    /// Where pulled models are.
    pub folder: PathBuf,
    /// The command that starts an engine.
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// All that an engine gets of the environment, such as the values of [`VARIABLES`].
    pub variables: Vec<(OsString, OsString)>,
    /// Called before a model's first answer, so that a fall back to the CPU can be shown.
    pub on_load: Arc<dyn Fn(&Status) + Send + Sync>,
    pub memory: fn() -> Option<Memory>,
    /// That of all the GPUs, where their driver says.
    pub gpu_memory: fn() -> Option<Memory>,
}

impl Host {
    pub fn new(folder: PathBuf, program: PathBuf, arguments: Vec<OsString>) -> Self {
        let (variables, on_load) = (Vec::new(), Arc::new(|_: &Status| ()));
        Host { folder, program, arguments, variables, on_load, memory: Memory::now, gpu_memory }
    }
}

fn gpu_memory() -> Option<Memory> {
    let gpus = prism_models::gpus().ok().filter(|all| !all.is_empty())?;
    Some(Memory {
        total_bytes: gpus.iter().map(|it| it.memory_total_bytes).sum::<Option<_>>()?,
        available_bytes: gpus.iter().map(|it| it.memory_free_bytes).sum::<Option<_>>()?,
    })
}
