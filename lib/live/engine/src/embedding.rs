//! One order to embed, done a few inputs at a time so that it can be cancelled.

use crate::backend::{Model, Token, count};
use crate::wire::{Refusal, Said};

pub(crate) struct Embedding {
    pub id: u64,
    inputs: Vec<Vec<Token>>,
    vectors: Vec<Vec<f32>>,
}

impl Embedding {
    pub fn new(id: u64, texts: &[String], model: &Model) -> Result<Self, Refusal> {
        if !model.loaded.embeds {
            return Err(Refusal::Invalid("this model makes no embeddings".into()));
        }
        let context = model.loaded.context_tokens;
        let input = |text: &String| {
            let tokens = model.backend.tokenize_input(text).map_err(Refusal::Failed)?;
            match count(tokens.len()) {
                0 => Err(Refusal::Invalid("an input is empty".into())),
                prompt if prompt > context => Err(Refusal::PastContext { prompt, context }),
                _ => Ok(tokens),
            }
        };
        Ok(Self { id, inputs: texts.iter().map(input).collect::<Result<_, _>>()?, vectors: vec![] })
    }

    /// Returns the order's last word, once it is over.
    pub fn advance(&mut self, model: &mut Model) -> Option<Said> {
        let (id, left) = (self.id, &self.inputs[self.vectors.len()..]);
        if left.is_empty() {
            let prompt = count(self.inputs.iter().map(Vec::len).sum());
            return Some(Said::Embedded { id, vectors: std::mem::take(&mut self.vectors), prompt });
        }
        let mut tokens = 0;
        let fit = left.iter().take(model.loaded.slots as usize).take_while(|input| {
            tokens += input.len();
            tokens <= model.chunk_tokens
        });
        let pooled = model.backend.embed(&left[..fit.count().max(1)]);
        match pooled.and_then(|pooled| pooled.into_iter().map(unit).collect::<Result<Vec<_>, _>>())
        {
            Ok(vectors) => self.vectors.extend(vectors),
            Err(why) => return Some(Said::Refused { id, why: Refusal::Failed(why) }),
        }
        None
    }
}

fn unit(vector: Vec<f32>) -> Result<Vec<f32>, String> {
    let length = vector.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
    if !length.is_normal() {
        return Err("the model's vector has no direction".into());
    }
    Ok(vector.into_iter().map(|x| (f64::from(x) / length) as f32).collect())
}
