"""The learners, the gate, their scores and the weights file."""
