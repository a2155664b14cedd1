"""Label images as people make them."""
