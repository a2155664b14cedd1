"""A track's life: association, birth, occlusion, identity and end."""
