//! What Claude Code adds to a prompt by itself.

use wakeline_core::Operation::Messages;
use wakeline_core::{Billing, BlockKind};
use wakeline_observe::{Interpreter, Json};

pub fn billing(credential: Json<'_>) -> Billing {
    match &*credential.lossy_text() {
        "key" => Billing::Metered,
        _ => Billing::Unknown,
    }
}

pub fn attachment(attachment: Json<'_>, rendered: Json<'_>, prompt: &mut Interpreter) {
    if rendered.is_set() {
        return rendered.items().for_each(|message| prompt.message(Messages, BlockKind::User, message));
    }
    // Older versions keep only the data that the text is made from.
    let text = match &*attachment.get("type").lossy_text() {
        "skill_listing" => {
            format!(
                "The following skills are available for use with the Skill tool:\n\n{}",
                attachment.get("content").lossy_text()
            )
        }
        "deferred_tools_delta" => {
            let names: Vec<_> = attachment.get("addedNames").items().map(Json::lossy_text).collect();
            format!("The following deferred tools are now available via ToolSearch\n{}", names.join("\n"))
        }
        _ => return,
    };
    prompt.text(BlockKind::User, &text);
}
