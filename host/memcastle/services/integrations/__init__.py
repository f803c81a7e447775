"""Wire memcastle into coding agents, and take it out again."""
