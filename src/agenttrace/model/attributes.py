"""The span attributes that agenttrace adds to the OpenTelemetry GenAI conventions."""

ROLE = "agenttrace.role"

# On the span of a run.
TASK_ID = "agenttrace.task.id"
VARIANT = "agenttrace.variant"
SCORE = "agenttrace.score"
GOLD = "agenttrace.gold"

# What was requested, on a model call or a run.
THINKING_BUDGET = "agenttrace.budget.thinking_tokens"

# On a model call. A reported count goes under the GenAI name; an estimate never does.
REASONING_BASIS = "agenttrace.reasoning.basis"
REASONING_ESTIMATE = "agenttrace.reasoning.estimated_tokens"

# A span event on the sender's span. `keep` lists the facts that must reach the receiver.
HANDOFF_EVENT = "agenttrace.handoff"
HANDOFF_TO = "agenttrace.handoff.to"
HANDOFF_TEXT = "agenttrace.handoff.text"
HANDOFF_KEEP = "agenttrace.handoff.keep"

# On the span of an experiment's run, once it is scored: a digest of all that defines the trial.
TRIAL = "agenttrace.experiment.trial"
