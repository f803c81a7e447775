"""List, install, update and sign in to sources."""
