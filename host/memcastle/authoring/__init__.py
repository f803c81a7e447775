"""Scaffold, build and publish a source."""
