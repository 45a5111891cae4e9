//! onnxruntime-genai's C API, as declared in its ort_genai_c.h.
//!
//! Each object here owns one live handle of its own type, and borrows the [`Api`] that made it. The
//! library counts references between its objects, so they may be dropped in any order.

#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr::{null, null_mut};

use libloading::Library;

use crate::backend::Token;

type Raw = *mut c_void;
type Text = *const c_char;
/// Null for success.
type Outcome = *mut c_void;

/// `OgaElementType_float32`.
const FLOAT: c_int = 1;

macro_rules! api {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub(super) struct Api {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Api {
            fn find(library: &ManuallyDrop<Library>) -> Result<Self, libloading::Error> {
                // SAFETY: the types are the header's, and the library is never unloaded.
                unsafe { Ok(Api { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

api! {
    OgaSetTelemetryEnabled(bool);
    OgaShutdown();
    OgaResultGetError(Outcome) -> Text;
    OgaDestroyResult(Outcome);
    OgaDestroyString(Text);
    OgaCreateConfig(Text, *mut Raw) -> Outcome;
    OgaConfigOverlay(Raw, Text) -> Outcome;
    OgaConfigClearProviders(Raw) -> Outcome;
    OgaConfigAppendProvider(Raw, Text) -> Outcome;
    OgaConfigSetProviderOption(Raw, Text, Text, Text) -> Outcome;
    OgaDestroyConfig(Raw);
    OgaCreateModelFromConfig(Raw, *mut Raw) -> Outcome;
    OgaModelGetDeviceType(Raw, *mut Text) -> Outcome;
    OgaDestroyModel(Raw);
    OgaCreateTokenizer(Raw, *mut Raw) -> Outcome;
    OgaTokenizerEncode(Raw, Text, Raw) -> Outcome;
    OgaDestroyTokenizer(Raw);
    OgaCreateSequences(*mut Raw) -> Outcome;
    OgaSequencesGetSequenceCount(Raw, usize) -> usize;
    OgaSequencesGetSequenceData(Raw, usize) -> *const i32;
    OgaDestroySequences(Raw);
    OgaCreateGeneratorParams(Raw, *mut Raw) -> Outcome;
    OgaGeneratorParamsSetSearchNumber(Raw, Text, f64) -> Outcome;
    OgaDestroyGeneratorParams(Raw);
    OgaCreateGenerator(Raw, Raw, *mut Raw) -> Outcome;
    OgaGenerator_AppendTokens(Raw, *const i32, usize) -> Outcome;
    OgaGenerator_RewindTo(Raw, usize) -> Outcome;
    OgaGenerator_GetLogits(Raw, *mut Raw) -> Outcome;
    OgaDestroyGenerator(Raw);
    OgaTensorGetType(Raw, *mut c_int) -> Outcome;
    OgaTensorGetShape(Raw, *mut i64, usize) -> Outcome;
    OgaTensorGetData(Raw, *mut Raw) -> Outcome;
    OgaDestroyTensor(Raw);
}

/// Calls a function that gives an [`Outcome`]. It is as unsafe as that function.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        $api.check(($api.$name)($($argument),*))
    };
}

/// The same, for one whose last argument receives a handle that `$destroy` frees.
macro_rules! make {
    ($api:expr, $name:ident($($argument:expr),*), $destroy:ident) => {{
        let mut raw = null_mut();
        call!($api, $name($($argument,)* &mut raw)).map(|()| Handle { api: $api, raw, destroy: $api.$destroy })
    }};
}

struct Handle<'a> {
    api: &'a Api,
    raw: Raw,
    destroy: unsafe extern "C" fn(Raw),
}

pub(super) struct Model<'a>(Handle<'a>);
pub(super) struct Tokenizer<'a>(Handle<'a>);
pub(super) struct Generator<'a>(Handle<'a>);

impl Api {
    /// Call it once, before the process has a second thread.
    pub fn open(runtime: &Path, genai: &Path) -> Result<Self, String> {
        let cause = |why: libloading::Error| why.source().unwrap_or(&why).to_string();
        // SAFETY: no other thread reads the environment. The libraries' own start-up code is run,
        // which is the purpose, and their paths are the user's and never a model's.
        unsafe {
            // Both libraries report to Microsoft as they load, unless this is set first.
            std::env::set_var("ORT_DISABLE_TELEMETRY", "1");
            // genai would abort the process if it could not load the runtime itself.
            let _runtime = ManuallyDrop::new(Library::new(runtime).map_err(cause)?);
            std::env::set_var("ORT_LIB_PATH", runtime);
            let api = Api::find(&ManuallyDrop::new(Library::new(genai).map_err(cause)?))
                .map_err(cause)?;
            (api.OgaSetTelemetryEnabled)(false);
            Ok(api)
        }
    }

    pub fn model(&self, folder: &Path, overlay: &str, cuda: bool) -> Result<Model<'_>, String> {
        let (folder, overlay) = (text(folder.as_os_str().as_encoded_bytes())?, text(overlay)?);
        // SAFETY: the strings end in NUL, and they and the config outlive the calls.
        unsafe {
            let config = make!(self, OgaCreateConfig(folder.as_ptr()), OgaDestroyConfig)
                .map_err(|why| format!("{why} (it must be UTF-8, with no byte-order mark)"))?;
            call!(self, OgaConfigOverlay(config.raw, overlay.as_ptr()))?;
            call!(self, OgaConfigClearProviders(config.raw))?;
            if cuda {
                // A captured graph has one shape, and prompts are read in chunks of any length.
                let [cuda, graph, off] = [c"cuda", c"enable_cuda_graph", c"0"].map(CStr::as_ptr);
                call!(self, OgaConfigAppendProvider(config.raw, cuda))?;
                call!(self, OgaConfigSetProviderOption(config.raw, cuda, graph, off))?;
            }
            make!(self, OgaCreateModelFromConfig(config.raw), OgaDestroyModel).map(Model)
        }
    }

    /// # Safety
    /// `outcome` is what one of the API's functions has just returned.
    unsafe fn check(&self, outcome: Outcome) -> Result<(), String> {
        if outcome.is_null() {
            return Ok(());
        }
        let outcome = Handle { api: self, raw: outcome, destroy: self.OgaDestroyResult };
        // SAFETY: the message ends in NUL, and lives as long as the outcome.
        let why = unsafe { CStr::from_ptr((self.OgaResultGetError)(outcome.raw)) };
        Err(why.to_string_lossy().trim().into())
    }
}

