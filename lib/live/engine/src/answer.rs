//! Turns the bytes of tokens into text that is safe to say.

pub(crate) struct Answer {
    stops: Vec<String>,
    /// The start of a character whose other bytes are still to come.
    partial: Vec<u8>,
    /// Text that may yet turn out to begin a stop.
    held: String,
}

impl Answer {
    pub fn new(mut stops: Vec<String>) -> Self {
        stops.retain(|stop| !stop.is_empty());
        Self { stops, partial: Vec::new(), held: String::new() }
    }

    /// What can be said now, and the stop that ends the answer, if one came.
    pub fn push(&mut self, bytes: &[u8]) -> (String, Option<String>) {
        self.partial.extend(bytes);
        let broken = self.partial.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_cut = str::from_utf8(broken).is_err_and(|error| error.error_len().is_none());
        let whole = self.partial.len() - if is_cut { broken.len() } else { 0 };
        self.held += &String::from_utf8_lossy(&self.partial[..whole]);
        self.partial.drain(..whole);

        let found = self.stops.iter().filter_map(|stop| Some((self.held.find(stop)?, stop)));
        if let Some((at, stop)) = found.min() {
            self.held.truncate(at);
            self.partial.clear();
            return (std::mem::take(&mut self.held), Some(stop.clone()));
        }
        let may_stop = |at: &usize| self.stops.iter().any(|s| s.starts_with(&self.held[*at..]));
        let safe = self.held.char_indices().map(|(at, _)| at).find(may_stop);
        (self.held.drain(..safe.unwrap_or(self.held.len())).collect(), None)
    }

    /// What was held back in vain. Half a character is no text, so it is left out.
    pub fn rest(&mut self) -> String {
        std::mem::take(&mut self.held)
    }
}
