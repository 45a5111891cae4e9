"""Times the judge against a model that answers from a script."""
