"""The `files` import: native listing and reading, within the grants."""
