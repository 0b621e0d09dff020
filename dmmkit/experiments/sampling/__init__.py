"""Drawing labelled strings from a target."""
