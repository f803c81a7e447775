"""The command line: one module for each command or group, all thin callers of `Castle`."""
