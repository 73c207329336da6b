//! Moves a socket's messages in one direction.

use futures::{FutureExt, Sink, SinkExt, Stream, StreamExt};
use tokio_tungstenite::tungstenite::{Error, Message};

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// The sender's close frame was passed on.
    Closed,
    /// The sender's messages ended without one.
    Dropped,
}

/// An error means that the receiver has gone. Otherwise it has been sent all that came, however that ended.
pub async fn pump(
    from: &mut (impl Stream<Item = Result<Message, Error>> + Unpin),
    to: &mut (impl Sink<Message, Error = Error> + Unpin),
) -> Result<Stop, Error> {
    let stop = loop {
        // Messages that have already arrived leave in one write.
        let next = match from.next().now_or_never() {
            Some(next) => next,
            None => {
                to.flush().await?;
                from.next().await
            }
        };
        let Some(Ok(message)) = next else { break Stop::Dropped };
        // Each side's pings are answered here, so the other's pongs are not passed on.
        if message.is_pong() {
            continue;
        }
        let closes = message.is_close();
        to.feed(message).await?;
        if closes {
            break Stop::Closed;
        }
    };
    // Whether or not this fails, it was the sender that stopped.
    _ = to.flush().await;
    Ok(stop)
}
