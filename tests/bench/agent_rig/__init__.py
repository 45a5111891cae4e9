"""Times the agent, and its peers, in a network namespace that has only loopback."""
