"""Finding entities and facts in drawers, and weighing facts against each other."""
