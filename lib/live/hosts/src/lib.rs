//! Other programs' settings, for prism connect.
