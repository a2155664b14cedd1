"""Image operations that the bootstrapper and the tracker share."""
