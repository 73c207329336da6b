//! Splits an AWS event stream, the binary framing of Bedrock's streams, wherever the chunks fall.

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::json::{Json, Malformed};

pub enum AwsEvent<'a> {
    /// For InvokeModel, the data is the model's own event.
    Data {
        name: &'a str,
        data: Json<'a>,
    },
    Exception {
        name: &'a str,
        data: Json<'a>,
    },
}

pub struct AwsEvents {
    decoder: MessageFrameDecoder,
    /// The start of a frame whose end has not arrived.
    held: Vec<u8>,
}

impl Default for AwsEvents {
    fn default() -> Self {
        Self { decoder: MessageFrameDecoder::new_with_size_limits(), held: Vec::new() }
    }
}

impl AwsEvents {
    /// After an error the frames' boundaries are lost, and nothing more can be read.
    pub fn feed(&mut self, chunk: &[u8], mut emit: impl FnMut(AwsEvent<'_>)) -> Result<(), Malformed> {
        self.held.extend_from_slice(chunk);
        let mut rest = &self.held[..];
        while let DecodedFrame::Complete(frame) =
            self.decoder.decode_frame(&mut rest).map_err(|_| Malformed)?
        {
            let header = |name: &str| {
                let header = frame.headers().iter().find(|header| header.name().as_str() == name)?;
                Some(header.value().as_string().ok()?.as_str())
            };
            let data = Json::new(frame.payload());
            match header(":event-type") {
                Some(name @ "chunk") => {
                    let inner =
                        BASE64_STANDARD.decode(&*data.get("bytes").lossy_text()).map_err(|_| Malformed)?;
                    emit(AwsEvent::Data { name, data: Json::new(&inner) });
                }
                Some(name) => emit(AwsEvent::Data { name, data }),
                None => emit(AwsEvent::Exception {
                    name: header(":exception-type").or(header(":error-code")).unwrap_or_default(),
                    data,
                }),
            }
        }
        let used = self.held.len() - rest.len();
        self.held.drain(..used);
        Ok(())
    }

    pub fn held(&self) -> usize {
        self.held.len()
    }
}
