"""The component that runs Python sources. Only `build` is meant for use outside it."""
