"""The web pages: Jinja2 templates that are rendered from `Castle`, with plain links and forms."""
