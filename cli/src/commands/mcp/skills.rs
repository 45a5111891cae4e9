use std::sync::Arc;

use prism_agent::Tool;

pub fn all() -> Vec<Arc<dyn Tool>> {
    Vec::new()
}
