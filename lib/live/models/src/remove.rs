use std::fs;
use std::io::ErrorKind;

use crate::pull::Staging;
use crate::{Error, Format, Library, Model, gguf};

impl Library {
    /// Deletes a model from Prism's own folder. Of a link, only the link goes.
    pub fn remove(&self, model: &Model) -> Result<(), Error> {
        let own = fs::canonicalize(&self.own).ok();
        let folder = model.path.parent().and_then(|folder| fs::canonicalize(folder).ok());
        let Some((own, folder)) = own.zip(folder).filter(|(own, folder)| folder.starts_with(own))
        else {
            return Err(Error::NotOwn(model.path.clone()));
        };
        let staging = Staging::lock(&self.own, &model.name)?;
        match model.format {
            Format::Onnx => fs::remove_dir_all(&model.path).map_err(Error::at(&model.path))?,
            Format::Gguf => {
                for file in gguf::files(&model.path) {
                    match fs::remove_file(&file) {
                        Err(why) if why.kind() == ErrorKind::NotFound => {}
                        other => other.map_err(Error::at(&file))?,
                    }
                }
            }
        }
        // The model is gone. The rest is tidying, and only an empty folder can be removed.
        for file in model.files() {
            let _ = fs::remove_file(self.note(file));
        }
        for folder in folder.ancestors().take_while(|folder| *folder != own) {
            let _ = fs::remove_dir(folder);
        }
        staging.keep_only(&[])
    }
}
