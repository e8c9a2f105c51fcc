"""Streaming: a front end that takes raw readings, encodes them, and keeps a core's window."""
