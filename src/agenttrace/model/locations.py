"""Where the store is when nobody says."""

import os

STORE_VARIABLE = "AGENTTRACE_STORE"
LOCAL_STORE = ".agenttrace"


def default_store() -> str:
    return os.environ.get(STORE_VARIABLE) or LOCAL_STORE