impl<'a> Model<'a> {
    pub fn device(&self) -> Result<String, String> {
        let (Handle { api, raw, .. }, mut name) = (&self.0, null());
        // SAFETY: success leaves a string that ends in NUL, which is copied before it is freed.
        unsafe {
            call!(api, OgaModelGetDeviceType(*raw, &mut name))?;
            let device = CStr::from_ptr(name).to_string_lossy().into();
            (api.OgaDestroyString)(name);
            Ok(device)
        }
    }

    pub fn tokenizer(&self) -> Result<Tokenizer<'a>, String> {
        // SAFETY: the handle is a model's.
        unsafe {
            make!(self.0.api, OgaCreateTokenizer(self.0.raw), OgaDestroyTokenizer).map(Tokenizer)
        }
    }

    pub fn generator(&self, tokens_max: u32) -> Result<Generator<'a>, String> {
        let (api, model, key) = (self.0.api, self.0.raw, c"max_length".as_ptr());
        // SAFETY: the handles are a model's and its settings', which the generator keeps alive.
        unsafe {
            let settings = make!(api, OgaCreateGeneratorParams(model), OgaDestroyGeneratorParams)?;
            call!(api, OgaGeneratorParamsSetSearchNumber(settings.raw, key, tokens_max.into()))?;
            make!(api, OgaCreateGenerator(model, settings.raw), OgaDestroyGenerator).map(Generator)
        }
    }
}

impl Tokenizer<'_> {
    pub fn encode(&self, string: &str) -> Result<Vec<Token>, String> {
        let (api, string) = (self.0.api, text(string)?);
        // SAFETY: success adds sequence 0, which has `tokens` items and is copied while it lives.
        unsafe {
            let all = make!(api, OgaCreateSequences(), OgaDestroySequences)?;
            call!(api, OgaTokenizerEncode(self.0.raw, string.as_ptr(), all.raw))?;
            let tokens = (api.OgaSequencesGetSequenceCount)(all.raw, 0);
            let data = (api.OgaSequencesGetSequenceData)(all.raw, 0);
            Ok((0..tokens).map(|at| data.add(at).read().cast_unsigned()).collect())
        }
    }
}

impl Generator<'_> {
    /// Runs the model.
    pub fn append(&mut self, tokens: &[Token]) -> Result<(), String> {
        let (data, tokens) = (tokens.as_ptr().cast(), tokens.len());
        // SAFETY: a token has the size of an `i32`, and the library copies them.
        unsafe { call!(self.0.api, OgaGenerator_AppendTokens(self.0.raw, data, tokens)) }
    }

    pub fn rewind(&mut self, tokens: usize) -> Result<(), String> {
        // SAFETY: the handle is a generator's, and the library checks the length.
        unsafe { call!(self.0.api, OgaGenerator_RewindTo(self.0.raw, tokens)) }
    }

    /// The first `tokens` logits of what may come next.
    pub fn logits(&mut self, tokens: usize, into: &mut Vec<f32>) -> Result<(), String> {
        let (api, mut kind, mut shape, mut data) = (self.0.api, 0, [0; 3], null_mut());
        // SAFETY: the library checks the rank, and the data is read only once its type and its
        // size are known, while the tensor lives.
        unsafe {
            let tensor = make!(api, OgaGenerator_GetLogits(self.0.raw), OgaDestroyTensor)?;
            call!(api, OgaTensorGetType(tensor.raw, &mut kind))?;
            call!(api, OgaTensorGetShape(tensor.raw, shape.as_mut_ptr(), shape.len()))?;
            call!(api, OgaTensorGetData(tensor.raw, &mut data))?;
            if kind != FLOAT || shape[..2] != [1, 1] || shape[2] < tokens.max(1) as i64 {
                return Err(format!("the logits have type {kind} and shape {shape:?}"));
            }
            std::slice::from_raw_parts(data.cast::<f32>(), tokens).clone_into(into);
        }
        Ok(())
    }
}

impl Drop for Handle<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is live, is owned here, and is of the type that `destroy` takes.
        unsafe { (self.destroy)(self.raw) }
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        // SAFETY: every handle borrows this, so none is left.
        unsafe { (self.OgaShutdown)() }
    }
}

fn text(bytes: impl Into<Vec<u8>>) -> Result<CString, String> {
    CString::new(bytes).map_err(|why| why.to_string())
}
