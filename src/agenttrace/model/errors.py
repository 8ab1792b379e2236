"""The one exception that users are meant to see."""


class AgentTraceError(Exception):
    """Bad usage or unreadable input. The message names the cause, and the command exits with status 2."""
