//! A tool, with the check of its arguments.

use std::sync::{Arc, OnceLock};

use jsonschema::Validator;
use serde_json::Value;

use crate::{Error, Spec, Tool, abridged};

/// The least that any provider allows.
const NAME_BYTES_MAX: usize = 64;
const FAULTS_SHOWN: usize = 5;

pub(crate) struct Registered {
    pub tool: Arc<dyn Tool>,
    pub spec: Arc<Spec>,
    /// It is part of the loop, and does nothing that a rule could be about.
    pub is_internal: bool,
    /// Made at the first call, since most tools are never called.
    validator: OnceLock<Result<Validator, String>>,
}

impl Registered {
    pub fn new(tool: Arc<dyn Tool>) -> Result<Self, Error> {
        let spec = tool.spec().clone();
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if !(1..=NAME_BYTES_MAX).contains(&spec.name.len()) || !spec.name.bytes().all(is_plain) {
            let rule = format!("1 to {NAME_BYTES_MAX} letters, digits, `_` or `-`");
            return Err(Error::Invalid(format!("the tool name {:?} is not {rule}", spec.name)));
        } else if spec.schema["type"] != "object" {
            return Err(Error::Invalid(format!(
                r#"the schema of {} needs "type": "object""#,
                spec.name
            )));
        }
        Ok(Registered { tool, spec: spec.into(), is_internal: false, validator: OnceLock::new() })
    }

    fn validator(&self) -> Result<&Validator, String> {
        let compile = || {
            let made = jsonschema::validator_for(&self.spec.schema);
            made.map_err(|why| format!("the schema of {} is not valid: {why}", self.spec.name))
        };
        self.validator.get_or_init(compile).as_ref().map_err(String::clone)
    }

    /// The error is for the model.
    pub fn check(&self, arguments: &Value) -> Result<(), String> {
        if let Some(Err(why)) = arguments.as_str().map(serde_json::from_str::<Value>) {
            let cut = if why.is_eof() { " They were cut off; send less at once." } else { "" };
            return Err(format!("The arguments are not JSON: {why}.{cut}"));
        }
        let faults = self.validator()?.iter_errors(arguments).take(FAULTS_SHOWN);
        let faults = Vec::from_iter(faults.map(|fault| {
            let said = format!("{} {fault}", fault.instance_path());
            abridged(said.trim_start(), 400).into_owned()
        }));
        match faults.is_empty() {
            true => Ok(()),
            false => Err(format!("The arguments don't fit the schema: {}.", faults.join("; "))),
        }
    }
}
