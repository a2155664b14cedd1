"""Gaussian mixtures with diagonal covariance, fitted by EM to the bins of a histogram."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel

ITERATIONS = 15
LEAST_VARIANCE = 0.4  # in bins squared; a component may not collapse on to one bin


@kernel
def fit_mixture(points: np.ndarray, shares: np.ndarray, count: int) -> np.ndarray:
    """Weight, mean and variance of each component along each axis, as (3, count, axes).

    Components start as equal slices of the points in their given order, so fits are repeatable.
    """
    axes = points.shape[1]
    claims = np.zeros((len(points), count))
    mass, passed = max(shares.sum(), 1e-12), 0.0
    for n in range(len(points)):
        claims[n, min(int((passed + shares[n] / 2) / mass * count), count - 1)] = 1
        passed += shares[n]
    mixture = np.zeros((3, count, axes))
    for _ in range(ITERATIONS):
        for k in range(count):
            for axis in range(axes):
                weight, first, second = 1e-12, 0.0, 0.0
                for n in range(len(points)):
                    share = claims[n, k] * shares[n]
                    weight += share
                    first += share * points[n, axis]
                    second += share * points[n, axis] ** 2
                mixture[0, k, axis], mixture[1, k, axis] = weight / mass, first / weight
                mixture[2, k, axis] = max(second / weight - (first / weight) ** 2, LEAST_VARIANCE)
        claims = component_densities(mixture, points)
        for n in range(len(points)):
            summed = claims[n].sum() + 1e-30
            for k in range(count):
                claims[n, k] /= summed
    return mixture


@kernel
def component_densities(mixture: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each component's weighted density at each point, as (points, components)."""
    densities = np.empty((len(points), mixture.shape[1]))
    for k in range(mixture.shape[1]):
        peak = mixture[0, k, 0]
        for axis in range(points.shape[1]):
            peak /= np.sqrt(2 * np.pi * mixture[2, k, axis])
        for n in range(len(points)):
            distance = 0.0
            for axis in range(points.shape[1]):
                distance += (points[n, axis] - mixture[1, k, axis]) ** 2 / mixture[2, k, axis]
            densities[n, k] = peak * np.exp(-distance / 2) if distance < 40 else 0.0
    return densities
