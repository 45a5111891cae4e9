//! Where a model's layers go.

use llama_cpp_2::list_llama_ggml_backend_devices as all_devices;
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_2::{LlamaBackendDevice, LlamaBackendDeviceType as Kind};

use super::{native, setting};
use crate::wire::{Device, Load};

/// Left free on each GPU, for the driver and for one step's intermediate results.
const GPU_SPARE_BYTES: u64 = 1 << 30;

/// Each kind of GPU, best first: ggml's name for it, ours, and whether this build may have it.
const KINDS: [(Device, &str, &str, bool); 3] = [
    (Device::Cuda, "CUDA", "CUDA", cfg!(feature = "cuda")),
    (Device::Metal, "MTL", "Metal", cfg!(target_os = "macos")),
    (Device::Vulkan, "Vulkan", "Vulkan", cfg!(feature = "vulkan")),
];

/// The instruction sets that decide the speed.
const TELLING: [&str; 8] =
    ["AVX2", "AVX512", "AVX512_VNNI", "AMX_INT8", "NEON", "DOTPROD", "MATMUL_INT8", "SVE"];

pub(super) struct Place {
    pub device: Device,
    pub name: String,
    pub fell_back: Option<String>,
    gpus: Vec<usize>,
    gpu_layers: u32,
}

impl Place {
    pub fn cpu(fell_back: Option<String>) -> Self {
        let cpu = all_devices().into_iter().find(|device| device.device_type == Kind::Cpu);
        let mut features = native::cpu_features();
        features.retain(|name| TELLING.contains(&name.as_str()));
        let name = format!(
            "CPU: {} ({})",
            cpu.as_ref().map_or("unnamed", |cpu| cpu.description.trim()),
            if features.is_empty() {
                "no wide vector instructions".into()
            } else {
                features.join(" ")
            }
        );
        Self { device: Device::Cpu, name, fell_back, gpus: Vec::new(), gpu_layers: 0 }
    }

    pub fn params(&self) -> Result<LlamaModelParams, String> {
        let params = LlamaModelParams::default().with_n_gpu_layers(self.gpu_layers);
        params.with_devices(&self.gpus).map_err(|error| error.to_string())
    }
}

pub(super) fn start() -> Result<LlamaBackend, String> {
    #[cfg(feature = "dynamic-backends")]
    {
        use llama_cpp_2::llama_backend::{load_backends, load_backends_from_path};
        let binary = std::env::current_exe().map_err(|error| error.to_string())?;
        binary.parent().filter(|dir| dir.to_str().is_some()).map(load_backends_from_path);
        if all_devices().is_empty() {
            load_backends();
        }
        // With none, llama.cpp would go on to run libraries from the current folder.
        if all_devices().is_empty() {
            return Err(format!("ggml's libraries are not beside {}", binary.display()));
        }
    }
    LlamaBackend::init().map_err(|error| error.to_string())
}

/// There is none if the CPU was asked for. The error says why no GPU can be used.
pub(super) fn gpu(library: &LlamaBackend, load: &Load) -> Result<Option<Place>, String> {
    if load.device == Device::Cpu {
        return Ok(None);
    }
    let kinds = KINDS.iter().filter(|kind| [Device::Auto, kind.0].contains(&load.device));
    let found = kinds.clone().find_map(|&(device, backend, ..)| Some((device, of_kind(backend)?)));
    let Some((device, gpus)) = found else {
        let (built, unbuilt): (Vec<_>, Vec<_>) =
            kinds.partition(|kind| kind.3 || cfg!(feature = "dynamic-backends"));
        let names = |kinds: Vec<&(_, _, &str, _)>| {
            kinds.iter().map(|kind| kind.2).collect::<Vec<_>>().join(" or ")
        };
        return Err(match built.is_empty() {
            true if unbuilt.len() > 1 => "this build has no support for a GPU".into(),
            true => format!("this build has no support for {}", names(unbuilt)),
            false => format!("no {} device was found", names(built)),
        });
    };
    let mut place = Place {
        device,
        name: gpus.iter().map(|gpu| gpu.description.trim()).collect::<Vec<_>>().join(", "),
        fell_back: None,
        gpus: gpus.iter().map(|gpu| gpu.index).collect(),
        gpu_layers: u32::MAX,
    };
    if load.device == Device::Auto {
        let (layers, layer_bytes) = measure(library, load)?;
        let free = || gpus.iter().map(|gpu| gpu.memory_free as u64);
        let fit: u64 = free().map(|free| free.saturating_sub(GPU_SPARE_BYTES) / layer_bytes).sum();
        let room = format!("the {} MiB free on {}", free().sum::<u64>() >> 20, place.name);
        if fit == 0 {
            return Err(format!("no layer fits in {room}"));
        }
        if fit < layers {
            place.gpu_layers = fit as u32;
            place.fell_back = Some(format!("only {fit} of {layers} layers fit in {room}"));
        }
    }
    Ok(Some(place))
}

/// An integrated GPU would only slow a separate one down.
fn of_kind(backend: &str) -> Option<Vec<LlamaBackendDevice>> {
    [Kind::Gpu, Kind::IntegratedGpu].into_iter().find_map(|kind| {
        let mut gpus = all_devices();
        gpus.retain(|gpu| gpu.backend == backend && gpu.device_type == kind);
        (!gpus.is_empty()).then_some(gpus)
    })
}

/// The layers, the output's among them, and the mean size of one with its part of the context.
fn measure(library: &LlamaBackend, load: &Load) -> Result<(u64, u64), String> {
    let params = Place::cpu(None).params()?.with_use_mmap(false).with_no_alloc(true);
    let model = native::explained(|| LlamaModel::load_from_file(library, &load.path, &params))?;
    let head = |name| {
        let given = setting(&model, name).and_then(|length| length.parse().ok());
        given.unwrap_or(model.n_embd() as u64 / u64::from(model.n_head().max(1)))
    };
    let floats = head("attention.key_length") + head("attention.value_length");
    let token_bytes = 2 * floats * u64::from(model.n_head_kv());
    let context_bytes = token_bytes * u64::from(load.context_tokens.min(model.n_ctx_train()));
    let layers = u64::from(model.n_layer()) + 1;
    Ok((layers, (model.size() / layers + context_bytes).max(1)))
}
