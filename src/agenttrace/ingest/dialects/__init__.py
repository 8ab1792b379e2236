"""One module for each convention or framework.

A dialect is a function `read(node, reader)` that returns at once unless the span is its own. Parents are
read before their children. Conventions come first and say what a span is; frameworks then correct them.
"""

from agenttrace.ingest.dialects import (
    autogen,
    claude_code,
    crewai,
    genai,
    google_adk,
    langgraph,
    litellm,
    mlflow,
    openai_agents,
    openinference,
    openllmetry,
    pydantic_ai,
    smolagents,
    strands,
    vercel_ai,
)

DIALECTS = (
    openinference.read,
    genai.read,
    openllmetry.read,
    mlflow.read,
    autogen.read,
    claude_code.read,
    crewai.read,
    google_adk.read,
    langgraph.read,
    litellm.read,
    openai_agents.read,
    pydantic_ai.read,
    smolagents.read,
    strands.read,
    vercel_ai.read,
)
