"""Scoring and fusing label files without their images, case by case."""
