//! Requests to stop, and passing them on to a child.

use std::io;
use std::process::ExitStatus;

pub use self::platform::{Signals, pass_on};

/// What a shell would report: the exit code, or 128 plus the signal.
pub fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

#[cfg(unix)]
mod platform {
    use std::fs::File;
    use std::future::poll_fn;
    use std::task::Poll;

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::{Pid, getpgrp, tcgetpgrp};
    use tokio::signal::unix::{self, SignalKind};

    use super::io;

    /// Once this exists, these signals no longer end the process.
    pub struct Signals(Vec<(Signal, unix::Signal)>);

    impl Signals {
        pub fn stops() -> io::Result<Self> {
            Self::of(&[Signal::SIGINT, Signal::SIGTERM])
        }

        /// A closed terminal must not end a process that still has to wait for its child and store its records.
        pub fn stops_and_hangups() -> io::Result<Self> {
            Self::of(&[Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT])
        }

        pub async fn next(&mut self) -> Signal {
            poll_fn(|cx| {
                let arrived = self
                    .0
                    .iter_mut()
                    .find_map(|(name, stream)| stream.poll_recv(cx).is_ready().then_some(*name));
                arrived.map_or(Poll::Pending, Poll::Ready)
            })
            .await
        }

        fn of(names: &[Signal]) -> io::Result<Self> {
            let listen = |name: &Signal| Ok((*name, unix::signal(SignalKind::from_raw(*name as i32))?));
            names.iter().map(listen).collect::<io::Result<_>>().map(Self)
        }
    }

    /// A terminal sends its keys' signals to the child too, and an agent takes a second Ctrl-C for "quit".
    pub fn pass_on(signal: Signal, child: u32) {
        let has_terminal =
            || File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()));
        if !(matches!(signal, Signal::SIGINT | Signal::SIGQUIT) && has_terminal()) {
            _ = kill(Pid::from_raw(child.cast_signed()), signal);
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use tokio::signal::windows::{self, CtrlBreak, CtrlC, CtrlClose, CtrlShutdown};

    use super::io;

    pub struct Signals(CtrlC, CtrlBreak, CtrlClose, CtrlShutdown);
    #[derive(Clone, Copy)]
    pub struct Interrupt;

    impl Signals {
        pub fn stops() -> io::Result<Self> {
            Ok(Self(
                windows::ctrl_c()?,
                windows::ctrl_break()?,
                windows::ctrl_close()?,
                windows::ctrl_shutdown()?,
            ))
        }

        pub fn stops_and_hangups() -> io::Result<Self> {
            Self::stops()
        }

        pub async fn next(&mut self) -> Interrupt {
            tokio::select! {
                _ = self.0.recv() => {}
                _ = self.1.recv() => {}
                _ = self.2.recv() => {}
                _ = self.3.recv() => {}
            }
            Interrupt
        }
    }

    /// The console has already sent it to the child.
    pub fn pass_on(_: Interrupt, _: u32) {}
}
