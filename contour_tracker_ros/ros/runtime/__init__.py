"""What any node needs: a process, parameters, a lifecycle and diagnostics."""
