//! Skills at local, user and team scope.
