//! An independent verdict on an artifact, with a receipt that replays.
