//! An input is a byte for each of its target's choices, and then parts with a separator between them.

const SEPARATOR: u8 = 0x1e;

pub struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.byte() % options.len()]
    }

    /// A size to cut something by, from 1.
    pub fn size(&mut self) -> usize {
        self.byte() + 1
    }

    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    pub fn parts(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.0.split(|byte| *byte == SEPARATOR)
    }

    fn byte(&mut self) -> usize {
        self.0.split_off_first().map_or(0, |byte| usize::from(*byte))
    }
}

pub fn seed<P: AsRef<[u8]>>(choices: &[usize], parts: impl IntoIterator<Item = P>) -> Vec<u8> {
    let parts: Vec<_> = parts.into_iter().map(|part| part.as_ref().to_vec()).collect();
    choices.iter().map(|choice| *choice as u8).chain(parts.join(&SEPARATOR)).collect()
}
