"""Who plays each field of the action on the target: steps, posture, effort, tone and follow-through."""
