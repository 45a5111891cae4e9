use std::sync::Arc;

use prism_agent::{Block, Class, Output, Tool, ToolError, tool};

use crate::infer::Request;

const INFER: &str = "\
Gives a bounded task to a model on this machine, chosen by the task, the free memory and the prompt's size.
The prompt goes to a cloud only with cloud_fallback. `outcome` is local, cloud or unserved. Check the answer: \
a small model wrote it.";

pub fn all() -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(tool("prism_infer", Class::ReadOnly, INFER, async |it: Request, _| {
        infer(it).await
    }))]
}

async fn infer(request: Request) -> Result<Output, ToolError> {
    let answer = request.answer().await.map_err(|why| why.to_string())?;
    let said = answer.text.clone().or(answer.why.as_ref().map(|why| format!("Not served: {why}.")));
    let data = Block::Data { value: serde_json::to_value(&answer)? };
    let content = said.map(Block::text).into_iter().chain([data]).collect();
    Ok(Output { content, is_error: answer.text.is_none(), ..Output::default() })
}
