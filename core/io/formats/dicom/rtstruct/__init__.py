"""RT Structure Sets: labels as contours on the planes of a series."""
