//! NVIDIA's GPUs, as their driver's management library tells of them.

use nvml_wrapper::Nvml;
use nvml_wrapper::enum_wrappers::device::TemperatureSensor;
use nvml_wrapper::error::NvmlError;
use serde::Serialize;

/// WSL's comes first: a Linux driver installed there by mistake is found by name, and can't work.
const LIBRARIES: [&str; 2] = ["/usr/lib/wsl/lib/libnvidia-ml.so.1", "libnvidia-ml.so.1"];

/// What the driver won't say is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Gpu {
    pub index: u32,
    pub name: Option<String>,
    pub driver: Option<String>,
    /// Such as `9.0`.
    pub compute_capability: Option<String>,
    pub memory_used_bytes: Option<u64>,
    pub memory_free_bytes: Option<u64>,
    pub memory_total_bytes: Option<u64>,
    pub utilisation_percent: Option<u32>,
    pub temperature_celsius: Option<u32>,
}

/// Each NVIDIA GPU now, or why the driver can't be asked.
pub fn gpus() -> Result<Vec<Gpu>, String> {
    let open = |library: &str| Nvml::builder().lib_path(library.as_ref()).init();
    let [wsl, system] = LIBRARIES;
    let nvml = open(wsl).or_else(|first| match open(system) {
        Err(NvmlError::LibloadingError(_)) => Err(first),
        second => second,
    });
    let failed = |why| match why {
        NvmlError::LibloadingError(_) => format!("no NVIDIA driver: {system} can't be loaded"),
        why => format!("the NVIDIA driver can't be asked: {why}"),
    };
    let nvml = nvml.map_err(failed)?;
    Ok((0..nvml.device_count().map_err(failed)?).map(|index| gpu(&nvml, index)).collect())
}

fn gpu(nvml: &Nvml, index: u32) -> Gpu {
    let known = Gpu { index, driver: nvml.sys_driver_version().ok(), ..Gpu::default() };
    let Ok(device) = nvml.device_by_index(index) else { return known };
    let (memory, capability) = (device.memory_info().ok(), device.cuda_compute_capability().ok());
    Gpu {
        name: device.name().ok(),
        compute_capability: capability.map(|it| format!("{}.{}", it.major, it.minor)),
        memory_used_bytes: memory.as_ref().map(|memory| memory.used),
        memory_free_bytes: memory.as_ref().map(|memory| memory.free),
        memory_total_bytes: memory.as_ref().map(|memory| memory.total),
        utilisation_percent: device.utilization_rates().ok().map(|rates| rates.gpu),
        temperature_celsius: device.temperature(TemperatureSensor::Gpu).ok(),
        ..known
    }
}
