"""Settings, the places where memcastle keeps files, and project scope."""
