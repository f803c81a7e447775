"""Runs one component in a child process, with only the grants that it is handed.

`runner.Sandbox` is the way in. `files` and `log` are served in the child, beside the guest.
`filed`, `http` and `process` are served in the parent, so the child never holds a credential.
"""
