//! Handoffs sealed to a user's other devices.
