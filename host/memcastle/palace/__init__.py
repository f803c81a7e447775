"""Where drawers are kept: the backend protocol, and the backends behind it."""
