"""The whole job: the stages in order, on one machine or several."""
