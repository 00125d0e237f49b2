"""A clustering as a method. gliomap computes the features, and names the clusters."""

from sklearn.mixture import GaussianMixture

MIXTURE = GaussianMixture(n_components=24, covariance_type="diag", max_iter=50, tol=0.02)
