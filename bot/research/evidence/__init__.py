"""The synthetic experiments, run on the learners that trade."""
