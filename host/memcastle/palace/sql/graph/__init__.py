"""The optional part `graph`: entities, their mentions, and claims about them."""
