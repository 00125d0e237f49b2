"""Plots of a clustering's steps, from its graph to its dendrogram, and of a patient over time."""

from gliomap.app.viewer.plots.method_plots import MethodPlots

__all__ = ["MethodPlots"]
