//! Amazon Bedrock's InvokeModel, whose body is the model's own. Claude's is read as Messages. For any other,
//! Bedrock's own counts are all that is known.

use http::HeaderMap;
use memchr::memmem;
use wakeline_core::{Part, Usage};

use super::{Answer, Protocol, Reader, messages};
use crate::json::{Json, Malformed};

const METRICS: &str = "amazon-bedrock-invocationMetrics";

pub static PROTOCOL: Protocol = Protocol {
    reader: |answer| {
        Box::new(Invoke { claude: (messages::PROTOCOL.reader)(answer), counted: None, ended: false })
    },
    tool_pieces: messages::tool_pieces,
    message_pieces: messages::message_pieces,
    caches_unasked: false,
};

struct Invoke {
    claude: Box<dyn Reader>,
    counted: Option<Usage>,
    ended: bool,
}

impl Reader for Invoke {
    fn headers(&mut self, headers: &HeaderMap) {
        self.claude.headers(headers);
        let count = |bucket: &str| {
            Json::new(headers.get(format!("x-amzn-bedrock-{bucket}-token-count"))?.as_bytes()).count()
        };
        self.counted = usage(["input", "cache-read-input", "cache-write-input", "output"].map(count));
    }

    fn event(&mut self, data: Json<'_>) -> Result<(), Malformed> {
        if memmem::find(data.raw(), METRICS.as_bytes()).is_some() && data.get(METRICS).is_set() {
            let names = [
                "inputTokenCount",
                "cacheReadInputTokenCount",
                "cacheWriteInputTokenCount",
                "outputTokenCount",
            ];
            (self.counted, self.ended) = (usage(data.get(METRICS).fields(names).map(Json::count)), true);
        }
        self.claude.event(data)
    }

    fn whole(&mut self, body: Json<'_>) -> Result<(), Malformed> {
        let [kind] = body.try_fields(["type"])?;
        self.ended = true;
        if kind.is("message") { self.claude.whole(body) } else { Ok(()) }
    }

    fn answer(&mut self) -> &mut Answer {
        self.claude.answer()
    }

    fn finish(&mut self) -> Answer {
        let mut answer = self.claude.finish();
        if answer.parts.is_empty() {
            answer.calls = None;
            if let Some(usage) = self.counted {
                (answer.parts, answer.context_tokens) =
                    (vec![Part { usage, ..Part::default() }], usage.total_input());
            }
            if self.ended {
                answer.end();
            }
        }
        answer
    }
}

fn usage([fresh_input, cache_read, cache_write, output]: [Option<u64>; 4]) -> Option<Usage> {
    Usage { fresh_input, cache_read, cache_write, output, reasoning: None }.known()
}
