"""Save and change the miners and triggers that keep a palace fresh."""
