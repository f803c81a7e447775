"""The `http` import: requests that the host makes for a source."""
