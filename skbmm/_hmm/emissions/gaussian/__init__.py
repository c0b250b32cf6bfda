"""One Gaussian family: mixtures with diagonal or full covariances, and any links."""
