//! Puts the gate's questions to the user, in the editor.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
};
use prism_agent::{Answer, Approval, Operator, async_trait};

use crate::editor::Editor;
use crate::updates::Updates;

const ALLOW: &str = "allow_once";

pub struct Asker {
    pub editor: Arc<Editor>,
    pub updates: Updates,
}

#[async_trait]
impl Operator for Asker {
    async fn approve(&self, request: &Approval<'_>) -> Option<Answer> {
        let options = vec![
            PermissionOption::new(ALLOW, "Allow once", PermissionOptionKind::AllowOnce),
            PermissionOption::new("reject_once", "Reject", PermissionOptionKind::RejectOnce),
        ];
        let call = self.updates.propose(request.id, request.change)?;
        let question = RequestPermissionRequest::new(self.editor.id(), call, options);
        Some(match self.editor.ask(question).await.ok()?.outcome {
            RequestPermissionOutcome::Selected(it) if &*it.option_id.0 == ALLOW => Answer::Yes,
            RequestPermissionOutcome::Cancelled => self.editor.cancel_turn().await,
            _ => Answer::No("permission denied".into()),
        })
    }
}
