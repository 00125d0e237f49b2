"""Methods that are not gliomap's own: of other packages, of scripts, and outside programs."""
