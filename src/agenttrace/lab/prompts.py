"""The instructions of the reference teams' agents."""

_ENDING = 'End with a line that begins "Answer:" and holds only the answer.'
_PLANNING = (
    "Workers see the context but not the question, so put in every detail that they need. "
    "Do not solve it. Reply with only a JSON list of strings."
)

SOLVER = f"Answer the question. {_ENDING}"
CAREFUL_SOLVER = (
    "First list what is ambiguous in the question and each way to read it. "
    f"Then choose the likeliest reading and answer it. {_ENDING}"
)
SEQUENCE_PLANNER = (
    "Split the question into steps, each of which may use the results of earlier ones. " + _PLANNING
)
PARALLEL_PLANNER = "Split the question into independent subtasks. " + _PLANNING
WORKER = "Do the subtask that you are given, and no other. Report what you found, with exact values."
AGGREGATOR = f"Select the answer from the workers' reports. Add no reasoning of your own. {_ENDING}"
EXTRACTOR = "List the facts that bear on the question, with exact values. Do not answer it."
SCEPTIC = "Say where the proposed answer is weakest, and what the facts support instead, if anything."
SECOND_SOLVER = f"Answer the question afresh, weighing your colleagues' notes. {_ENDING}"
DEBATERS = (
    f"Answer the question by the most direct route. {_ENDING}",
    f"Answer the question, ruling out the other possible answers first. {_ENDING}",
)
REBUTTAL = f"Criticise your opponent's answer, then keep or change your own. {_ENDING}"
JUDGE = f"Choose the best of the candidate answers. Add no answer of your own. {_ENDING}"
LEAD = f"Answer the question from your workers' reports. {_ENDING}"
RESEARCHER = "Research your brief with the tools. Report what you found, with exact values and their sources."
CITER = f"Repeat the draft, adding each claim's source from the reports. Change nothing else. {_ENDING}"
EXECUTOR = f"Carry out the plan, and answer the question. Act on any review of your earlier work. {_ENDING}"
REVIEWER = (
    'Check the work against the question. Begin your reply with "APPROVED", or else say what to change.'
)
