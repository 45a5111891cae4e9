//! Local models as an upstream of the gateway.
