"""Credentials: where they are kept, how they are got, and which server each is bound to."""
