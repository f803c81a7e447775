"""The one service layer. Every front end calls `Castle`, and nothing below it."""
