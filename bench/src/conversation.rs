//! What an agent sends in a turn, before a protocol gives it a shape.

use crate::agent::Agent;
use crate::json::{Json, json};
use crate::template::Slot;
use crate::text::{Writer, nth_word};

const SYSTEM_BYTES: usize = 12_000;

pub struct Conversation {
    pub system: String,
    pub tools: Vec<Tool>,
    pub task: String,
    pub steps: Vec<Step>,
    /// What the user adds after the last step.
    pub prompt: Option<String>,
}

pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Json,
}

/// A tool call, the words before it, and its result.
pub struct Step {
    pub text: String,
    pub call_id: String,
    pub tool: &'static str,
    pub arguments: Json,
    pub result: String,
    pub is_image: bool,
}

/// How a history changes from one request to the next.
#[derive(Clone, Copy, PartialEq)]
pub enum History {
    /// The same in every request of every session. Only the prompt after it is new.
    Repeated,
    /// One step longer each turn, and different in every session.
    Growing,
    /// Never seen before.
    New,
}

/// What tools return.
#[derive(Clone, Copy, PartialEq)]
pub enum Results {
    Source,
    Foreign,
    /// In base64. Only Messages has a shape for them here.
    Images,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub history: History,
    pub results: Results,
    pub tools: usize,
    pub steps: usize,
    /// Of the whole request, at its longest.
    pub bytes: usize,
}

impl Conversation {
    pub fn new(agent: &Agent, shape: Shape, result_bytes: usize) -> Self {
        let Shape { history, tools, steps, .. } = shape;
        let mut writer = Writer::new(0);
        Self {
            system: writer.prose(SYSTEM_BYTES),
            tools: (0..tools).map(|index| Tool::new(agent, index, &mut writer)).collect(),
            task: history.salt() + &writer.prose(600),
            steps: (0..steps).map(|index| Step::new(agent, shape, index, result_bytes)).collect(),
            prompt: (history != History::Growing).then(|| format!("Continue. {}", Slot::MESSAGE)),
        }
    }

    pub fn tools_as(&self, shape: impl Fn(&Tool) -> Json) -> Json {
        Json::Array(self.tools.iter().map(shape).collect())
    }
}

impl History {
    /// Makes a text differ between sessions.
    fn salt(self) -> String {
        if self == Self::Repeated { String::new() } else { format!("{} ", Slot::SESSION) }
    }
}

impl Tool {
    fn new(agent: &Agent, index: usize, writer: &mut Writer) -> Self {
        let name = match agent.tools.get(index) {
            Some(&name) => name.into(),
            None if index < 12 => format!("list_{}", nth_word(index)),
            None => format!("mcp__server{}__{}_{index}", index % 4, nth_word(index)),
        };
        let (required, _) = agent.argument;
        let names = [required].into_iter().chain((index..index + 4).map(nth_word));
        let properties =
            names.map(|name| (name, json!({ "type": "string", "description": (writer.prose(80)) })));
        let properties = Json::Object(properties.collect());
        let schema = json!({ "type": "object", "properties": properties, "required": [required] });
        Self { name, description: writer.prose(800), schema }
    }

    /// The name and description, which every protocol spells alike.
    pub fn label(&self) -> Json {
        json!({ "name": (&self.name), "description": (&self.description) })
    }

    pub fn function(&self) -> Json {
        self.label().and(json!({ "parameters": (self.schema.clone()) }))
    }
}

impl Step {
    fn new(agent: &Agent, Shape { history, results, .. }: Shape, index: usize, result_bytes: usize) -> Self {
        let in_turn = agent.tools[index % agent.tools.len()];
        let (call_id, tool) = match history {
            History::Repeated => (format!("call_{index:020}"), in_turn),
            History::Growing => (call_id(Slot::reply_to(index)), agent.tools[0]),
            History::New => (format!("{}{index:08}", call_id(Slot::SESSION)), in_turn),
        };
        let mut writer = Writer::new(1 + index);
        let path = format!("/repo/{}src/{}.rs", history.salt().replace(' ', "/"), nth_word(index));
        Self {
            text: history.salt() + &writer.prose(200),
            call_id,
            tool,
            arguments: agent.arguments(&path),
            result: match results {
                Results::Source => history.salt() + &writer.source(result_bytes),
                Results::Foreign => history.salt() + &writer.foreign(result_bytes),
                Results::Images => writer.base64(result_bytes),
            },
            is_image: results == Results::Images,
        }
    }
}

pub fn call_id(slot: Slot) -> String {
    format!("call_{slot}")
}
