//! Bounds on a query. Anyone may send one, so they hold before the library parses or expands it.

use async_graphql::parser::types::{ExecutableDocument, Selection};
use async_graphql::{Request, ServerError};

/// The standard introspection query is 15 deep.
pub const MAX_DEPTH: usize = 16;
/// A field counts 1, and one that asks the database counts [`QUERY_COST`].
pub const MAX_COMPLEXITY: usize = 1000;
pub const QUERY_COST: usize = 15;
const MAX_BYTES: usize = 16 * 1024;
/// The parser recurses into each, on the stack.
const MAX_BRACKETS: usize = 200;
const MAX_SELECTIONS: usize = 4000;

pub fn check(request: &mut Request) -> Result<(), ServerError> {
    let refuse = |message: String| Err(ServerError::new(message, None));
    if request.query.trim().is_empty() {
        return refuse("The body needs a `query`.".into());
    }
    if request.query.len() > MAX_BYTES {
        return refuse(format!("The query is longer than {MAX_BYTES} bytes."));
    }
    if request.query.matches(['{', '[']).count() > MAX_BRACKETS {
        return refuse(format!("The query opens more than {MAX_BRACKETS} brackets."));
    }
    match is_small_when_expanded(request.parsed_query()?) {
        true => Ok(()),
        false => {
            refuse(format!("With its fragments spread, the query has more than {MAX_SELECTIONS} selections."))
        }
    }
}

/// A few fragments that spread each other stand for billions of fields, and the library visits them all.
fn is_small_when_expanded(document: &ExecutableDocument) -> bool {
    let operations = document.operations.iter().map(|(_, operation)| &operation.node.selection_set);
    let (mut waiting, mut count) = (Vec::from_iter(operations), 0);
    while let Some(set) = waiting.pop().filter(|_| count <= MAX_SELECTIONS) {
        count += set.node.items.len();
        waiting.extend(set.node.items.iter().filter_map(|item| match &item.node {
            Selection::Field(field) => Some(&field.node.selection_set),
            Selection::InlineFragment(inline) => Some(&inline.node.selection_set),
            Selection::FragmentSpread(spread) => {
                Some(&document.fragments.get(&spread.node.fragment_name.node)?.node.selection_set)
            }
        }));
    }
    count <= MAX_SELECTIONS
}
