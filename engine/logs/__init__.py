"""Logs of a controller at work: from files, frames and arrays to a `Log`."""
