"""The core tools: a short list, whose answers are compact text."""
